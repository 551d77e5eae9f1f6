//! `rivus::cfg::c` against `cc`: random prototypes, each called from C and calling C.
//!
//! Each function of either side copies its arguments to `out`, and returns a value from `in`. So does each side's
//! caller with the result. C fills `in` before a call and compares afterwards.

use fastrand::Rng;
use rivus::cfg::{generate, put};
use rivus::prelude::*;
use std::process::Command;

const PROTOTYPES: usize = 50;
/// Name, type, and what it is among variable arguments.
const SCALARS: [(&str, CType, Option<&str>); 14] = [
    ("float", CType::F32, Some("double")),
    ("int", CType::I32, None),
    ("double", CType::F64, None),
    ("char", CType::I8, Some("int")),
    ("long", CType::I64, None),
    ("short", CType::I16, Some("int")),
    ("_Bool", CType::BOOL, Some("int")),
    ("unsigned char", CType::U8, Some("int")),
    ("unsigned short", CType::U16, Some("int")),
    ("pointer", CType::PTR, None),
    ("__int128", CType::I128, None),
    ("long double", CType::F80, None),
    ("__float128", CType::F128, None),
    ("vector", CType::V128, None),
];
const PRELUDE: &str = "#include <stdarg.h>\n#include <stddef.h>\n#include <stdio.h>\n#include <string.h>
typedef char *pointer;\ntypedef long vector __attribute__((vector_size(16)));\n";

#[test]
fn c_agrees_on_layouts_and_calls() {
    generate::for_each_seed(2, |seed| {
        let mut case =
            Case { rng: Rng::with_seed(seed), c: PRELUDE.into(), main: String::new(), module: Module::default() };
        (0..PROTOTYPES).for_each(|number| case.prototype(number));
        let Case { c, main, module, .. } = case;
        let folder = tempfile::tempdir().unwrap();
        let cc = |args: &[&str]| {
            let output = Command::new("cc").args(args).current_dir(&folder).output().unwrap();
            assert!(output.status.success(), "{output:?}");
        };
        std::fs::write(folder.path().join("main.c"), format!("{c}int main(void) {{\n{main}}}\n")).unwrap();
        cc(&["-w", "-Wno-psabi", "-c", "main.c"]);
        for level in [Level::O0, Level::O1, Level::O2] {
            let object = Compiler::new(Options { level, ..Options::default() }).object(module.clone()).unwrap();
            std::fs::write(folder.path().join("module.o"), object).unwrap();
            cc(&["main.o", "module.o"]);
            let run = Command::new(folder.path().join("a.out")).output().unwrap();
            assert!(run.status.success() && run.stdout.is_empty(), "{run:?} at -O{level} in {:?}", folder.keep());
        }
    });
}

/// A type as both sides know it.
#[derive(Clone)]
struct Known {
    name: String,
    ty: CType,
    promoted: Option<&'static str>,
    has_packed: bool,
    /// The path in C to each scalar that holds a value, and its type.
    leaves: Vec<(String, &'static str)>,
}

/// A parameter or the result, with its two variables.
struct Item {
    known: Known,
    name: String,
    input: Symbol,
    output: Symbol,
}

struct Case {
    rng: Rng,
    c: String,
    main: String,
    module: Module,
}

impl Case {
    fn prototype(&mut self, number: usize) {
        let count = self.rng.usize(1..14);
        let items: Vec<Item> = (0..=count).map(|index| self.item(format!("{number}_{index}"))).collect();
        let (result, params) = items.split_first().unwrap();
        let (fixed, variable) = params.split_at(if self.rng.bool() { count } else { self.rng.usize(1..=count) });
        let types: Vec<_> = fixed.iter().map(|item| item.known.ty.clone()).collect();
        let make = if variable.is_empty() { Prototype::new } else { Prototype::variadic };
        self.rivus_side(number, &make(&types, Some(result.known.ty.clone())), result, fixed, variable);
        self.c_side(number, result, fixed, variable);

        let args = params.iter().map(|item| format!("in{}", item.name)).collect::<Vec<_>>().join(", ");
        for call in [format!("out{} = rivus_callee{number}({args})", result.name), format!("rivus_caller{number}()")] {
            let mut checks = String::new();
            for Item { known, name, .. } in &items {
                put!(self.main, "memset(&out{name}, 0x5a, sizeof out{name});\n");
                for (path, ty) in &known.leaves {
                    let bits = self.rng.i64(..);
                    put!(self.main, "in{name}{path} = ({ty}){bits}L;\n");
                    put!(checks, "if (in{name}{path} != out{name}{path}) puts(\"{call}: {name}{path}\");\n");
                }
            }
            put!(self.main, "{call};\n{checks}");
        }
    }

    fn c_side(&mut self, number: usize, result: &Item, fixed: &[Item], variable: &[Item]) {
        let declared = fixed.iter().map(|item| format!("{} p{}", item.known.name, item.name));
        let params = declared.chain((!variable.is_empty()).then(|| "...".into())).collect::<Vec<_>>().join(", ");
        let returned = &result.known.name;
        put!(self.c, "void rivus_caller{number}(void);\n{returned} rivus_callee{number}({params});\n");
        put!(self.c, "{returned} c_callee{number}({params}) {{\n");
        fixed.iter().for_each(|Item { name, .. }| put!(self.c, "out{name} = p{name};\n"));
        if !variable.is_empty() {
            put!(self.c, "va_list list;\nva_start(list, p{});\n", fixed[fixed.len() - 1].name);
        }
        for Item { known, name, .. } in variable {
            put!(self.c, "out{name} = va_arg(list, {});\n", known.promoted.unwrap_or(&known.name));
        }
        put!(self.c, "return in{};\n}}\n", result.name);
    }

    fn rivus_side(&mut self, number: usize, prototype: &Prototype, result: &Item, fixed: &[Item], variable: &[Item]) {
        let mut declare = |name, signature| self.module.symbols.declare_function(&format!("{name}{number}"), signature);
        let [callee, of_c] =
            ["rivus_callee", "c_callee"].map(|name| declare(name, prototype.signature().clone()).unwrap());
        let caller = declare("rivus_caller", Signature::new(&[], &[])).unwrap();

        let mut b = FunctionBuilder::new(&mut self.module, callee);
        let params = b.params().to_vec();
        fixed.iter().zip(prototype.receive(&mut b, &params)).for_each(|(item, value)| item.write(&mut b, value));
        if !variable.is_empty() {
            let list = VaList::start(&mut b).copy(&mut b);
            for item in variable {
                let value = list.next(&mut b, &item.known.ty);
                item.write(&mut b, value);
            }
        }
        let value = result.read(&mut b);
        let results = prototype.give(&mut b, &params, Some(value));
        b.ret(&results);
        b.finish().unwrap();

        let mut b = FunctionBuilder::new(&mut self.module, caller);
        let args: Vec<_> = fixed.iter().map(|item| item.read(&mut b)).collect();
        let more: Vec<_> = variable.iter().map(|item| (item.known.ty.clone(), item.read(&mut b))).collect();
        let address = b.symbol_address(of_c);
        let value = prototype.call_variadic(&mut b, address, &args, &more).unwrap();
        result.write(&mut b, value);
        b.ret(&[]);
        b.finish().unwrap();
    }

    fn item(&mut self, name: String) -> Item {
        let known = self.any_type(2);
        put!(self.c, "extern {} in{name}, out{name};\n", known.name);
        let [input, output] = ["in", "out"].map(|side| {
            let data = Data { size: known.ty.size(), ..Data::default() };
            self.module.symbols.define_data(&format!("{side}{name}"), data, known.ty.align()).unwrap()
        });
        Item { known, name, input, output }
    }

    fn any_type(&mut self, depth: u32) -> Known {
        if depth == 0 || self.rng.u32(0..6) > depth * 2 - 1 {
            // Most are small, so that aggregates fit in registers.
            let choices = if self.rng.bool() { 4 } else { SCALARS.len() };
            let (name, ty, promoted) = SCALARS[self.rng.usize(..choices)].clone();
            let leaves = match name {
                "vector" => vec![("[0]".into(), "long"), ("[1]".into(), "long")],
                _ => vec![(String::new(), name)],
            };
            return Known { name: name.into(), ty, promoted, has_packed: false, leaves };
        }
        let mut fields: Vec<_> = (0..self.rng.usize(1..4)).map(|_| self.field(depth - 1)).collect();
        let types: Vec<_> = fields.iter().map(|(known, _)| known.ty.clone()).collect();
        let plain = CType::structure(&types);
        let (kind, ty, offsets) = match self.rng.u32(0..10) {
            0 | 1 => ("union", CType::union(&types), None),
            2 => ("struct __attribute__((packed))", CType::packed(&types), None),
            3 => ("struct __attribute__((aligned(16)))", plain.clone().aligned(16), Some(plain.offsets())),
            _ => ("struct", plain.clone(), None),
        };
        let name = format!("type{}", self.c.len());
        let declare =
            |(index, (known, suffix)): (usize, &(Known, String))| format!("{} f{index}{suffix}; ", known.name);
        put!(self.c, "typedef {kind} {{ {}}} {name};\n", fields.iter().enumerate().map(declare).collect::<String>());
        put!(self.c, "_Static_assert(sizeof({name}) == {} && _Alignof({name}) == {}, \"\");\n", ty.size(), ty.align());
        for (index, offset) in offsets.unwrap_or(ty.offsets()).iter().enumerate() {
            put!(self.c, "_Static_assert(offsetof({name}, f{index}) == {offset}, \"\");\n");
        }
        let has_packed = kind.contains("packed") || fields.iter().any(|(known, _)| known.has_packed);
        let held = self.rng.usize(..fields.len());
        let members = fields.drain(..).enumerate().filter(|&(index, _)| kind != "union" || index == held);
        let leaves = members.flat_map(|(index, (known, _))| {
            known.leaves.into_iter().map(move |(path, ty)| (format!(".f{index}{path}"), ty))
        });
        Known { name, ty, promoted: None, has_packed, leaves: leaves.collect() }
    }

    /// A type, and what follows the name of a field that has it.
    fn field(&mut self, depth: u32) -> (Known, String) {
        let element = self.any_type(depth);
        // gcc looks only at an array's first element for fields that are not aligned. The ABI and clang look at all.
        let (count @ 1..4, false) = (self.rng.u64(0..16), element.has_packed) else { return (element, String::new()) };
        let leaves =
            (0..count).flat_map(|at| element.leaves.iter().map(move |(path, ty)| (format!("[{at}]{path}"), *ty)));
        (Known { leaves: leaves.collect(), ty: CType::array(element.ty, count), ..element }, format!("[{count}]"))
    }
}

impl Item {
    fn read(&self, b: &mut impl Emit) -> Value {
        let address = b.symbol_address(self.input);
        match self.known.ty.scalar() {
            None => address,
            Some(Type::Bool) => {
                let byte = b.load(Type::I8, address, 0, Flags::empty());
                b.cast(Op::Trunc, Type::Bool, byte)
            }
            Some(ty) => b.load(ty, address, 0, Flags::empty()),
        }
    }

    fn write(&self, b: &mut impl Emit, value: Value) {
        let address = b.symbol_address(self.output);
        match self.known.ty.scalar() {
            None => b.copy_memory(address, value, self.known.ty.size()),
            Some(ty) => {
                let value = if ty == Type::Bool { b.cast(Op::ZExt, Type::I8, value) } else { value };
                b.store(address, 0, value, Flags::empty());
            }
        }
    }
}
