//! Naked functions. The statements of one, with nothing around them, are a stub, and the function only jumps there.

use super::placement::Plan;
use super::template::{self, Template};
use super::{Stub, Translator};
use crate::error::{Result, refuse};
use crate::records::{Instruction, Opcode, Val};
use crate::translate::intrinsics::Action;
use rivus_ir_cfg::{Emit, Flags, Symbol, Terminator, Type, Values};

impl Translator<'_> {
    pub fn naked_function(&mut self) -> Result<()> {
        let (mut text, mut mentioned) = (String::new(), Vec::new());
        for (index, instruction) in self.body.instructions.iter().enumerate() {
            text +=
                &self.naked_statement(instruction, index, &mut mentioned).map_err(|it| it.at(instruction.position))?;
        }
        // Each argument is passed where it already is, so the optimiser knows that it is used and no code moves it.
        let mut operands = Values::from_slice(self.function.params());
        operands.insert(0, self.dfg_mut().undef(Type::Ptr));
        let call = self.function.dfg.call_inst(self.function.signature.clone(), &operands);
        let call = self.emit(call.with_flags(Flags::MUST_TAIL));
        self.stubs.push(Stub { call, text, mentioned });
        let results = self.results_of(call);
        self.terminate(Terminator::Return(results));
        Ok(())
    }

    fn naked_statement(
        &mut self,
        instruction: &Instruction,
        index: usize,
        mentioned: &mut Vec<Symbol>,
    ) -> Result<String> {
        let (body, operands) = (self.body, instruction.operands.of(&self.body.operands));
        let assembly = match (instruction.opcode, operands.first().map(|callee| callee.value)) {
            (Opcode::Call { .. }, Some(Val::Assembly(assembly))) => &body.assemblies[assembly as usize],
            (Opcode::Call { .. }, Some(Val::Intrinsic(it)))
                if self.globals.intrinsics[it as usize].action == Action::Drop =>
            {
                return Ok(String::new());
            }
            (Opcode::Alloca { .. } | Opcode::Unreachable, _) => return Ok(String::new()),
            _ => refuse!("unsupported code other than assembly in a naked function"),
        };
        const ONLY_CONSTANTS: &str = "unsupported operand in a naked function, which is not an immediate";
        if operands.iter().any(|operand| matches!(operand.value, Val::Local(_))) {
            refuse!("{ONLY_CONSTANTS}");
        }
        let bound = self.bind_constraints(assembly.constraints.of(&body.bytes), instruction.ty, &operands[1..], 0)?;
        let requests: Vec<_> = bound.iter().map(|operand| self.request(operand)).collect();
        let plan = Plan::new(&requests)?;
        if !plan.is_feasible() || plan.buffer_size > 0 || !plan.inputs().is_empty() || !plan.outputs().is_empty() {
            refuse!("{ONLY_CONSTANTS}");
        }
        mentioned.extend(plan.mentioned());
        let text = self.template_of(assembly)?;
        let template = Template::new(&text, assembly.is_intel, self.statement_id(index));
        Ok(format!("\t{}\n", template::expand(template, &plan)?))
    }
}
