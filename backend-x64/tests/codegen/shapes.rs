//! What the code looks like. Each test makes one claim, and leaves registers and order open.

use crate::{assert_text_runs, compile_last, count, parse};
use iced_x86::{Decoder, DecoderOptions, Mnemonic, OpKind};
use rivus_backend_x64::{Settings, allocate, compile, select};

/// The instructions of `@f`, which has these parameters, in a module that declares `@g`.
fn code(params: &str, body: &str) -> Vec<String> {
    compile_last(&source(params, "", body), &Settings::default()).1
}

fn source(params: &str, slots: &str, body: &str) -> String {
    let types: Vec<_> = params.split(',').filter_map(|param| param.split(':').nth(1)).collect();
    let body = body.replace("; ", "\n");
    format!("func @g(ptr)\nfunc @f({}) -> i64 {{\n{slots}\nb0({params}):\n{body}\n}}", types.join(","))
}

#[track_caller]
fn assert_count(code: &[String], text: &str, expected: usize) {
    assert_eq!(count(code, text), expected, "`{text}` in {code:#?}");
}

#[test]
fn a_float_constant_is_loaded_once_for_many_uses() {
    let code = code("x: f64", "a = fmul x, 1.5; b = fadd a, 1.5; c = fdiv b, 1.5; d: i64 = bitcast c; return d");
    assert_count(&code, "(%rip)", 1);
}

#[test]
fn three_tests_become_three_branches() {
    let tests = "a = icmp eq x, 1; b = icmp eq y, 2; c = icmp eq z, 3; ab = or a, b; all = or ab, c";
    let arms = "branch all, b1, b2; b1:; call @g(null); return 1; b2:; return 2";
    let code = code("x: i64, y: i64, z: i64", &format!("{tests}; {arms}"));
    assert_count(&code, "set", 0);
    assert_eq!(count(&code, "je ") + count(&code, "jne "), 3, "{code:#?}");
}

#[test]
fn slots_of_any_alignment_share_one_frame_with_an_alloca() {
    let slots = "slot0 = slot 3, align 1\nslot1 = slot 16, align 16\nslot2 = slot 64, align 64";
    let body = "p: ptr = alloca n, align 32; memset slot0, 1, 3; memset slot1, 2, 16; memset slot2, 3, 64; \
        store p, i64 -1; store p[32], i64 -1; a: i16 = load slot0[1]; b: i64 = load slot1; c: i64 = load slot2[56]; \
        d: i64 = zext a; e = add b, c; f = add d, e; \
        s1: i64 = bitcast slot1; s2: i64 = bitcast slot2; s3: i64 = bitcast p; \
        r1 = and s1, 15; r2 = and s2, 63; r3 = and s3, 31; r4 = or r1, r2; r5 = or r3, r4; all = add f, r5; return all";
    assert_text_runs(&source("n: i64", slots, body), &[40, 5000]);
}

#[test]
fn the_address_of_a_slot_is_made_again_and_never_saved() {
    let source = source("x: i64", "slot0 = slot 32, align 8", "call @g(slot0+8); call @g(slot0+8); return 0");
    let (_, code) = compile_last(&source, &Settings::default());
    assert_count(&code, "lea 8(%rsp)", 2);
    assert_eq!((count(&code, "push"), count(&code, "(%rsp)")), (0, 2), "{code:#?}");
}

#[test]
fn an_address_absorbs_its_sum() {
    let code = code("p: ptr, i: i64", "a = mul i, 4; b = ptradd p, a; c = ptradd b, 12; d: i64 = load c; return d");
    assert_eq!(code, ["mov 0xc(%rdi,%rsi,4), %rax", "ret"]);
}

#[test]
fn memory_is_updated_in_place_unless_the_value_is_needed() {
    let update = "a: i64 = load p; b = add a, 5; store p, b";
    assert_count(&code("p: ptr", &format!("{update}; return 0")), "(%rdi)", 1);
    assert_count(&code("p: ptr", &format!("{update}; return b")), "(%rdi)", 2);
}

#[test]
fn a_load_a_comparison_and_a_branch_are_two_instructions() {
    let code = code("p: ptr", "a: i64 = load p; b = icmp slt a, 5; branch b, b1, b2; b1:; return 1; b2:; return 2");
    assert!(code[0] == "cmpq $5, (%rdi)" && code[1].starts_with('j'), "{code:#?}");
}

#[test]
fn only_a_dense_switch_has_a_table() {
    for (step, tables) in [(1, 1), (1000, 0)] {
        let cases: String = (1..=8).map(|case| format!(", [{}] b{case}", case * step)).collect();
        let arms: String = (1..=9).map(|case| format!("; b{case}:; store volatile p, i8 {case}; return 0")).collect();
        let source = source("p: ptr, x: i64", "", &format!("switch x, [default] b9{cases}{arms}"));
        assert_eq!(compile_last(&source, &Settings::default()).0.jump_tables.len(), tables);
    }
}

#[test]
fn dead_code_and_copies_take_no_instruction() {
    let body = "dead = mul x, x; same = freeze x; jump b1(same); b2:; jump b1(dead); b1(z: i64):; store p, z; return 0";
    assert_eq!(code("p: ptr, x: i64", body), ["mov %rsi, (%rdi)", "xor %eax, %eax", "ret"]);
}

#[test]
fn independent_blocks_share_their_spill_slots() {
    let frame = |blocks: usize| {
        let block = |n| format!("x{n}: f64 = load p; call @g(p); store p, x{n}; jump b{n}; b{n}:; ");
        let code = code("p: ptr", &((1..=blocks).map(block).collect::<String>() + "return 0"));
        code.into_iter().find(|instruction| instruction.starts_with("sub ")).unwrap()
    };
    assert_eq!(frame(2), frame(40));
}

#[test]
fn empty_blocks_leave_no_jump_but_an_empty_loop_stays() {
    let chain =
        "c = icmp eq x, 0; branch c, b1, b4; b1:; jump b2; b2:; jump b3; b3:; call @g(null); return 1; b4:; return 2";
    assert_count(&code("x: i64", chain), "jmp", 0);
    assert_eq!(code("x: i64", "jump b1; b1:; jump b1"), ["jmp 0x0000"]);
}

#[test]
fn the_values_of_a_loop_keep_their_registers_under_pressure() {
    let each = |line: fn(usize) -> String| (0..20).map(line).collect::<String>();
    let (before, after) =
        (each(|n| format!("v{n}: i64 = load volatile p; ")), each(|n| format!("store volatile p, v{n}; ")));
    let turn = "b1(i: i64, sum: i64):; more = mul sum, i; j = sub i, 1; c = icmp ne j, 0; branch c, b1(j, more), b2";
    let code = code("p: ptr, n: i64", &format!("{before}jump b1(n, 1); {turn}; b2:; {after}return more"));
    let start = code.iter().position(|instruction| instruction.starts_with("imul")).unwrap();
    let end = code.iter().position(|instruction| instruction.starts_with("jne")).unwrap();
    assert!(count(&code, "(%rsp)") > 0 && count(&code[start..end], "(%rsp)") == 0, "{code:#?}");
}

#[test]
fn a_float_that_lives_across_calls_has_a_register_between_them() {
    let body = "call @g(p); store p, x; store p[8], x; store p[16], x; call @g(p); a: i64 = bitcast x; return a";
    // One store, one reload for the three uses, and one for the result.
    assert_count(&code("p: ptr, x: f64", body), "(%rsp)", 3);
}

#[test]
fn a_frame_beyond_the_limit_is_refused() {
    let fits = |sizes: &[u32], max_frame| {
        let slots = sizes.iter().enumerate().map(|(n, size)| format!("slot{n} = slot {size}, align 8\n"));
        let uses: String = (0..sizes.len()).map(|n| format!("call @g(slot{n}); ")).collect();
        let module = parse(&source("x: i64", &slots.collect::<String>(), &(uses + "return 0")));
        let function = module.functions().next().unwrap().clone();
        compile(function, &module.symbols, &Settings { max_frame, ..Settings::default() }).is_ok()
    };
    assert!(fits(&[1016], 1024) && !fits(&[1017], 1024));
    assert!(fits(&[1 << 29], u32::MAX) && !fits(&[1 << 29; 8], u32::MAX));
}

#[test]
fn no_jump_goes_to_the_next_instruction() {
    let arms = "b1:; store volatile p, i8 1; jump b3; b2:; store volatile p, i8 2; jump b3; b3:; call @g(p); return 0";
    for optimize in [false, true] {
        let source = source("p: ptr, x: i64", "", &format!("c = icmp eq x, 0; branch c, b1, b2; {arms}"));
        let (code, text) = compile_last(&source, &Settings { optimize, ..Settings::default() });
        let instructions = Decoder::new(64, &code.bytes, DecoderOptions::NONE).into_iter();
        let jumps: Vec<_> = instructions
            .filter(|it| it.op0_kind() == OpKind::NearBranch64 && it.mnemonic() != Mnemonic::Call)
            .collect();
        assert!(!jumps.is_empty() && jumps.iter().all(|jump| jump.near_branch64() != jump.next_ip()), "{text:#?}");
    }
}

#[test]
fn a_listing_says_which_registers_are_live() {
    let body = "c = icmp eq x, 0; branch c, b1, b2; b1:; store p, i8 1; return 1; b2:; return 2";
    let module = parse(&source("p: ptr, x: i64", "", body));
    let (mut function, settings) = (module.functions().next().unwrap().clone(), Settings::default());
    let listing =
        format!("{:#}", allocate(select(&mut function, &module.symbols, &settings).unwrap(), &settings).function());
    let mut live: Vec<_> = listing.lines().filter_map(|line| Some(line.split_once(", live ")?.1)).collect();
    live.sort();
    assert_eq!(live, ["{rdi}", "{}", "{}"], "{listing}");
}
