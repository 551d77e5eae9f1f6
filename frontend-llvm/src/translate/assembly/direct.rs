//! Stubs for one instruction that only computes in SSE registers, as those for AES, SHA and FMA do. Their operands
//! cross the call in those registers, which spares a chain of them two trips through memory for each.

use super::Translator;
use crate::error::Result;
use crate::records::{Operand, Traits, TypeId};
use crate::translate::vectors::{Vector, lanes_of};
use rivus_ir_cfg::{Emit, Flags, Type, Values};

impl Translator<'_> {
    /// Gives nothing if the statement is not of that kind. If it `splits`, it does the same to each 128 bits of wider
    /// vectors, and is run on each.
    pub fn direct_assembly(
        &mut self,
        (template, constraints): (&str, &str),
        splits: bool,
        result: TypeId,
        args: &[Operand],
    ) -> Result<Option<Values>> {
        let inputs = Vec::from_iter(constraints.strip_prefix("=x,").into_iter().flat_map(|inputs| inputs.split(',')));
        let is_packed = |ty| lanes_of(self.types, ty).is_some() && self.types.lane(ty) != TypeId::I1;
        let fits = |ty| match self.types.bits(ty) {
            Some(128) => is_packed(ty),
            Some(256 | 512) => is_packed(ty) && splits,
            _ => matches!(ty, TypeId::FLOAT | TypeId::DOUBLE),
        };
        let suits = |(&constraint, arg): (&&str, &Operand)| match constraint {
            "x" | "0" | "{xmm0}" => fits(arg.ty) && self.types.bits(arg.ty) == self.types.bits(result),
            "i" => self.body.number(arg).is_some(),
            _ => false,
        };
        if inputs.is_empty() || inputs.len() != args.len() || !fits(result) || !inputs.iter().zip(args).all(suits) {
            return Ok(None);
        }

        // The inputs in the order of arguments, and so of registers.
        let mut passed = Vec::from_iter((0..args.len()).filter(|&index| inputs[index] != "i"));
        passed.sort_by_key(|&index| inputs[index] != "{xmm0}");
        let output = passed.iter().position(|&index| inputs[index] == "0").unwrap_or(0);
        let mut text = format!("\t{template}\n").replace("$0", &format!("%xmm{output}"));
        // Immediates come last, since they look like operands.
        for (register, index) in passed.iter().enumerate() {
            text = text.replace(&format!("${}", index + 1), &format!("%xmm{register}"));
        }
        if let Some(index) = inputs.iter().position(|&constraint| constraint == "i") {
            text = text.replace(&format!("${}", index + 1), &format!("${}", self.immediate(&args[index])? as u8));
        }
        if output != 0 {
            text += &format!("\tmovaps %xmm{output}, %xmm0\n");
        }
        text += "\tret";

        let registers_of = |index: &usize| match &args[*index] {
            arg if arg.ty.is_scalar() => self.parts(arg),
            arg => self.vector(arg).map(|vector| vector.registers),
        };
        let operands = passed.iter().map(registers_of).collect::<Result<Vec<_>>>()?;
        let ty = if result.is_scalar() { result.held_in() } else { Type::V128 };
        let flags = if self.traits.contains(Traits::STRICT_FP) { Flags::empty() } else { Flags::READ_NONE };
        let run = |piece: usize| {
            let args = Values::from_iter(operands.iter().map(|registers| registers[piece]));
            let call = self.emit_stub(text.clone(), Vec::new(), &args, &[ty], flags);
            self.results_of(call)[0]
        };
        let registers: Values = (0..operands.first().map_or(0, Values::len)).map(run).collect();
        Ok(Some(match result.is_scalar() {
            true => registers,
            false => self.unpack_lanes(&Vector { registers, ..Vector::empty(self.types, result) }, result),
        }))
    }
}
