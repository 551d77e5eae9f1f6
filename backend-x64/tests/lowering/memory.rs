//! Copies and fills of every short length, wide accesses, and atomic updates.

use crate::probe::{Probes, Trial};
use fastrand::Rng;
use rivus_ir_cfg::generate::interesting_bits;
use rivus_ir_cfg::{AtomicOrdering, Emit, Flags, Inst, Op, RmwOp, Type};

#[test]
fn copies_and_fills_touch_exactly_their_range() {
    let before: Vec<u8> = (0..640u32).map(|index| (index * 7 + index / 256 + 0x91) as u8).collect();
    let (mut probes, mut trials) = (Probes::default(), Vec::new());
    for length in 0..=260 {
        for (op, to, from) in [(Op::MemCopy, 301, 2), (Op::MemCopy, 5, 5), (Op::MemMove, 9, 4), (Op::MemMove, 4, 9)] {
            let probe = probes.add(|builder, buffer| {
                let [to, from] = [to, from].map(|offset| builder.ptr_offset(buffer, offset as i64));
                let length = builder.int(Type::I64, length as i64);
                builder.emit(Inst::new(op, Type::Void, &[to, from, length]));
            });
            let mut after = before.clone();
            after.copy_within(from..from + length, to);
            trials.push(Trial { probe, before: before.clone(), after });
        }
        for known in [None, Some(0), Some(0xab)] {
            let probe = probes.add(|builder, buffer| {
                let byte = match known {
                    Some(byte) => builder.int(Type::I8, i64::from(byte)),
                    None => builder.load(Type::I8, buffer, 0, Flags::empty()),
                };
                let (to, length) = (builder.ptr_offset(buffer, 3), builder.int(Type::I64, length as i64));
                builder.emit(Inst::new(Op::MemSet, Type::Void, &[to, byte, length]));
            });
            let mut after = before.clone();
            after[3..3 + length].fill(known.unwrap_or(before[0]));
            trials.push(Trial { probe, before: before.clone(), after });
        }
    }
    probes.check(&trials);
}

#[test]
fn wide_accesses_work_at_the_greatest_offset() {
    for ty in [Type::I128, Type::V256] {
        let mut probes = Probes::default();
        let probe = probes.add(|builder, buffer| {
            let [from, to] = [0, 32].map(|offset| builder.ptr_offset(buffer, offset - i64::from(i32::MAX)));
            let value = builder.load(ty, from, i32::MAX, Flags::empty());
            builder.store(to, i32::MAX, value, Flags::empty());
        });
        let before: Vec<u8> = (0..64).collect();
        let mut after = before.clone();
        after.copy_within(..ty.bytes() as usize, 32);
        probes.check(&[Trial { probe, before, after }]);
    }
}

#[test]
fn atomic_updates_store_the_new_value_and_give_the_old() {
    let (mut rng, mut probes, mut trials) = (Rng::with_seed(3), Probes::default(), Vec::new());
    let flags = Flags::atomic(AtomicOrdering::SeqCst);
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64, Type::I128] {
        for &op in RmwOp::ALL {
            let probe = probes.add(|builder, buffer| {
                let operand = builder.load(ty, buffer, 16, flags);
                let update = Inst::new(Op::AtomicRmw, ty, &[buffer, operand]).with_imm(op as u64);
                let old = builder.emit(update.with_flags(flags));
                builder.store(buffer, 16, old, flags);
            });
            for _ in 0..20 {
                let [old, operand] = [(); 2].map(|()| interesting_bits(&mut rng, ty));
                let [before, after] = [[old, operand], [op.apply(ty, old, operand), old]]
                    .map(|words| words.map(u128::to_le_bytes).concat());
                trials.push(Trial { probe, before, after });
            }
        }
    }
    probes.check(&trials);
}
