//! Gives Cranelift the IR that Brook builds, instruction for instruction, before any pass of Rivus.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, MemFlagsData, TrapCode, types};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::JITModule;
use cranelift_module::{DataDescription, FuncOrDataId, Linkage, Module};
use rivus::cfg::analysis::FlowGraph;
use rivus::cfg::{self, Edge, FloatCond, Function, Op, Signature, Symbol, SymbolKind, Terminator, Type, Value};

/// Compiles a module, and gives the address of its `main`.
pub fn program(source: &cfg::Module, module: &mut JITModule) -> Result<*const u8> {
    let mut ids = HashMap::new();
    for (symbol, data) in source.symbols.iter() {
        let linkage = if data.defined { Linkage::Local } else { Linkage::Import };
        let id = match &data.kind {
            SymbolKind::Function { signature, .. } => {
                FuncOrDataId::Func(module.declare_function(data.name(), linkage, &signature_of(signature, module))?)
            }
            SymbolKind::Data(contents) if contents.read_only && contents.relocations.is_empty() => {
                let (id, mut bytes) =
                    (module.declare_data(data.name(), linkage, false, false)?, contents.bytes.clone());
                bytes.resize(contents.size as usize, 0);
                let mut description = DataDescription::new();
                description.define(bytes.into());
                module.define_data(id, &description)?;
                FuncOrDataId::Data(id)
            }
            _ => bail!("Brook makes no symbol like `{}`", data.name()),
        };
        ids.insert(symbol, id);
    }
    let mut scratch = FunctionBuilderContext::new();
    for function in source.functions() {
        let mut context = module.make_context();
        context.func.signature = signature_of(&function.signature, module);
        let b = FunctionBuilder::new(&mut context.func, &mut scratch);
        Translator { function, module, ids: &ids, b, values: HashMap::new(), blocks: HashMap::new() }.run()?;
        let FuncOrDataId::Func(id) = ids[&function.symbol] else { bail!("data has code") };
        module.define_function(id, &mut context)?;
    }
    module.finalize_definitions()?;
    let Some(FuncOrDataId::Func(main)) = module.get_name("main") else { bail!("there is no `main`") };
    Ok(module.get_finalized_function(main))
}

struct Translator<'a> {
    function: &'a Function,
    module: &'a mut JITModule,
    ids: &'a HashMap<Symbol, FuncOrDataId>,
    b: FunctionBuilder<'a>,
    values: HashMap<Value, clif::Value>,
    blocks: HashMap<cfg::Block, clif::Block>,
}

impl Translator<'_> {
    fn run(mut self) -> Result<()> {
        let (function, graph) = (self.function, FlowGraph::of(self.function));
        for &block in graph.order() {
            let new = self.b.create_block();
            self.blocks.insert(block, new);
            for &param in &function.blocks[block].params {
                self.values.insert(param, self.b.append_block_param(new, type_of(function.dfg.ty(param))));
            }
        }
        for &block in graph.order() {
            self.b.switch_to_block(self.blocks[&block]);
            for &inst in &function.blocks[block].insts {
                let value = self.inst(inst)?;
                self.values.extend(value.map(|value| (inst, value)));
            }
            self.terminator(&function.blocks[block].terminator, self.blocks[&block])?;
        }
        self.b.seal_all_blocks();
        self.b.finalize(self.module.target_config());
        Ok(())
    }

    fn terminator(&mut self, terminator: &Terminator, block: clif::Block) -> Result<()> {
        let operands = self.operands(terminator.operands())?;
        let mut edge = |edge: &Edge| {
            let args: Vec<BlockArg> = self.operands(&edge.args)?.into_iter().map(BlockArg::from).collect();
            Ok((self.blocks[&edge.target], args))
        };
        let edges = terminator.edges().iter().map(&mut edge).collect::<Result<Vec<_>>>()?;
        match terminator {
            Terminator::Jump(_) => self.b.ins().jump(edges[0].0, &edges[0].1),
            Terminator::Branch { .. } => {
                self.b.ins().brif(operands[0], edges[0].0, &edges[0].1, edges[1].0, &edges[1].1)
            }
            Terminator::Return(_) => self.b.ins().return_(&operands),
            Terminator::Unreachable => {
                // Rivus takes such a block for cold by itself.
                if self.b.func.layout.entry_block().is_some_and(|entry| entry != block) {
                    self.b.set_cold_block(block);
                }
                self.b.ins().trap(TrapCode::unwrap_user(1))
            }
            _ => bail!("Brook makes no {terminator:?}"),
        };
        Ok(())
    }

    fn inst(&mut self, value: Value) -> Result<Option<clif::Value>> {
        let (dfg, flags) = (&self.function.dfg, MemFlagsData::trusted());
        let inst = &dfg[value];
        if inst.op == Op::Call {
            return self.call(value);
        }
        let (ty, args) = (type_of(inst.ty), self.operands(dfg.args(value))?);
        let ins = self.b.ins();
        Ok(Some(match (inst.op, &args[..]) {
            (Op::Add | Op::PtrAdd, &[x, y]) => ins.iadd(x, y),
            (Op::Sub, &[x, y]) => ins.isub(x, y),
            (Op::Mul, &[x, y]) => ins.imul(x, y),
            (Op::SDiv, &[x, y]) => ins.sdiv(x, y),
            (Op::SRem, &[x, y]) => ins.srem(x, y),
            (Op::Xor, &[x, y]) => ins.bxor(x, y),
            (Op::FAdd, &[x, y]) => ins.fadd(x, y),
            (Op::FSub, &[x, y]) => ins.fsub(x, y),
            (Op::FMul, &[x, y]) => ins.fmul(x, y),
            (Op::FDiv, &[x, y]) => ins.fdiv(x, y),
            (Op::FNeg, &[x]) => ins.fneg(x),
            (Op::SToF, &[x]) => ins.fcvt_from_sint(ty, x),
            (Op::FToS, &[x]) => ins.fcvt_to_sint_sat(ty, x),
            (Op::SExt, &[x]) => ins.sextend(ty, x),
            (Op::ZExt, &[x]) => ins.uextend(ty, x),
            (Op::Trunc, &[x]) => ins.ireduce(ty, x),
            (Op::Freeze, &[x]) => x,
            (Op::Icmp, &[x, y]) => {
                let cond: clif::condcodes::IntCC = inst.int_cond().name().parse().ok().context("unknown condition")?;
                ins.icmp(cond, x, y)
            }
            (Op::Fcmp, &[x, y]) => {
                let name = if inst.float_cond() == FloatCond::Une {
                    "ne"
                } else {
                    inst.float_cond().name().trim_start_matches('o')
                };
                ins.fcmp(name.parse::<clif::condcodes::FloatCC>().ok().context("unknown condition")?, x, y)
            }
            (Op::Load, &[address]) => ins.load(ty, flags, address, inst.offset()),
            (Op::Store, &[address, stored]) => {
                ins.store(flags, stored, address, inst.offset());
                return Ok(None);
            }
            (op, _) => bail!("`{op}` is not translated"),
        }))
    }

    fn call(&mut self, call: Value) -> Result<Option<clif::Value>> {
        let dfg = &self.function.dfg;
        let Some(FuncOrDataId::Func(id)) = dfg.direct_callee(call).map(|callee| self.ids[&callee]) else {
            bail!("Brook makes no indirect call")
        };
        let callee = self.module.declare_func_in_func(id, self.b.func);
        // A variadic call has a signature of its own.
        let signature = self.b.import_signature(signature_of(dfg.signature(&dfg[call]), self.module));
        self.b.func.dfg.ext_funcs[callee].signature = signature;
        let args = self.operands(&dfg.args(call)[1..])?;
        let call = self.b.ins().call(callee, &args);
        Ok(self.b.inst_results(call).first().copied())
    }

    fn operands(&mut self, values: &[Value]) -> Result<Vec<clif::Value>> {
        let operand = |&value: &Value| {
            let inst = &self.function.dfg[value];
            Ok(match inst.op {
                Op::Const if inst.ty == Type::F64 => self.b.ins().f64const(f64::from_bits(inst.imm)),
                Op::Const => self.b.ins().iconst(type_of(inst.ty), inst.imm as i64),
                Op::SymbolAddr => {
                    let FuncOrDataId::Data(id) = self.ids[&inst.symbol()] else { bail!("a function is not a value") };
                    let global = self.module.declare_data_in_func(id, self.b.func);
                    self.b.ins().symbol_value(types::I64, global)
                }
                op => *self.values.get(&value).with_context(|| format!("`{op}` is not translated"))?,
            })
        };
        values.iter().map(operand).collect()
    }
}

fn signature_of(signature: &Signature, module: &JITModule) -> clif::Signature {
    let list = |params: &[cfg::AbiParam]| params.iter().map(|param| clif::AbiParam::new(type_of(param.ty))).collect();
    clif::Signature { params: list(&signature.params), returns: list(&signature.results), ..module.make_signature() }
}

fn type_of(ty: Type) -> clif::Type {
    match ty {
        Type::F64 => types::F64,
        _ => clif::Type::int(ty.bits().max(8) as u16).unwrap_or(types::INVALID),
    }
}
