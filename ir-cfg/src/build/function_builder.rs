//! The builder for front ends: blocks, mutable variables, and errors in place of broken IR.

use super::BuildError;
use crate::analysis::FlowGraph;
use crate::text::print_function_marked;
use crate::verify::{Fault, Place, VerifyError, verify_function};
use crate::{
    Block, Builder, Case, Dfg, Edge, Emit, Function, Inst, Module, Signature, SourceLoc, Symbol, Symbols, Terminator,
    Type, Value, Values, Variable, Variables,
};
use cranelift_entity::EntitySet;

/// Room that spares a small function the first few doublings of its tables.
const FIRST_ROWS: usize = 28;

/// Builds one function of a module. [`Emit`] has the instructions.
///
/// Blocks can be filled in any order, and none needs to be sealed. Variables become SSA values at the end, or in a
/// huge function stack slots. No method fails: the first mistake is kept, and [`finish`](Self::finish) reports it.
///
/// ```
/// use rivus_ir_cfg::{Emit, FunctionBuilder, IntCond, Module, Op, Signature, Type, interpret};
///
/// let mut module = Module::default();
/// let digits = module.symbols.declare_function("digits", Signature::new(&[Type::I64], &[Type::I64]))?;
///
/// let mut b = FunctionBuilder::new(&mut module, digits);
/// let (body, exit, zero) = (b.block(), b.block(), b.int(Type::I64, 0));
/// let (rest, count) = (b.variable(b.params()[0]), b.variable(zero));
/// b.jump(body, &[]);
///
/// b.switch_to(body);
/// b.update(count, |b, count| b.binary_imm(Op::Add, count, 1));
/// let tenth = b.update(rest, |b, rest| b.binary_imm(Op::UDiv, rest, 10));
/// let more = b.icmp_imm(IntCond::Ne, tenth, 0);
/// b.branch(more, body, exit);
///
/// b.switch_to(exit);
/// let result = b.get(count);
/// b.ret(&[result]);
/// b.finish()?;
///
/// assert_eq!(interpret::run(&module, "digits", &[2027]), Ok(vec![4]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Panics
/// Values, blocks and variables are indices. One from another builder may be out of range, and then causes a panic.
#[derive(Debug)]
pub struct FunctionBuilder<'m> {
    /// The location that new instructions are given. Errors, remarks and the machine code's table name it.
    pub loc: SourceLoc,
    module: &'m mut Module,
    function: Function,
    block: Block,
    ended: EntitySet<Block>,
    variables: Variables,
    mistake: Option<(Place, Fault)>,
}

impl<'m> FunctionBuilder<'m> {
    /// A builder in the entry block of a function that `module` declares.
    pub fn new(module: &'m mut Module, symbol: Symbol) -> FunctionBuilder<'m> {
        // The verifier refuses a symbol that is not a function.
        let signature = module.symbols.signature(symbol).cloned().unwrap_or_default();
        let mut function = Function::new(symbol, signature);
        function.dfg.reserve(FIRST_ROWS);
        function.blocks[Block::ENTRY].insts.reserve(FIRST_ROWS / 2);
        FunctionBuilder {
            loc: SourceLoc::NONE,
            module,
            function,
            block: Block::ENTRY,
            ended: EntitySet::new(),
            variables: Variables::with_capacity(FIRST_ROWS / 2),
            mistake: None,
        }
    }

    /// Puts the function into SSA form, verifies it, and adds it to the module in place of any earlier code.
    /// After an error, the module's code is as it was.
    pub fn finish(self) -> Result<(), BuildError> {
        self.finish_with(verify_function)
    }

    /// [`finish`](Self::finish) without the verifier, for a front end that is tested and must compile quickly. Mistakes
    /// of type and of dominance then go unseen, and may make the compiler panic or give wrong code.
    pub fn finish_unverified(self) -> Result<(), BuildError> {
        self.finish_with(|_, _| Ok(()))
    }

    fn finish_with(mut self, verify: fn(&Function, &Symbols) -> Result<(), VerifyError>) -> Result<(), BuildError> {
        let open = self.open_block().map(|block| (Place::Terminator(block), "the block has no end".to_owned()));
        self.variables.finish(&mut self.function);
        let (function, symbols) = (self.function, &self.module.symbols);
        let error = match self.mistake.or(open) {
            Some((place, cause)) => Some(VerifyError::new(symbols, function.symbol, place, cause)),
            None => verify(&function, symbols).err(),
        };
        if let Some(error) = error {
            return Err(BuildError::new(error, |place| print_function_marked(&function, symbols, place)));
        }
        self.module.define(function);
        Ok(())
    }

    /// The module's symbols, to declare more while the function is built.
    pub fn symbols(&mut self) -> &mut Symbols {
        &mut self.module.symbols
    }

    /// The function's parameters.
    pub fn params(&self) -> &[Value] {
        self.function.params()
    }

    /// Calls a function of the module, and gives its results. [`crate::c`] has calls with C's structs and promotions.
    pub fn call_function(&mut self, callee: Symbol, args: &[Value]) -> Values {
        let signature = self.module.symbols.signature(callee).cloned().unwrap_or_else(|| {
            self.refuse(Place::Block(self.block), "what is called is not a function".to_owned());
            Signature::new(&[], &[])
        });
        self.call_symbol(callee, &signature, args)
    }

    /// A reachable block that has not been ended.
    fn open_block(&self) -> Option<Block> {
        let mut open = self.function.blocks.keys().filter(|&block| !self.ended.contains(block)).peekable();
        open.peek()?;
        let graph = FlowGraph::of(&self.function);
        open.find(|&block| graph.is_reachable(block))
    }

    #[cold]
    pub(super) fn refuse_here(&mut self, cause: Fault) {
        self.refuse(Place::Block(self.block), cause);
    }

    #[cold]
    fn refuse(&mut self, place: Place, cause: Fault) {
        self.mistake.get_or_insert((place, cause));
    }
}

/// Variables.
impl FunctionBuilder<'_> {
    /// Adds a variable that has the type of `initial`, and sets it to that.
    pub fn variable(&mut self, initial: Value) -> Variable {
        let variable = self.unset_variable(self.function.dfg.ty(initial));
        self.set(variable, initial);
        variable
    }

    /// Adds a variable that is undefined until it is set.
    pub fn unset_variable(&mut self, ty: Type) -> Variable {
        self.variables.declare(ty)
    }

    /// The value that a variable has here.
    #[inline]
    pub fn get(&mut self, variable: Variable) -> Value {
        self.variables.get(&mut Builder { function: &mut self.function, block: self.block, loc: self.loc }, variable)
    }

    /// Gives a variable a new value of its type.
    #[inline]
    pub fn set(&mut self, variable: Variable, value: Value) {
        let (expected, found) = (self.variables.ty(variable), self.function.dfg.ty(value));
        if found != expected || self.has_ended() {
            return self.refuse_to_set(variable, value);
        }
        let builder = Builder { function: &mut self.function, block: self.block, loc: self.loc };
        self.variables.set(&builder, variable, value);
    }

    /// Sets a variable to what `change` makes of its value, and gives that.
    pub fn update(&mut self, variable: Variable, change: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let old = self.get(variable);
        let new = change(self, old);
        self.set(variable, new);
        new
    }

    #[cold]
    fn refuse_to_set(&mut self, variable: Variable, value: Value) {
        let (expected, inst) = (self.variables.ty(variable), self.function.dfg[value]);
        if self.has_ended() {
            return self.refuse(Place::Terminator(self.block), format!("{variable} is set after the end of the block"));
        }
        let is_listed = self.function.insts().any(|listed| listed == value);
        let place = if is_listed { Place::Inst(value, inst.op, inst.loc) } else { Place::Block(self.block) };
        self.refuse(place, format!("{variable} holds {expected}, and cannot be set to {}", inst.ty));
    }
}

/// Blocks.
impl FunctionBuilder<'_> {
    /// Adds a block.
    pub fn block(&mut self) -> Block {
        self.function.add_block()
    }

    /// Adds a parameter to a block, for front ends that pass values along edges themselves.
    pub fn block_param(&mut self, block: Block, ty: Type) -> Value {
        self.function.add_param(block, ty)
    }

    /// Goes on at the end of another block.
    pub fn switch_to(&mut self, block: Block) {
        self.block = block;
    }

    /// The block that is being filled.
    pub fn current_block(&self) -> Block {
        self.block
    }

    /// Whether the current block has its terminator.
    #[inline]
    pub fn has_ended(&self) -> bool {
        self.ended.contains(self.block)
    }

    /// Ends the block with a jump. `args` are for the target's own parameters, not for variables.
    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.terminate(Terminator::jump(target, args));
    }

    /// Ends the block with a branch on a `bool`. Each way is a [`Block`], or an [`Edge`] with arguments or a weight.
    pub fn branch(&mut self, cond: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        self.terminate(Terminator::Branch { cond, edges: [if_true.into(), if_false.into()] });
    }

    /// Ends the block with a choice by an integer. The cases may come in any order, and wrap to the integer's type.
    pub fn switch(&mut self, value: Value, cases: &[(i64, Block)], default: Block) {
        let mask = self.function.dfg.ty(value).mask() as u64;
        let case = |(choice, &(value, _)): (u32, &(i64, Block))| Case { value: value as u64 & mask, choice };
        let mut table: Box<[Case]> = (1..).zip(cases).map(case).collect();
        table.sort_unstable();
        let edges = [default].into_iter().chain(cases.iter().map(|&(_, target)| target)).map(Edge::from).collect();
        self.terminate(Terminator::Switch { value, cases: table, edges });
    }

    /// Ends the block by returning.
    pub fn ret(&mut self, results: &[Value]) {
        self.terminate(Terminator::Return(results.into()));
    }

    /// Ends the block with the promise that its end is never reached.
    pub fn unreachable(&mut self) {
        self.terminate(Terminator::Unreachable);
    }

    /// Ends the block in any way.
    pub fn terminate(&mut self, terminator: Terminator) {
        let place = Place::Terminator(self.block);
        if let Some(edge) = terminator.edges().iter().find(|edge| !self.function.blocks.is_valid(edge.target)) {
            self.refuse(place, format!("{} does not exist", edge.target));
        } else if self.has_ended() {
            self.refuse(place, "the block is ended twice".to_owned());
        } else {
            self.function.terminate(self.block, terminator, self.loc);
        }
        self.ended.insert(self.block);
    }
}

impl Emit for FunctionBuilder<'_> {
    #[inline]
    fn dfg(&self) -> &Dfg {
        &self.function.dfg
    }

    #[inline]
    fn dfg_mut(&mut self) -> &mut Dfg {
        &mut self.function.dfg
    }

    #[inline]
    fn emit(&mut self, inst: Inst) -> Value {
        let value = Builder { function: &mut self.function, block: self.block, loc: self.loc }.emit(inst);
        if self.has_ended() {
            self.refuse(Place::Inst(value, inst.op, self.loc), "it was added after the end of its block".to_owned());
        }
        value
    }
}
