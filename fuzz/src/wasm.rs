//! Runs modules from `wasm-smith` in Rivus and in the interpreter `wasmi`, and compares results, traps, globals and
//! memory.
//!
//! `wasm FIRST END FOLDER` tries the seeds from `FIRST` up to `END`. It prints each before it starts on it, so that a
//! crash can be traced, and leaves the module of a failed one in the folder.

use std::path::Path;
use std::process::ExitCode;

use arbitrary::Unstructured;
use fastrand::Rng;
use rivus::wasm::{self, ExternType, FuncType, Imports, Instance, Limits, Trap, Val, ValType};
use rivus::{Compiler, Cpu, Level, Options};
use wasmi::TrapCode;

/// How many calls and iterations an instance may make in all. Both engines have the stack for that many calls.
const FUEL: u32 = 400;
const LEVELS: [Level; 3] = [Level::O0, Level::O1, Level::O2];

/// What a call or an instantiation gave. Of a reference only this is kept: whether it is null.
type Outcome = Result<Vec<u128>, Trap>;

/// All that can be seen of one instance.
#[derive(Default, PartialEq)]
struct Record {
    steps: Vec<(String, Outcome)>,
    memory: Vec<u8>,
}

/// What is done with one instance.
type Trial = Vec<Step>;

enum Step {
    Call(String, Vec<Val>),
    ReadGlobal(String),
}

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().collect();
    let (Some(Ok(first)), Some(Ok(end)), Some(folder)) =
        (args.get(1).map(|it| it.parse()), args.get(2).map(|it| it.parse()), args.get(3))
    else {
        eprintln!("usage: wasm FIRST END FOLDER");
        return ExitCode::from(2);
    };
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("it is the first pool");
    let mut compiler = Compiler::new(Options::default());
    for seed in first..end {
        println!("{seed}");
        let mut rng = Rng::with_seed(seed);
        let bytes = generate(&mut rng);
        let file = Path::new(folder).join(format!("{seed}.wasm"));
        std::fs::write(&file, &bytes).expect("the folder can be written");
        if let Err(difference) = compare(&mut compiler, &bytes, &mut rng) {
            eprintln!("{}: {difference}", file.display());
            return ExitCode::FAILURE;
        }
        std::fs::remove_file(&file).expect("the folder can be written");
    }
    ExitCode::SUCCESS
}

fn generate(rng: &mut Rng) -> Vec<u8> {
    let mut config = wasm_smith::Config {
        min_types: 4,
        max_types: 8,
        min_funcs: 3,
        max_funcs: 12,
        max_globals: 8,
        max_imports: 0,
        min_memories: 1,
        max_memories: 1,
        max_tables: 3,
        max_memory32_bytes: 1 << 18,
        max_table_elements: 40,
        memory_max_size_required: true,
        table_max_size_required: true,
        max_data_segments: 4,
        max_element_segments: 4,
        max_instructions: 1500,
        export_everything: true,
        // Which NaN arithmetic gives is the one thing that the specification leaves open.
        canonicalize_nans: true,
        // Without traps, more of the code runs.
        disallow_traps: rng.bool(),
        simd_enabled: rng.bool(),
        allow_floats: rng.u8(..4) != 0,
        allow_start_export: rng.u8(..8) == 0,
        ..wasm_smith::Config::default()
    };
    for later_proposal in [
        &mut config.compact_imports_enabled,
        &mut config.custom_descriptors_enabled,
        &mut config.custom_page_sizes_enabled,
        &mut config.exceptions_enabled,
        &mut config.extended_const_enabled,
        &mut config.gc_enabled,
        &mut config.memory64_enabled,
        &mut config.relaxed_simd_enabled,
        &mut config.shared_everything_threads_enabled,
        &mut config.tail_call_enabled,
        &mut config.threads_enabled,
        &mut config.wide_arithmetic_enabled,
    ] {
        *later_proposal = false;
    }
    loop {
        let mut entropy = vec![0; 1 << 15];
        rng.fill(&mut entropy);
        // Now and then the generator gives up.
        if let Ok(mut module) = wasm_smith::Module::new(config.clone(), &mut Unstructured::new(&entropy)) {
            module.ensure_termination(FUEL).expect("the bodies were generated");
            return module.to_bytes();
        }
    }
}

fn compare(compiler: &mut Compiler, bytes: &[u8], rng: &mut Rng) -> Result<(), String> {
    let mut reference = None;
    for level in LEVELS {
        let cpu = if rng.bool() { Cpu::V2 } else { Cpu::Native };
        (compiler.options.level, compiler.options.cpu) = (level, Some(cpu));
        compiler.options.run.verify_each = rng.u8(..4) == 0;
        let failed = |cause: &dyn std::fmt::Display| format!("at -O{level} for {cpu}: {cause}");
        let module = compiler.wasm(bytes).map_err(|error| failed(&error))?;
        let (trials, records) = &*reference.get_or_insert_with(|| {
            let interpreted = wasmi::Module::new(&wasmi::Engine::default(), bytes).expect("the module is valid");
            let trials = plan(&module, rng);
            let records = Vec::from_iter(trials.iter().map(|trial| interpret(&interpreted, trial)));
            (trials, records)
        });
        for (trial, expected) in trials.iter().zip(records) {
            let found = run(&module, trial);
            if let Some((found, expected)) = found.steps.iter().zip(&expected.steps).find(|(a, b)| a != b) {
                return Err(failed(&format_args!("{} gives {:x?}, not {:x?}", found.0, found.1, expected.1)));
            } else if found != *expected {
                let calls = Vec::from_iter(trial.iter().filter(|it| matches!(it, Step::Call(..))).map(Step::describe));
                return Err(failed(&format_args!("the memory differs after {}", calls.join(" and "))));
            }
        }
    }
    Ok(())
}

/// A trial for each function: call it, call any function in the state that it leaves, and read all globals.
///
/// Once an instance is out of fuel, every call traps at its start. That is soon, so each trial has a new instance.
fn plan(module: &wasm::Module, rng: &mut Rng) -> Vec<Trial> {
    let (mut functions, mut globals) = (Vec::new(), Vec::new());
    for (name, ty) in module.exports() {
        match ty {
            ExternType::Func(ty) => functions.push((name, ty)),
            ExternType::Global(..) => globals.push(name),
            ExternType::Table(..) | ExternType::Memory(_) => {}
        }
    }
    let trial = |first| {
        let calls = [first, &functions[rng.usize(..functions.len())]].map(|(name, ty): &(&str, FuncType)| {
            Step::Call((*name).to_owned(), ty.params.iter().map(|&ty| argument(ty, rng)).collect())
        });
        calls.into_iter().chain(globals.iter().map(|&name| Step::ReadGlobal(name.to_owned()))).collect()
    };
    functions.iter().map(trial).collect()
}

/// A random value, most often an edge case.
fn argument(ty: ValType, rng: &mut Rng) -> Val {
    let bits =
        [0, 1, u128::MAX, 1 << 31, 1 << 63, rng.u128(..1 << 8), rng.u128(..1 << 16), rng.u128(..)][rng.usize(..8)];
    match ty {
        ValType::I32 => Val::I32(bits as i32),
        ValType::I64 => Val::I64(bits as i64),
        ValType::F32 => Val::F32(if rng.bool() { bits as i32 as f32 / 2.0 } else { f32::from_bits(bits as u32) }),
        ValType::F64 => Val::F64(if rng.bool() { bits as i64 as f64 / 2.0 } else { f64::from_bits(bits as u64) }),
        ValType::V128 => Val::V128(bits),
        ValType::FuncRef => Val::FuncRef(None),
        ValType::ExternRef => Val::ExternRef(None),
    }
}

impl Step {
    fn describe(&self) -> String {
        match self {
            Step::Call(name, args) => format!("{name:?} of {args:?}"),
            Step::ReadGlobal(name) => format!("the global {name:?}"),
        }
    }
}

impl Record {
    fn of_start(outcome: Outcome) -> Record {
        Record { steps: vec![("instantiation".to_owned(), outcome)], memory: Vec::new() }
    }
}

fn run(module: &wasm::Module, steps: &[Step]) -> Record {
    // The interpreter does not tell these two apart.
    let trap = |error: wasm::Error| match error.trap().unwrap_or_else(|| panic!("{error}")) {
        Trap::UndefinedElement => Trap::TableOutOfBounds,
        trap => trap,
    };
    let bits = |value: Val| match value {
        Val::FuncRef(_) | Val::ExternRef(_) => (value.bits() != 0).into(),
        _ => value.bits(),
    };
    let mut instance = match Instance::new(module, &Imports::default(), Limits::default()) {
        Ok(instance) => instance,
        Err(error) => return Record::of_start(Err(trap(error))),
    };
    let mut record = Record::of_start(Ok(Vec::new()));
    for step in steps {
        let values = match step {
            Step::Call(name, args) => instance.invoke(name, args),
            Step::ReadGlobal(name) => instance.global(name).map(|value| vec![value]),
        };
        record.steps.push((step.describe(), values.map(|values| values.into_iter().map(bits).collect()).map_err(trap)));
    }
    Record { memory: instance.memory().to_vec(), ..record }
}

fn interpret(module: &wasmi::Module, steps: &[Step]) -> Record {
    let mut store = wasmi::Store::new(module.engine(), ());
    let instance = match wasmi::Instance::new(&mut store, module, &[]) {
        Ok(instance) => instance,
        Err(error) => return Record::of_start(Err(interpreted_trap(&error))),
    };
    let mut record = Record::of_start(Ok(Vec::new()));
    for step in steps {
        let values = match step {
            Step::ReadGlobal(name) => Ok(vec![instance.get_global(&store, name).expect("it is exported").get(&store)]),
            Step::Call(name, args) => {
                let function = instance.get_func(&store, name).expect("it is exported");
                let args: Vec<_> = args.iter().map(|&arg| interpreted_value(arg)).collect();
                let mut results = vec![wasmi::Val::I32(0); function.ty(&store).results().len()];
                function.call(&mut store, &args, &mut results).map(|()| results)
            }
        };
        let outcome = values.map(|values| values.iter().map(interpreted_bits).collect());
        record.steps.push((step.describe(), outcome.map_err(|error| interpreted_trap(&error))));
    }
    let memory = instance.exports(&store).find_map(wasmi::Export::into_memory).expect("everything is exported");
    Record { memory: memory.data(&store).to_vec(), ..record }
}

fn interpreted_value(value: Val) -> wasmi::Val {
    match value {
        Val::I32(value) => value.into(),
        Val::I64(value) => value.into(),
        Val::F32(value) => value.into(),
        Val::F64(value) => value.into(),
        Val::V128(bits) => wasmi::Val::V128(bits.into()),
        Val::FuncRef(_) => wasmi::Val::FuncRef(wasmi::Nullable::Null),
        Val::ExternRef(_) => wasmi::Val::ExternRef(wasmi::Nullable::Null),
    }
}

fn interpreted_bits(value: &wasmi::Val) -> u128 {
    match value {
        wasmi::Val::I32(value) => value.cast_unsigned().into(),
        wasmi::Val::I64(value) => value.cast_unsigned().into(),
        wasmi::Val::F32(value) => value.to_bits().into(),
        wasmi::Val::F64(value) => value.to_bits().into(),
        wasmi::Val::V128(value) => value.as_u128(),
        wasmi::Val::FuncRef(reference) => (!reference.is_null()).into(),
        wasmi::Val::ExternRef(reference) => (!reference.is_null()).into(),
    }
}

fn interpreted_trap(error: &wasmi::Error) -> Trap {
    use wasmi::errors::{ErrorKind, InstantiationError};
    match (error.as_trap_code(), error.kind()) {
        (Some(TrapCode::UnreachableCodeReached), _) => Trap::Unreachable,
        (Some(TrapCode::MemoryOutOfBounds), _) => Trap::MemoryOutOfBounds,
        (Some(TrapCode::TableOutOfBounds), _)
        | (_, ErrorKind::Instantiation(InstantiationError::ElementSegmentDoesNotFit { .. })) => Trap::TableOutOfBounds,
        (Some(TrapCode::IndirectCallToNull), _) => Trap::UninitializedElement,
        (Some(TrapCode::BadSignature), _) => Trap::IndirectCallMismatch,
        (Some(TrapCode::IntegerDivisionByZero), _) => Trap::DivideByZero,
        (Some(TrapCode::IntegerOverflow), _) => Trap::IntegerOverflow,
        (Some(TrapCode::BadConversionToInteger), _) => Trap::InvalidConversion,
        _ => panic!("the interpreter failed: {error}"),
    }
}
