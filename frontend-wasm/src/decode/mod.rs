//! Reads all of a module but its code.

mod proposals;
mod text;

pub use proposals::name_proposals;
pub use text::{is_binary, parse_buffer, syntax_error, to_binary};

use crate::{Bounds, ExternType, FuncType, Result, ValType};
use rustc_hash::FxHashMap;
use std::ops::Range;
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, FuncToValidate, FunctionBody, KnownCustom, Name,
    Operator, Parser, Payload, TypeRef, ValidPayload, Validator, ValidatorResources, WasmFeatures,
};

const FEATURES: WasmFeatures = WasmFeatures::WASM2;

/// A module without its code. In each list of entities the imported ones come first.
#[derive(Default)]
pub struct Outline {
    pub types: Vec<FuncType>,
    /// For each type, the first that equals it. All else names only these.
    pub canonical_types: Vec<u32>,
    pub imports: Vec<Import>,
    /// The index of each function's type.
    pub functions: Vec<u32>,
    pub imported_functions: usize,
    pub tables: Vec<(ValType, Bounds)>,
    pub imported_tables: usize,
    pub memory: Option<Bounds>,
    pub imports_memory: bool,
    pub globals: Vec<GlobalDeclaration>,
    pub exports: Vec<Export>,
    pub start: Option<u32>,
    pub elements: Vec<Segment<Vec<Constant>>>,
    /// Each is a range of the module's bytes.
    pub data: Vec<Segment<Range<usize>>>,
    /// The names of functions: from the name section, or else from an import or export.
    pub names: FxHashMap<u32, String>,
}

/// Something that a module needs.
#[derive(Clone, Debug)]
pub struct Import {
    /// The first part of its name.
    pub module: String,
    /// The second part.
    pub name: String,
    /// What it must be.
    pub ty: ExternType,
}

pub struct Export {
    pub name: String,
    pub kind: ExternalKind,
    pub index: u32,
}

#[derive(Clone, Copy)]
pub struct GlobalDeclaration {
    pub ty: ValType,
    pub is_mutable: bool,
    /// `None` for an import.
    pub initial: Option<Constant>,
}

/// A constant expression.
#[derive(Clone, Copy)]
pub enum Constant {
    Bits(u128),
    Global(u32),
    Function(u32),
}

pub struct Segment<T> {
    pub mode: Mode,
    pub contents: T,
}

#[derive(Clone, Copy)]
pub enum Mode {
    Passive,
    Declared,
    /// It is copied to this table or memory when the module is instantiated.
    Active {
        target: u32,
        offset: Constant,
    },
}

/// The code of a function, which has yet to be validated.
pub type Body<'a> = (FuncToValidate<ValidatorResources>, FunctionBody<'a>);

/// Validates and reads a module.
pub fn decode(bytes: &[u8]) -> Result<(Outline, Vec<Body<'_>>)> {
    let (mut outline, mut bodies) = (Outline::default(), Vec::new());
    let mut validator = Validator::new_with_features(FEATURES);
    for payload in payloads(bytes, FEATURES) {
        let payload = payload?;
        match validator.payload(&payload)? {
            ValidPayload::Func(function, body) => bodies.push((function, body)),
            _ => outline.add(payload)?,
        }
    }
    Ok((outline, bodies))
}

/// A valid module with empty bodies and no custom section but the names: all that [`decode`] needs for the outline.
pub fn without_code(bytes: &[u8]) -> Result<Vec<u8>> {
    const PREAMBLE: usize = 8;
    // Five bytes hold any 32-bit number.
    let leb128 = |number: usize| [0, 1, 2, 3, 4].map(|at| (number >> (7 * at)) as u8 & 0x7f | u8::from(at < 4) << 7);
    let mut out = bytes[..PREAMBLE].to_vec();
    for payload in payloads(bytes, FEATURES) {
        let payload = payload?;
        let Some((id, range)) = payload.as_section() else { continue };
        let contents = match payload {
            Payload::CustomSection(section) if section.name() != "name" => continue,
            Payload::CodeSectionStart { count, .. } => {
                &[&leb128(count as usize)[..], &vec![0; count as usize]].concat()
            }
            _ => &bytes[range.start as usize..range.end as usize],
        };
        out.push(id);
        out.extend(leb128(contents.len()));
        out.extend(contents);
    }
    Ok(out)
}

fn payloads(bytes: &[u8], features: WasmFeatures) -> impl Iterator<Item = wasmparser::Result<Payload<'_>>> {
    let mut parser = Parser::new(0);
    parser.set_features(features);
    parser.parse_all(bytes)
}

impl Outline {
    pub fn function_type(&self, function: u32) -> &FuncType {
        &self.types[self.functions[function as usize] as usize]
    }

    pub fn function_name(&self, function: u32) -> String {
        self.names.get(&function).cloned().unwrap_or_else(|| format!("func[{function}]"))
    }

    /// Takes note of a section that has been validated.
    fn add(&mut self, payload: Payload<'_>) -> Result<()> {
        match payload {
            Payload::TypeSection(section) => {
                let mut firsts = FxHashMap::default();
                for (index, ty) in (0..).zip(section.into_iter_err_on_gc_types()) {
                    let ty = ty?;
                    let list = |types: &[wasmparser::ValType]| types.iter().map(|&ty| value_type(ty)).collect();
                    let ty = FuncType { params: list(ty.params()), results: list(ty.results()) };
                    self.canonical_types.push(*firsts.entry(ty.clone()).or_insert(index));
                    self.types.push(ty);
                }
            }
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    self.add_import(import?);
                }
            }
            Payload::FunctionSection(section) => {
                for ty in section {
                    self.functions.push(self.canonical_types[ty? as usize]);
                }
            }
            Payload::TableSection(section) => {
                for table in section {
                    self.tables.push(table_type(table?.ty));
                }
            }
            Payload::MemorySection(section) => {
                for memory in section {
                    self.memory = Some(memory.map(|ty| bounds(ty.initial, ty.maximum))?);
                }
            }
            Payload::GlobalSection(section) => {
                for global in section {
                    let global = global?;
                    self.globals.push(global_declaration(global.ty, Some(constant(&global.init_expr)?)));
                }
            }
            Payload::ExportSection(section) => {
                for export in section {
                    let wasmparser::Export { name, kind, index } = export?;
                    if kind == ExternalKind::Func {
                        self.names.entry(index).or_insert_with(|| name.to_owned());
                    }
                    self.exports.push(Export { name: name.to_owned(), kind, index });
                }
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(section) => {
                for segment in section {
                    self.elements.push(element_segment(segment?)?);
                }
            }
            Payload::DataSection(section) => {
                for segment in section {
                    self.data.push(data_segment(&segment?)?);
                }
            }
            Payload::CustomSection(section) => {
                // A damaged custom section does not make a module invalid.
                if let KnownCustom::Name(names) = section.as_known() {
                    for subsection in names.into_iter().map_while(Result::ok) {
                        if let Name::Function(functions) = subsection {
                            let functions = functions.into_iter().map_while(Result::ok);
                            self.names.extend(functions.map(|naming| (naming.index, naming.name.to_owned())));
                        }
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_import(&mut self, wasmparser::Import { module, name, ty }: wasmparser::Import<'_>) {
        let ty = match ty {
            TypeRef::Func(ty) => {
                self.names.entry(self.functions.len() as u32).or_insert_with(|| format!("{module}.{name}"));
                self.functions.push(self.canonical_types[ty as usize]);
                self.imported_functions += 1;
                ExternType::Func(self.types[ty as usize].clone())
            }
            TypeRef::Table(ty) => {
                let (element, bounds) = table_type(ty);
                self.tables.push((element, bounds));
                self.imported_tables += 1;
                ExternType::Table(element, bounds)
            }
            TypeRef::Memory(ty) => {
                self.imports_memory = true;
                ExternType::Memory(*self.memory.insert(bounds(ty.initial, ty.maximum)))
            }
            TypeRef::Global(ty) => {
                self.globals.push(global_declaration(ty, None));
                ExternType::Global(value_type(ty.content_type), ty.mutable)
            }
            TypeRef::Tag(_) | TypeRef::FuncExact(_) => unreachable!("the validator refuses later proposals"),
        };
        self.imports.push(Import { module: module.to_owned(), name: name.to_owned(), ty });
    }
}

pub fn value_type(ty: wasmparser::ValType) -> ValType {
    match ty {
        wasmparser::ValType::I32 => ValType::I32,
        wasmparser::ValType::I64 => ValType::I64,
        wasmparser::ValType::F32 => ValType::F32,
        wasmparser::ValType::F64 => ValType::F64,
        wasmparser::ValType::V128 => ValType::V128,
        wasmparser::ValType::Ref(ty) if ty.is_func_ref() => ValType::FuncRef,
        wasmparser::ValType::Ref(_) => ValType::ExternRef,
    }
}

fn bounds(min: u64, max: Option<u64>) -> Bounds {
    Bounds { min: min as u32, max: max.map(|max| max as u32) }
}

fn table_type(ty: wasmparser::TableType) -> (ValType, Bounds) {
    (value_type(ty.element_type.into()), bounds(ty.initial, ty.maximum))
}

fn global_declaration(ty: wasmparser::GlobalType, initial: Option<Constant>) -> GlobalDeclaration {
    GlobalDeclaration { ty: value_type(ty.content_type), is_mutable: ty.mutable, initial }
}

fn constant(expression: &ConstExpr<'_>) -> Result<Constant> {
    Ok(match expression.get_operators_reader().read()? {
        Operator::I32Const { value } => Constant::Bits(value.cast_unsigned().into()),
        Operator::I64Const { value } => Constant::Bits(value.cast_unsigned().into()),
        Operator::F32Const { value } => Constant::Bits(value.bits().into()),
        Operator::F64Const { value } => Constant::Bits(value.bits().into()),
        Operator::V128Const { value } => Constant::Bits(value.i128().cast_unsigned()),
        Operator::RefNull { .. } => Constant::Bits(0),
        Operator::RefFunc { function_index } => Constant::Function(function_index),
        Operator::GlobalGet { global_index } => Constant::Global(global_index),
        other => unreachable!("the validator refuses {other:?} in a constant"),
    })
}

fn element_segment(segment: wasmparser::Element<'_>) -> Result<Segment<Vec<Constant>>> {
    let mode = match segment.kind {
        ElementKind::Passive => Mode::Passive,
        ElementKind::Declared => Mode::Declared,
        ElementKind::Active { table_index, offset_expr } => {
            Mode::Active { target: table_index.unwrap_or(0), offset: constant(&offset_expr)? }
        }
    };
    let contents: Result<_> = match segment.items {
        ElementItems::Functions(list) => list.into_iter().map(|index| Ok(Constant::Function(index?))).collect(),
        ElementItems::Expressions(_, list) => list.into_iter().map(|expression| constant(&expression?)).collect(),
    };
    Ok(Segment { mode, contents: contents? })
}

fn data_segment(segment: &wasmparser::Data<'_>) -> Result<Segment<Range<usize>>> {
    let mode = match &segment.kind {
        DataKind::Passive => Mode::Passive,
        DataKind::Active { offset_expr, .. } => Mode::Active { target: 0, offset: constant(offset_expr)? },
    };
    let end = segment.range.end as usize;
    Ok(Segment { mode, contents: end - segment.data.len()..end })
}
