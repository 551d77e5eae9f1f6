//! Constant blinding: `c` becomes `(c ^ k) ^ k`, with a new random `k` each time.
//!
//! Whoever supplies a program chooses its constants, and could otherwise choose bytes of executable memory through them.
//! That goes for floats and vectors too, which follow the code of their function, and for the offsets of accesses.
//! It runs right before selection, which folds no constants, and so also covers those that legalisation has made.

use fastrand::Rng;
use rivus_ir_cfg::{Builder, Emit, Flags, Function, Op, SlotData, Type, Value};
use rustc_hash::FxHashMap;

/// Whether a number has more chosen bytes than the two that are too few to make use of.
pub fn is_large(number: i64) -> bool {
    i16::try_from(number).is_err()
}

/// Gives the number of constants that it has blinded.
pub fn blind_constants(function: &mut Function, rng: &mut Rng) -> usize {
    let mut blinder = Blinder { builder: Builder::new(function), rng, known: FxHashMap::default(), count: 0 };
    for block in blinder.builder.function.blocks.keys() {
        blinder.builder.block = block;
        blinder.known.clear();
        let data = &mut blinder.builder.function.blocks[block];
        let (insts, mut terminator) = (std::mem::take(&mut data.insts), std::mem::take(&mut data.terminator));
        insts.into_iter().for_each(|value| blinder.instruction(value));
        blinder.builder.loc = blinder.builder.function.blocks[block].loc;
        terminator.map_uses(|value| blinder.operand(value));
        blinder.builder.terminate(terminator);
    }
    blinder.count
}

struct Blinder<'a> {
    builder: Builder<'a>,
    rng: &'a mut Rng,
    /// What stands for each leaf in the current block.
    known: FxHashMap<Value, Value>,
    count: usize,
}

impl Blinder<'_> {
    fn instruction(&mut self, value: Value) {
        let inst = self.builder.dfg()[value];
        self.builder.loc = inst.loc;
        // The pattern of a shuffle must stay a constant. Only the indices that selection makes of it reach the code.
        let operands = if inst.op == Op::Shuffle { 2 } else { self.builder.dfg().args(value).len() };
        for index in 0..operands {
            let blinded = self.operand(self.builder.dfg().args(value)[index]);
            self.builder.dfg_mut().args_mut(value)[index] = blinded;
        }
        if matches!(inst.op, Op::Load | Op::Store) && is_large(inst.offset().into()) {
            let address = self.displace(self.builder.dfg()[value].args[0], inst.offset());
            let access = &mut self.builder.dfg_mut()[value];
            access.args[0] = address;
            access.set_offset(0);
        }
        self.builder.function.blocks[self.builder.block].insts.push(value);
    }

    fn operand(&mut self, value: Value) -> Value {
        let inst = self.builder.dfg()[value];
        let blinded = match inst.op {
            _ if let Some(&known) = self.known.get(&value) => return known,
            Op::Const => self.constant(inst.ty, self.builder.dfg().const_bits(value).unwrap_or_default()),
            Op::SymbolAddr | Op::SlotAddr if is_large(inst.offset().into()) => {
                let start = self.builder.ptr_offset(value, -i64::from(inst.offset()));
                self.displace(start, inst.offset())
            }
            _ => return value,
        };
        self.known.insert(value, blinded);
        blinded
    }

    fn displace(&mut self, address: Value, offset: i32) -> Value {
        let offset = self.constant(Type::I64, u128::from(i64::from(offset) as u64));
        self.builder.binary(Op::PtrAdd, address, offset)
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Value {
        let number = i64::try_from(ty.signed(bits));
        if number.is_ok_and(|number| !is_large(number)) {
            return self.builder.dfg_mut().constant(ty, bits);
        }
        let carrier = match ty.bits() {
            32 => Type::I32,
            64 => Type::I64,
            _ => Type::V128,
        };
        // No byte of the key is zero, so none of the constant's stays. One that fits an immediate gets a key that does.
        let key = u128::from_le_bytes(std::array::from_fn(|_| self.rng.u8(1..)));
        let is_short = carrier == Type::I64 && number.is_ok_and(|number| i32::try_from(number).is_ok());
        let key = if is_short { key as i32 as u128 } else { key };
        let [masked, key] = [bits ^ key, key].map(|bits| self.builder.dfg_mut().constant(carrier, bits));
        let value = self.builder.binary(Op::Xor, masked, key);
        self.count += 1;
        if ty != Type::F80 {
            return self.builder.bitcast(ty, value);
        }
        let slot = self.builder.dfg_mut().slots.push(SlotData { size: 16, align: 16 });
        let slot = self.builder.dfg_mut().slot_addr(slot, 0);
        self.builder.store(slot, 0, value, Flags::empty());
        self.builder.load(ty, slot, 0, Flags::empty())
    }
}
