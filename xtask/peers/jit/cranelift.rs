//! Cranelift as its manual advises: one module, contexts that are used again, and blocks sealed as early as they can be.

use anyhow::Result;
use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use crate::recipe::{Function, Operator, Recipe, Step, TRIPS, VARIABLES};
use crate::{Jit, Main, translate};

pub struct Cranelift {
    module: JITModule,
    context: Context,
    scratch: FunctionBuilderContext,
}

impl Cranelift {
    pub fn new() -> Result<Cranelift> {
        let module = new_module()?;
        Ok(Cranelift { context: module.make_context(), module, scratch: FunctionBuilderContext::new() })
    }
}

fn new_module() -> Result<JITModule> {
    let flags = [("opt_level", "speed"), ("enable_verifier", "false")];
    let mut builder = JITBuilder::with_flags(&flags, default_libcall_names())?;
    builder.symbol("printf", printf_with_floats as *const u8);
    // This process need not have loaded libm.
    builder.symbol("sqrt", sqrt as *const u8);
    Ok(JITModule::new(builder))
}

extern "C" fn sqrt(x: f64) -> f64 {
    x.sqrt()
}

/// Cranelift has no variadic calls, so it does not say in `al` that vector registers hold arguments.
#[unsafe(naked)]
extern "C" fn printf_with_floats() {
    std::arch::naked_asm!("mov al, 8", "jmp {}@PLT", sym libc::printf)
}

impl Jit for Cranelift {
    fn define(&mut self, recipe: &Recipe) -> Result<Function> {
        let signature = &mut self.context.func.signature;
        signature.params.extend([AbiParam::new(I64); 3]);
        signature.returns.push(AbiParam::new(I64));
        let id = self.module.declare_anonymous_function(signature)?;

        let mut b = FunctionBuilder::new(&mut self.context.func, &mut self.scratch);
        let entry = b.create_block();
        b.append_block_params_for_function_params(entry);
        b.switch_to_block(entry);
        b.seal_block(entry);
        let params: [Value; 3] = std::array::from_fn(|index| b.block_params(entry)[index]);
        let variables = std::array::from_fn(|index| variable(&mut b, params[index % 2]));
        build(&mut b, recipe, &variables, params[2]);
        let result = b.use_var(variables[0]);
        b.ins().return_(&[result]);
        b.finalize(self.module.target_config());

        self.module.define_function(id, &mut self.context)?;
        self.module.clear_context(&mut self.context);
        self.module.finalize_definitions()?;
        // SAFETY: that is the signature above.
        Ok(unsafe { std::mem::transmute::<*const u8, Function>(self.module.get_finalized_function(id)) })
    }

    fn free(&mut self) -> Result<()> {
        // SAFETY: no function is running, and none is called again.
        unsafe { std::mem::replace(&mut self.module, new_module()?).free_memory() };
        Ok(())
    }

    fn load(&mut self, module: rivus::cfg::Module) -> Result<Main> {
        // SAFETY: Brook's programs have C's `main`.
        Ok(unsafe { std::mem::transmute::<*const u8, Main>(translate::program(&module, &mut self.module)?) })
    }
}

fn variable(b: &mut FunctionBuilder<'_>, initial: Value) -> Variable {
    let variable = b.declare_var(I64);
    b.def_var(variable, initial);
    variable
}

fn build(b: &mut FunctionBuilder<'_>, recipe: &Recipe, variables: &[Variable; VARIABLES], memory: Value) {
    let combine = |b: &mut FunctionBuilder<'_>, operator, target: usize, value| {
        let old = b.use_var(variables[target]);
        let new = match operator {
            Operator::Add => b.ins().iadd(old, value),
            Operator::Sub => b.ins().isub(old, value),
            Operator::Mul => b.ins().imul(old, value),
            Operator::Xor => b.ins().bxor(old, value),
        };
        b.def_var(variables[target], new);
    };
    for step in &recipe.0 {
        match *step {
            Step::Combine(operator, target, other) => {
                let value = b.use_var(variables[other]);
                combine(b, operator, target, value);
            }
            Step::Constant(operator, target, number) => {
                let value = b.ins().iconst(I64, number);
                combine(b, operator, target, value);
            }
            Step::Load(target, offset) => {
                let value = b.ins().load(I64, MemFlagsData::trusted(), memory, offset);
                combine(b, Operator::Add, target, value);
            }
            Step::Store(source, offset) => {
                let value = b.use_var(variables[source]);
                b.ins().store(MemFlagsData::trusted(), value, memory, offset);
            }
            Step::If(left, right, ref body) => {
                let (left, right) = (b.use_var(variables[left]), b.use_var(variables[right]));
                let (inside, after, is_less) =
                    (b.create_block(), b.create_block(), b.ins().icmp(IntCC::SignedLessThan, left, right));
                b.ins().brif(is_less, inside, &[], after, &[]);
                b.seal_block(inside);
                b.switch_to_block(inside);
                build(b, body, variables, memory);
                b.ins().jump(after, &[]);
                b.seal_block(after);
                b.switch_to_block(after);
            }
            Step::Loop(ref body) => {
                let (trips, inside, after) = (b.ins().iconst(I64, TRIPS), b.create_block(), b.create_block());
                let counter = variable(b, trips);
                b.ins().jump(inside, &[]);
                b.switch_to_block(inside);
                build(b, body, variables, memory);
                let (old, one) = (b.use_var(counter), b.ins().iconst(I64, 1));
                let left = b.ins().isub(old, one);
                b.def_var(counter, left);
                b.ins().brif(left, inside, &[], after, &[]);
                b.seal_block(inside);
                b.seal_block(after);
                b.switch_to_block(after);
            }
        }
    }
}
