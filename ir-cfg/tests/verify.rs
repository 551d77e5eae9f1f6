//! Faults that only a pass can make, because the text form cannot hold them. `text.rs` has the others.

use rivus_ir_cfg::text::{parse_module, print_function};
use rivus_ir_cfg::verify::{verify_function, verify_module};
use rivus_ir_cfg::{Block, Data, Function, Inst, Module, Op, Slot, Symbol, SymbolKind, Terminator, Type, Value};

const SAMPLE: &str = "rivus cfg 1
data @table = {i8 1, zero 7, @f, @f}
func @f(i32) -> i32 {
b0(v0: i32):
    v1 = add v0, 1 !5
    v2 = icmp eq v1, 2
    switch v1, [default] b1, [3] b1
b1:
    return v1
}";

fn inst(function: &mut Function, index: usize) -> &mut Inst {
    &mut function.dfg[function.blocks[Block::ENTRY].insts[index]]
}

fn entry(function: &mut Function) -> &mut rivus_ir_cfg::BlockData {
    &mut function.blocks[Block::ENTRY]
}

#[test]
fn broken_functions_are_refused_and_still_print() {
    type Plant = fn(&mut Function);
    let faults: [(Plant, &str); 18] = [
        (|f| inst(f, 0).args[1] = Value::NONE, "invalid IR in `f`, at `v2 = add !5`: an operand does not exist"),
        (|f| inst(f, 0).args[2] = Value::from_u32(0), "too many operands"),
        (|f| inst(f, 0).args[1] = f.dfg.param(Type::I32), "operand 2 (`param`) is in no block"),
        (|f| inst(f, 0).args[1] = f.dfg.slot_addr(Slot::from_u32(3), 0), "a stack slot does not exist"),
        (|f| inst(f, 0).args[1] = f.dfg.symbol_addr(Symbol::from_u32(9), 0), "sym9 does not exist"),
        (|f| *inst(f, 0) = Inst::new(Op::Call, Type::I32, &[]), "the call has no signature"),
        (|f| f.dfg[Value::from_u32(1)].imm = 9, "a leaf was changed in place"),
        (|f| entry(f).insts.push(Value::from_u32(1)), "listed as an instruction"),
        (|f| entry(f).insts.extend_from_within(..1), "defined twice"),
        (|f| entry(f).terminator = Terminator::jump(Block::from_u32(7), &[]), "b7 does not exist"),
        (|f| inst(f, 1).imm = 99, "the condition does not exist"),
        (|f| entry(f).insts.push(Value::from_u32(99)), "v99 does not exist"),
        (|f| entry(f).params.push(Value::from_u32(99)), "v99 does not exist"),
        (|f| f.dfg[Value::from_u32(1)].ty = Type::I128, "a leaf was changed in place"),
        (|f| *inst(f, 0) = Inst::new(Op::Splat, Type::V128, f.params()).with_imm(99 << 8), "the lanes do not exist"),
        (|f| f.blocks.clear(), "no entry block"),
        (|f| f.signature = Default::default(), "different signatures"),
        (
            |f| {
                if let Terminator::Switch { edges, .. } = &mut entry(f).terminator {
                    edges.pop();
                }
            },
            "the case 3 leads nowhere",
        ),
    ];
    let module = parse_module(SAMPLE).unwrap();
    for (plant, cause) in faults {
        let mut function = module.functions().next().unwrap().clone();
        plant(&mut function);
        let error = verify_function(&function, &module.symbols).expect_err(cause);
        assert!(error.to_string().contains(cause), "{error}");
        assert!(print_function(&function, &module.symbols).starts_with("func @f"));
    }
}

#[test]
fn code_with_a_wide_signature_must_match_its_symbol() {
    let module = |params: &str, values: &str| {
        parse_module(&format!("rivus cfg 1\nfunc @f({params}) {{\nb0({values}):\nreturn\n}}")).unwrap()
    };
    let wide = module("i128", "v0: i128");
    let verify = |code: Module| verify_function(code.functions().next().unwrap(), &wide.symbols);
    verify(module("i64 pair, i64", "v0: i64, v1: i64")).unwrap();
    let error = verify(module("i64", "v0: i64")).unwrap_err();
    assert!(error.to_string().contains("different signatures"), "{error}");
}

#[test]
fn broken_modules_are_refused() {
    fn table(module: &mut Module) -> &mut Data {
        let SymbolKind::Data(data) = &mut module.symbols[Symbol::from_u32(0)].kind else { unreachable!() };
        data
    }
    type Plant = fn(&mut Module);
    let faults: [(Plant, &str); 7] = [
        (|module| table(module).relocations.reverse(), "out of order"),
        (|module| table(module).relocations[0].offset = 0, "are not zero"),
        (|module| table(module).size = 23, "past the end"),
        (|module| table(module).size = 0, "more bytes than its size"),
        (|module| module.functions.clear(), "defined but has no code"),
        (|module| module.symbols[Symbol::from_u32(1)].defined = false, "has code but is not defined"),
        (|module| module.functions.values_mut().flatten().for_each(|f| f.blocks.clear()), "no entry block"),
    ];
    for (plant, cause) in faults {
        let mut module = parse_module(SAMPLE).unwrap();
        plant(&mut module);
        let error = verify_module(&module).expect_err(cause);
        assert!(error.cause.contains(cause), "{error}");
    }
}
