//! Checks the encoder against an independent decoder.

use super::emit;
use crate::layout::frame::{Frame, Stage};
use crate::layout::{ArrangedFunction, Placed};
use crate::mir::Size::*;
use crate::mir::*;
use iced_x86::{Decoder, DecoderOptions, Formatter, GasFormatter, Instruction, Register};
use rivus_ir_cfg::Symbol;

/// Encodes and decodes blocks, each given with the targets of its terminator.
fn decode_blocks(blocks: &[(Vec<Inst>, &[u32])]) -> Vec<Instruction> {
    decode_blocks_for(false, blocks)
}

fn decode_blocks_for(has_avx: bool, blocks: &[(Vec<Inst>, &[u32])]) -> Vec<Instruction> {
    let mut function = MachineFunction { has_avx, ..MachineFunction::new(Symbol::from_u32(0), 0) };
    let code = &mut function.code;
    for (insts, targets) in blocks {
        let from = code.blocks.next_key();
        let edge = |&to| Edge { from, to: Block::from_u32(to), args: Run::default(), frequency: 1.0 };
        let edges = Run::append(&mut code.edges, targets.iter().map(edge));
        let insts = Run::append(&mut code.insts, insts.iter().copied());
        code.blocks.push(BlockData { insts, edges, ..BlockData::default() });
    }
    let mut frame = Frame::default();
    frame.stages = vec![Stage::Before; blocks.len()];
    let order = code.blocks.keys().map(|block| Placed { block, is_aligned: false }).collect();
    let bytes = emit(&ArrangedFunction { function, frame, order, kept_jumps: Vec::new() }).bytes;
    Decoder::new(64, &bytes, DecoderOptions::NONE).into_iter().collect()
}

fn decode(insts: &[Inst]) -> Vec<Instruction> {
    let mut decoded = decode_blocks(&[([insts, &[Inst::bare(Op::Unreachable)]].concat(), &[])]);
    assert_eq!(decoded.pop().map(|last| last.mnemonic()), Some(iced_x86::Mnemonic::Ud2));
    decoded
}

#[track_caller]
fn check(insts: &[Inst], text: &str, length: usize) {
    let decoded = decode(insts);
    let print = |inst| {
        let mut line = String::new();
        GasFormatter::new().format(inst, &mut line);
        line.to_lowercase()
    };
    let lines: Vec<_> = decoded.iter().map(print).collect();
    assert_eq!((lines.join("; ").as_str(), decoded.iter().map(Instruction::len).sum()), (text, length));
}

#[test]
fn every_address_decodes_to_its_parts_in_the_fewest_bytes() {
    let named = |reg: Reg| if reg.is_none() { Register::None } else { Register::RAX + i32::from(reg.number()) };
    let indices = || (RegSet::GENERAL - RegSet::only(Reg::RSP)).iter().chain([Reg::NONE]);
    for (base, index) in RegSet::GENERAL.iter().flat_map(|base| indices().map(move |index| (base, index))) {
        for (disp, scale) in [(0, 1), (127, 2), (-128, 3), (128, 1), (-129, 0), (i32::MIN, 0)] {
            let scale = if index.is_none() { 0 } else { scale };
            let address = Operand { disp, ..Operand::indexed(base, index, scale) };
            let [load] = decode(&[Inst::new(Op::Mov, S32).dst(Reg::RCX).rm(address)])[..] else { panic!() };
            assert_eq!((load.memory_base(), load.memory_index()), (named(base), named(index)));
            assert_eq!((load.memory_index_scale(), load.memory_displacement32() as i32), (1 << scale, disp));

            let rex = base.number() >= 8 || (index.is_some() && index.number() >= 8);
            let sib = index.is_some() || base.number() & 7 == 4;
            let short = usize::from(disp != 0 || base.number() & 7 == 5);
            let disp_bytes = if i8::try_from(disp).is_ok() { short } else { 4 };
            assert_eq!(load.len(), 2 + usize::from(rex) + usize::from(sib) + disp_bytes, "{address:?}");
        }
    }
}

#[test]
fn every_register_of_every_size_decodes_to_itself() {
    for size in [S8, S16, S32, S64] {
        for (a, b) in RegSet::GENERAL.iter().flat_map(|a| RegSet::GENERAL.iter().map(move |b| (a, b))) {
            let [compare] = decode(&[Inst::new(Op::Cmp, size).src(a).rm(b)])[..] else { panic!() };
            for (decoded, reg) in [(compare.op0_register(), a), (compare.op1_register(), b)] {
                let named = |first: Register| first + i32::from(reg.number());
                let expected = match size {
                    // The decoder lists `ah` to `bh` between `bl` and `spl`.
                    S8 => named(if reg.number() < 4 { Register::AL } else { Register::AH }),
                    S16 => named(Register::AX),
                    S32 => named(Register::EAX),
                    _ => named(Register::RAX),
                };
                assert_eq!(decoded, expected);
            }
        }
    }
}

#[test]
fn constants_take_their_shortest_form() {
    let constant = |bits: i64| Inst::constant(bits as u64).dst(Reg::RCX);
    check(&[constant(0)], "xor %ecx,%ecx", 2);
    check(&[constant(0xffff_ffff)], "mov $0xffffffff,%ecx", 5);
    check(&[constant(-1)], "mov $0xffffffffffffffff,%rcx", 7);
    check(&[constant(1 << 32)], "movabs $0x100000000,%rcx", 10);
}

#[test]
fn a_zero_does_not_destroy_live_flags() {
    let cmov = Inst::new(Op::Cmov(Cond::L), S32).dst(Reg::RCX).src(Reg::RCX).rm(Reg::RDX);
    check(&[Inst::constant(0).dst(Reg::RCX), cmov], "mov $0,%ecx; cmovl %edx,%ecx", 8);
}

#[test]
fn a_test_is_dropped_only_if_arithmetic_has_set_the_flags_that_are_read() {
    let add = |dst| Inst::new(Op::AluImm(Alu::Add), S32).dst(dst).src(Reg::RDX).imm(2);
    let test = |reg| Inst::new(Op::CmpImm, S32).rm(reg);
    let set = |cond| Inst::new(Op::Set(cond), S32).dst(Reg::RAX).src(Reg::RAX);
    check(&[add(Reg::RDX), test(Reg::RDX), set(Cond::E)], "add $2,%edx; sete %al", 6);
    check(&[add(Reg::RDX), test(Reg::RDX), set(Cond::G)], "add $2,%edx; test %edx,%edx; setg %al", 8);
    check(&[add(Reg::RCX), test(Reg::RCX), set(Cond::E)], "lea 2(%rdx),%ecx; test %ecx,%ecx; sete %al", 8);
}

#[test]
fn immediates_and_three_operands_take_their_shortest_form() {
    let and = |dst, imm| Inst::new(Op::AluImm(Alu::And), S32).dst(dst).src(Reg::RAX).imm(imm);
    check(&[and(Reg::RAX, 127)], "and $0x7f,%eax", 3);
    check(&[and(Reg::RAX, 128)], "and $0x80,%eax", 5);
    check(&[and(Reg::RSI, 128)], "mov %eax,%esi; and $0x80,%esi", 8);
    check(&[Inst::new(Op::Alu(Alu::Add), S64).dst(Reg::RAX).src(Reg::RBP).rm(Reg::RSI)], "lea (%rsi,%rbp),%rax", 4);
    check(&[Inst::new(Op::UpdateImm(Alu::Sub), S16).rm(Operand::memory(Reg::RDI, 0)).imm(1)], "decw (%rdi)", 3);
    check(&[Inst::new(Op::ShiftX(Shift::Sar), S64).dst(Reg::R9).src(Reg::R11).rm(Reg::R8)], "sarx %r11,%r8,%r9", 5);
    check(&[Inst::new(Op::AndNot, S32).dst(Reg::RAX).src(Reg::RDX).rm(Reg::RSI)], "andn %esi,%edx,%eax", 5);
}

#[test]
fn a_jump_is_short_exactly_when_it_reaches() {
    // Each `ud2` takes two bytes, and `mov rax, rcx` three.
    let filler = |bytes: usize| {
        let odd = (bytes % 2 == 1).then(|| Inst::copy(Class::Int64, Reg::RAX, Reg::RCX));
        odd.into_iter()
            .chain(std::iter::repeat_n(Inst::bare(Op::Trap), (bytes - 3 * (bytes % 2)) / 2))
            .collect::<Vec<_>>()
    };
    let (jump, end) = (Inst::bare(Op::Jump), Inst::bare(Op::Trap));
    for (distance, length) in [(127, 2), (128, 5)] {
        let forward = decode_blocks(&[(vec![jump], &[2]), (filler(distance), &[]), (vec![end], &[])]);
        assert_eq!((forward[0].len(), forward[0].near_branch64()), (length, (length + distance) as u64));
    }
    for (distance, length) in [(126, 2), (127, 5)] {
        let backward = decode_blocks(&[([filler(distance), vec![jump]].concat(), &[0])]);
        assert_eq!(backward.last().map(|last| (last.len(), last.near_branch64())), Some((length, 0)));
    }
}

#[test]
fn each_avx_form_is_its_sse_form_without_the_copy() {
    let operands = |inst: &Instruction| -> Vec<String> {
        let operand = |index| {
            let mut text = String::new();
            GasFormatter::new().format_operand(inst, &mut text, index).unwrap();
            text
        };
        (0..GasFormatter::new().operand_count(inst)).map(operand).collect()
    };
    for (dst, src, rm) in [(1, 2, 3), (9, 2, 3), (1, 10, 3), (1, 2, 11), (12, 13, 14)] {
        let [dst, src, rm] = [dst, src, rm].map(Reg::xmm);
        let binary = |op, size| Inst::new(op, size).dst(dst).src(src).rm(rm);
        let packed = Packed::ALL.iter().map(|&packed| {
            let name = format!("{packed:?}");
            let is_shift = name.ends_with("Imm") || matches!(packed, Packed::Pslldq | Packed::Psrldq);
            let inst = binary(Op::Packed(packed), S128).imm(1);
            Inst {
                src: if packed.is_two_address() { src } else { Reg::NONE },
                rm: if is_shift { Operand::NONE } else { inst.rm },
                ..inst
            }
        });
        let in_memory = binary(Op::FloatAlu(FloatAlu::Sub), S32).rm(Operand::indexed(Reg::R9, Reg::R11, 2));
        let others =
            [binary(Op::FloatAlu(FloatAlu::Div), S64), binary(Op::VectorLogic(VectorLogic::Or), S128), in_memory];
        for inst in packed.chain(others) {
            let [sse, avx] = [false, true].map(|has_avx| decode_blocks_for(has_avx, &[(vec![inst], &[])]));
            let (Some(sse), [avx]) = (sse.last(), &avx[..]) else { panic!("{inst:?} is not one instruction") };
            let mnemonic = |inst: &Instruction| format!("{:?}", inst.mnemonic()).to_lowercase();
            assert_eq!(mnemonic(avx), format!("v{}", mnemonic(sse)));
            // In this syntax the result is last, and the first source just before it.
            let mut expected = operands(sse);
            if inst.src.is_some() {
                expected.insert(expected.len() - 1, format!("%xmm{}", src.number()));
            }
            assert_eq!(operands(avx), expected, "{inst:?}");
        }
    }
}
