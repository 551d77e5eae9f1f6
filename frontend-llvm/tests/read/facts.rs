//! What a run cannot show: hints, flags, signatures and the properties of symbols.

use crate::read;
use rivus_ir_cfg::{Attributes, Block, Flags, Function, Linkage, Module, Op, Passing, SourceLoc, Type, Visibility};

fn only_function(module: &Module) -> &Function {
    module.functions().next().unwrap()
}

fn weights(code: &str) -> Vec<u32> {
    let module = read(&format!(
        "define void @f(i64 %x) {{\n{code}\na: ret void\nb: ret void\n}}
        declare i64 @llvm.expect.i64(i64, i64)
        !0 = !{{!\"branch_weights\", !\"expected\", i32 5, i32 -2147483648, i32 7}}"
    ));
    only_function(&module).edges(Block::ENTRY).iter().map(|edge| edge.weight.0).collect()
}

#[test]
fn hints_become_weights() {
    let hint = |value| format!("%h = call i64 @llvm.expect.i64(i64 %x, i64 {value})\n");
    let branch = "%c = icmp ne i64 %h, 0\n%n = xor i1 %c, true\nbr i1 %n, label %a, label %b";
    let switch = "switch i64 %h, label %a [ i64 1, label %b i64 2, label %a ]";
    assert_eq!(weights(&(hint(0) + branch)), [2000, 1]);
    assert_eq!(weights(&(hint(1) + branch)), [1, 2000]);
    assert_eq!(weights(&(hint(1) + switch)), [1, 2000]);
    assert_eq!(weights(&format!("%h = add i64 %x, 1\n{switch}")), [1, 1]);
    assert_eq!(weights(&format!("%h = add i64 %x, 1\n{switch}, !prof !0")), [12, 1 << 31]);
}

#[test]
fn calls_carry_what_is_known_of_the_callee() {
    let module = read(
        "define void @f(ptr %p) {
          call void @none()
          call void @reads()
          call void @may_loop()
          call void @copies(ptr byval([3 x i16]) %p)
          call void %p() cold noinline
          call i32 @setjmp(ptr %p)
          ret void
        }
        declare void @none() nounwind willreturn memory(none)
        declare void @reads() nounwind willreturn memory(none, argmem: read)
        declare void @may_loop() nounwind memory(none)
        declare void @copies(ptr byval([3 x i16])) nounwind willreturn readnone
        declare i32 @setjmp(ptr) returns_twice",
    );
    let function = only_function(&module);
    let calls: Vec<_> = function.insts().map(|call| &function.dfg[call]).collect();
    let expected = [
        Flags::READ_NONE,
        Flags::READ_ONLY,
        Flags::empty(),
        Flags::READ_ONLY,
        Flags::COLD | Flags::NO_INLINE,
        Flags::RETURNS_TWICE,
    ];
    assert_eq!(calls.iter().map(|call| call.flags).collect::<Vec<_>>(), expected);
    assert_eq!(function.dfg.signature(calls[3]).params[0].passing, Passing::ByValue { size: 6, align: 2 });
    assert_eq!(calls[3].loc, SourceLoc(5));
}

#[test]
fn signatures_follow_the_c_convention() {
    let module = read("define { <2 x float>, i1 } @f(i8 signext, <8 x i32>, <1 x i64>, i24 zeroext) { unreachable }");
    let signature = &only_function(&module).signature;
    let params: Vec<_> = signature.params.iter().map(|param| (param.ty, param.passing)).collect();
    let (vector, direct) = ((Type::V128, Passing::Direct), (Type::I64, Passing::Direct));
    assert_eq!(params, [(Type::I8, Passing::SignExtend), vector, vector, direct, (Type::I32, Passing::ZeroExtend)]);
    assert_eq!(signature.results.iter().map(|result| result.ty).collect::<Vec<_>>(), [Type::F64, Type::Bool]);
}

#[test]
fn constant_offsets_fold_into_slots_and_come_after_variable_ones() {
    let module = read(
        "define ptr @f(i64 %i) {
          %s = alloca { i64, [9 x { i32, i32 }] }
          %a = getelementptr i8, ptr %s, i64 8
          %b = getelementptr inbounds { i32, i32 }, ptr %a, i64 %i, i32 1
          ret ptr %b
        }",
    );
    let (function, dfg) = (only_function(&module), &only_function(&module).dfg);
    let insts: Vec<_> = function.insts().map(|inst| &dfg[inst]).collect();
    assert_eq!(insts.iter().map(|inst| inst.op).collect::<Vec<_>>(), [Op::Shl, Op::PtrAdd, Op::PtrAdd]);
    assert_eq!((dfg[insts[1].args[0]].op, dfg[insts[1].args[0]].offset()), (Op::SlotAddr, 8));
    assert_eq!(dfg.const_i64(insts[2].args[1]), Some(4));
}

#[test]
fn symbols_keep_their_properties() {
    let module = read(
        "@\"\\01a b\" = weak_odr hidden global i16 0, section \"mine\"
        @maybe = extern_weak global i8
        @llvm.used = appending global [1 x ptr] [ptr @f]
        define internal double @f(double %x) noinline optnone cold align 32 {
          %y = call double @llvm.sin.f64(double %x)
          ret double %y
        }
        declare double @llvm.sin.f64(double)",
    );
    let symbol = |name| &module.symbols[module.symbols.find(name).unwrap()];
    let (data, function) = (symbol("a b"), symbol("f"));
    assert_eq!((data.linkage, data.visibility, data.align), (Linkage::WeakOdr, Visibility::Hidden, 2));
    assert_eq!(data.section.as_deref(), Some("mine"));
    assert_eq!((symbol("maybe").linkage, symbol("maybe").defined), (Linkage::Weak, false));
    assert_eq!((function.linkage, function.keep, function.align), (Linkage::Internal, true, 32));
    assert_eq!(function.attributes(), Attributes::NO_INLINE | Attributes::NO_OPTIMIZE | Attributes::COLD);
    let code = only_function(&module);
    assert_eq!(code.insts().find_map(|inst| code.dfg.direct_callee(inst)), module.symbols.find("sin"));
}

#[test]
fn code_after_a_landing_pad_has_its_own_lines() {
    let module = read(
        "define void @f(ptr %p) personality ptr @f {
          invoke void @f(ptr %p) to label %done unwind label %pad
        pad: landingpad { ptr, i32 } cleanup
          store i8 0, ptr %p
          br label %done
        done: ret void
        }",
    );
    let function = only_function(&module);
    let store = function.insts().map(|inst| &function.dfg[inst]).find(|inst| inst.op == Op::Store);
    assert_eq!(store.unwrap().loc, SourceLoc(4));
}

#[test]
fn the_argument_of_dwarf_cfa_is_an_offset() {
    let module = read(
        "define ptr @f() { %p = call ptr @llvm.eh.dwarf.cfa(i32 8) ret ptr %p }
        declare ptr @llvm.eh.dwarf.cfa(i32)",
    );
    let function = only_function(&module);
    let ops: Vec<_> = function.insts().map(|inst| function.dfg[inst].op).collect();
    assert_eq!(ops, [Op::FrameAddr, Op::SExt, Op::PtrAdd, Op::PtrAdd]);
}

#[test]
fn an_inline_copy_of_any_length_is_one_instruction() {
    let module = read(
        "define void @f(ptr %to, ptr %from, i64 %length) {
          call void @llvm.memcpy.inline.p0.p0.i64(ptr %to, ptr %from, i64 %length, i1 false)
          ret void
        }
        declare void @llvm.memcpy.inline.p0.p0.i64(ptr, ptr, i64, i1)",
    );
    let function = only_function(&module);
    let stub = function.insts().find_map(|inst| function.dfg.direct_callee(inst)).unwrap();
    assert!(module.symbols[stub].assembly.as_deref().unwrap().contains("rep movsb"));
}
