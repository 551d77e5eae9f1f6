//! What each measure of hardening does to the code. The generated programs check that it keeps their results.

use crate::{assert_text_runs, compile_last, count, load, parse};
use rivus_backend_x64::{Hardening, Measures, Settings};
use std::collections::BTreeSet;

fn with(measures: Measures, seed: u64) -> Settings {
    Settings { hardening: Hardening { seed, ..Hardening::new(measures) }, ..Settings::default() }
}

const DIAMOND: &str = "
    func @f(ptr, i64) -> i64 {
    b0(p: ptr, x: i64):
        a: i64 = load volatile p
        b: i64 = load volatile p
        c: i64 = load volatile p
        is_low: bool = icmp ult x, 10
        branch is_low, b1, b2
    b1:
        store volatile p, i8 1
        return a
    b2:
        store volatile p, i8 2
        d: i64 = mul b, c
        return d
    }";

#[test]
fn no_large_constant_is_left_in_the_code() {
    let constants = "
        data @cells align 8 = {zero 64}
        func @f(i64) -> i64 {
        b0(x: i64):
            narrow: i32 = trunc x
            a: i32 = xor narrow, 0x11223344
            b: i64 = zext a
            c: i64 = add b, 0x1122334455667788
            d: i64 = mul c, 0x11223344
            store @cells, f32 0x11223344
            store @cells[8], f64 0x1122334455667788
            store @cells[16], f80 0x3fff9122334411223344
            store @cells[32], v128 0x11223344000000001122334400000000
            far: ptr = ptradd @cells-287454020, x
            e: i64 = load far[287454020]
            g: i64 = add d, e
            switch x, [default] b1(0x11223344), [287454020] b1(1), [16] b1(g)
        b1(result: i64):
            sum: i64 = add result, g
            return sum
        }";
    assert_text_runs(constants, &[0, 8, 16, 32, 40]);
    let in_segment = "func @f(i32) -> i32 {\nb0(i: i32):\nx: i32 = segload i[287454020]\nreturn x\n}";
    for source in [constants, in_segment] {
        let has_constant = |settings: Settings| {
            let (code, _) = compile_last(source, &settings);
            let chosen = [0x11223344u32, 0x55667788, 0x11223344u32.wrapping_neg()].map(u32::to_le_bytes);
            code.bytes.array_windows().any(|bytes| chosen.contains(bytes))
        };
        assert!(has_constant(Settings::default()));
        assert!((0..20).all(|seed| !has_constant(with(Measures::BLIND, seed))));
    }
}

#[test]
fn nops_come_as_often_as_asked() {
    let (_, plain) = compile_last(DIAMOND, &Settings::default());
    let at = |nop_percent| {
        let mut settings = with(Measures::NOPS, 1);
        settings.hardening.nop_percent = nop_percent;
        compile_last(DIAMOND, &settings).1
    };
    assert_eq!(at(0), plain);
    let all = at(100);
    assert!(count(&all, "nop") + count(&all, "xchg %ax") >= plain.len(), "{all:#?}");
}

#[test]
fn blocks_come_in_either_order_after_the_entry() {
    let orders = (0..16).map(|seed| {
        let (_, code) = compile_last(DIAMOND, &with(Measures::BLOCKS, seed));
        assert!(code[0].contains("(%rdi)"), "{code:#?}");
        code.iter().position(|it| it.starts_with("movb $1")) < code.iter().position(|it| it.starts_with("movb $2"))
    });
    assert_eq!(orders.collect::<BTreeSet<_>>().len(), 2);
}

#[test]
fn registers_differ_and_instructions_do_not() {
    let codes: BTreeSet<_> = (0..16).map(|seed| compile_last(DIAMOND, &with(Measures::REGS, seed)).1).collect();
    let mnemonics =
        |code: &Vec<String>| code.iter().map(|it| it.split(' ').next().unwrap().to_owned()).collect::<Vec<_>>();
    assert!(codes.len() > 4);
    assert_eq!(codes.iter().map(mnemonics).collect::<BTreeSet<_>>().len(), 1);
}

#[test]
fn constants_come_in_any_order() {
    let source = "
        func @f(i64) -> i64 {
        b0(x: i64):
            a: f64 = bitcast x
            b: f64 = fadd a, 1.25
            c: f64 = fmul b, 3.5
            d: f64 = fadd c, 7.75
            y: i64 = bitcast d
            return y
        }";
    let orders = (0..64).map(|seed| {
        let settings = Settings { jit: true, ..with(Measures::LAYOUT, seed) };
        let jit = load(&parse(source), &settings);
        // SAFETY: the function has this signature, and `jit` outlives the call.
        let function: extern "C" fn(u64) -> u64 = unsafe { jit.function("f") }.unwrap();
        assert_eq!(f64::from_bits(function(2f64.to_bits())), (2.0 + 1.25) * 3.5 + 7.75);

        let (code, _) = compile_last(source, &settings);
        let place = |constant: f64| code.bytes.array_windows().position(|bytes| *bytes == constant.to_le_bytes());
        [1.25, 3.5, 7.75].map(|constant| place(constant).expect("it is in the pool"))
    });
    assert_eq!(orders.collect::<BTreeSet<_>>().len(), 6);
}

#[test]
fn each_indirect_target_has_a_landing_pad() {
    let source =
        "func @f(ptr) -> i32 {\nb0(p: ptr):\ngoto p, [label0] b1, [label1] b2\nb1:\nreturn 1\nb2:\nreturn 2\n}";
    let (code, instructions) = compile_last(source, &with(Measures::ENDBR, 0));
    for offset in code.labels.iter().map(|&(_, offset)| offset).chain([0]) {
        assert!(code.bytes[offset as usize..].starts_with(&[0xf3, 0x0f, 0x1e, 0xfa]));
    }
    assert_eq!(count(&instructions, "endbr64"), 3);
}
