//! Inlining at a call that catches, where each exception in the callee must find its way to the caller's handler.
//!
//! That changes the callee's structure, which is simplest in a CFG. So it gets a *variant* that catches every exception
//! and gives it as further results, just as the call did. The variant is made once, and inlined like any other lambda.

use cranelift_entity::SecondaryMap;
use rivus_ir_cfg::{
    AbiParam, Block, Builder, Caught, Dfg, Edge, Emit, Function, Handler, Op, Signature, Substitution, Terminator,
    Type, Unwinding, Value, Values,
};
use rivus_ir_rvsdg::{Lambda, Threading};
use std::mem::take;
use std::sync::Arc;

/// The variant of a lambda, unless it is too costly to structure. Its handlers have yet to be put
/// [within](Handler::within) that of the call.
pub(super) fn variant_of(lambda: &Lambda) -> Option<Lambda> {
    let mut function = lambda.to_cfg(Threading::On);
    let blocks = function.blocks.keys();
    let exit = add_exit(&mut function);
    // Its personality is that of the call in the end.
    let personality = function.dfg.personality().unwrap_or(lambda.symbol);
    let handler = Arc::new(Handler { personality, clauses: Vec::new(), cleans_up: false });
    let builder = Builder::new(&mut function);
    let mut rewriter =
        Rewriter { builder, exit, handler, replaced: Substitution::default(), calls: SecondaryMap::new() };
    blocks.for_each(|block| rewriter.block(block));
    let mut replaced = rewriter.replaced;
    function.map_uses(|value| replaced.resolve(value));
    Lambda::try_from_cfg(&function)
}

/// Adds the results, and a block that returns the exception which it is given.
fn add_exit(function: &mut Function) -> Block {
    let exit = function.add_block();
    let mut results: Values = function.signature.results.iter().map(|result| function.dfg.undef(result.ty)).collect();
    results.extend([function.add_param(exit, Type::Ptr), function.add_param(exit, Type::I32), function.dfg.bool(true)]);
    function.blocks[exit].terminator = Terminator::Return(results);
    Arc::make_mut(&mut function.signature).results.extend(Caught::TYPES.map(AbiParam::from));
    exit
}

/// What has become of a call with several results.
#[derive(Clone)]
enum Call {
    StaysIn(Block),
    Gives(Values),
}

struct Rewriter<'f> {
    builder: Builder<'f>,
    exit: Block,
    handler: Arc<Handler>,
    replaced: Substitution,
    calls: SecondaryMap<Value, Option<Call>>,
}

impl Rewriter<'_> {
    fn block(&mut self, block: Block) {
        let data = &mut self.builder.function.blocks[block];
        let (insts, mut terminator) = (take(&mut data.insts), take(&mut data.terminator));
        self.builder.block = block;
        for value in insts {
            let (inst, mut home) = (self.builder.dfg()[value], self.builder.block);
            match inst.op {
                Op::Resume => return self.builder.jump(self.exit, &inst.args[..2]),
                Op::Call if lets_through(self.builder.dfg(), value) => {
                    self.catch(value);
                    continue;
                }
                Op::Call if inst.ty == Type::Void => self.calls[value] = Some(Call::StaysIn(home)),
                Op::Result => match self.calls[inst.args[0]].as_ref().expect("a result follows its call") {
                    Call::StaysIn(block) => home = *block,
                    Call::Gives(results) => {
                        self.replaced.replace(value, results[inst.result_index()]);
                        continue;
                    }
                },
                _ => {}
            }
            self.builder.function.blocks[home].insts.push(value);
        }
        if let Terminator::Return(results) = &mut terminator {
            let dfg = self.builder.dfg_mut();
            results.extend([dfg.undef(Type::Ptr), dfg.undef(Type::I32), dfg.bool(false)]);
        }
        self.builder.terminate(terminator);
    }

    /// Replaces a call by one that catches, and goes on in a new block.
    fn catch(&mut self, call: Value) {
        let (inst, dfg) = (self.builder.dfg()[call], self.builder.dfg());
        let (signature, operands): (Arc<Signature>, Values) = (dfg.signature(&inst).clone(), dfg.args(call).into());
        self.builder.loc = inst.loc;
        let (results, caught) = self.builder.call_catching(&signature, self.handler.clone(), &operands, inst.flags);
        match results[..] {
            [only] => self.replaced.replace(call, only),
            _ => self.calls[call] = Some(Call::Gives(results)),
        }
        let (rest, unwinds) =
            (self.builder.function.add_block(), Edge::new(self.exit, &[caught.exception, caught.selector]));
        self.builder.terminate(Terminator::after_catching_call(caught.unwound, unwinds, rest.into()));
        self.builder.block = rest;
    }
}

/// Whether an exception may come out of a call that has no handler.
fn lets_through(dfg: &Dfg, call: Value) -> bool {
    dfg.may_unwind(call) && dfg.signature(&dfg[call]).unwinding == Unwinding::Passes
}
