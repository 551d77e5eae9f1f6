//! Puts the vector loop, and the tests that guard it, on the way into the original.
//!
//! ```text
//! enough iterations? → no overlap? → setup → vector loop → finish
//!         │ no             │ no                              │ with counters and accumulators brought up to date
//!         └────────────────┴─────────→ original ←────────────┘
//! ```

use super::Plan;
use super::kernel::Input;
use super::legality::WrappingIndex;
use crate::analysis::{CountedExit, Induction, Linear, NaturalLoop, View};
use crate::cfg::loops::ahead::Ahead;
use crate::cfg::loops::unroll::{weigh_batches, weigh_remainder, weights_of};
use crate::cfg::loops::{Job, Miss};
use crate::cloner::{Cloner, Request};
use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{Block, Emit, Importer, IntCond, Op, SourceLoc, Terminator, Type, Value, Values, Weight};

/// For the two ways of a test that is expected to pass.
const MOSTLY: [Weight; 2] = [Weight(7), Weight(1)];

/// More iterations than memory has bytes. A bound that the loop overwrites may claim them, and a check would then wrap.
const MOST_ITERATIONS: i64 = 1 << 48;

pub(super) fn add_vector_loop(job: &mut Job<'_, '_>, plan: &Plan) -> Result<(), Miss> {
    let bottom = plan.candidate.bottom_exit().filter(|_| has_known_results(job, plan));
    let importer = Importer::new(&plan.code.dfg);
    let mut rewriter =
        Rewriter { cloner: job.cloner, body: job.body, plan, importer, block: job.preheader, loc: job.loc };
    let (iterations, trips) = rewriter.count(bottom);
    let starts = rewriter.check_overlap(iterations);
    rewriter.set_up();
    rewriter.repeat_steps(&starts, iterations);
    rewriter.place(&plan.code.finish);
    rewriter.resume_after(rewriter.way_in(), iterations);
    match bottom {
        Some(bottom) => rewriter.leave_if_done(bottom, iterations, trips),
        None => Ok(()),
    }
}

/// Whether all that is used after the loop follows from its counters, or is the total of an accumulator.
fn has_known_results(Job { cloner, body, .. }: &Job<'_, '_>, plan: &Plan) -> bool {
    let function = cloner.function();
    let induction = Induction::new(function, &plan.candidate.body);
    let is_used_after = |value: Value| {
        cloner.using_blocks(value).any(|block| !body.contains(block))
            || body.exits.iter().any(|&exit| function.edge(exit).args.contains(&value))
    };
    let is_total = |value: Value| {
        let passed = &function.edge(body.back_edges[0]).args;
        plan.code.totals.iter().any(|&(index, _)| passed[index] == value)
    };
    let mut results = plan.candidate.body.values().iter().copied().filter(|&value| is_used_after(value));
    results.all(|value| is_total(value) || induction.linear(value).is_some())
}

/// How many values an index takes until it wraps.
fn iterations_before_wrap(code: &mut impl Emit, &WrappingIndex { value, view, stride }: &WrappingIndex) -> Value {
    // Flipped like this, the index is its distance from the end of its range.
    let end = i64::from(if view == View::Signed { i32::MIN } else { 0 }) ^ -i64::from(stride > 0);
    let room = code.binary_imm(Op::Xor, value, end);
    let room = View::Unsigned.extend(code, room);
    let further = code.binary_imm(Op::UDiv, room, stride.abs());
    let count = code.binary_imm(Op::Add, further, 1);
    code.unary(Op::Freeze, count)
}

struct Rewriter<'a, 'f> {
    cloner: &'a mut Cloner<'f>,
    body: &'a NaturalLoop,
    plan: &'a Plan,
    /// From the vector code into the function.
    importer: Importer<'a>,
    /// Where code is added. It jumps to the original loop.
    block: Block,
    loc: SourceLoc,
}

/// The stages, in their order.
impl Rewriter<'_, '_> {
    /// Gives how many iterations the vector loop runs, and how many the last exit allows. Neither is zero.
    ///
    /// Each exit is tested before the next is counted, since a load that its bound needs may not be safe until then.
    fn count(&mut self, bottom: Option<&CountedExit>) -> (Value, Value) {
        let (candidate, batch) = (&self.plan.candidate, self.plan.batch() as i64);
        let mut counts = Values::new();
        if candidate.memory.streams.iter().any(|stream| stream.stride == Some(0)) {
            counts.push(self.code().int(Type::I64, MOST_ITERATIONS));
        }
        let mut trips = Value::NONE;
        for exit in &candidate.exits {
            let code = &mut self.code();
            let passes = exit.emit_count(code);
            trips = code.binary_imm(Op::Add, passes, bottom.is_some_and(|bottom| bottom.edge == exit.edge).into());
            counts.push(self.enough(trips));
        }
        for index in &candidate.indices {
            let count = iterations_before_wrap(&mut self.code(), index);
            counts.push(self.enough(count));
        }
        let code = &mut self.code();
        let least = counts.into_iter().reduce(|least, count| {
            let is_less = code.icmp(IntCond::Ult, count, least);
            code.select(is_less, count, least)
        });
        (code.binary_imm(Op::And, least.expect("the loop has an exit"), -batch), trips)
    }

    /// Goes on only if a count fills the vector loop at least once.
    fn enough(&mut self, count: Value) -> Value {
        let batch = self.plan.batch() as i64;
        let is_enough = self.code().icmp_imm(IntCond::Uge, count, batch);
        self.go_on_if(is_enough);
        count
    }

    /// Gives the first address of each stream.
    fn check_overlap(&mut self, iterations: Value) -> Vec<Value> {
        let Plan { candidate, checks, .. } = self.plan;
        let code = &mut self.code();
        let starts = candidate.memory.streams.iter().map(|stream| {
            let start = stream.address.emit_start(code);
            code.value(start)
        });
        let starts: Vec<Value> = starts.collect();
        for check in checks {
            let is_apart = check.emit(&mut self.code(), &starts, iterations);
            self.go_on_if(is_apart);
        }
        starts
    }

    fn set_up(&mut self) {
        for &(param, input) in &self.plan.kernel.inputs {
            let value = match input {
                Input::Invariant(value) | Input::Counter { param: value, .. } | Input::Accumulator(value) => {
                    self.code().value(value)
                }
                Input::Stride { stream } => {
                    let (address, code) = (&self.plan.candidate.memory.streams[stream].address, &mut self.code());
                    let stride = address.emit_stride(code);
                    code.value(stride)
                }
                Input::Address { .. } => continue,
            };
            self.importer.bind(param, value);
        }
        self.place(&self.plan.code.setup);
    }

    /// Adds the vector loop, which is one block that counts the iterations done.
    fn repeat_steps(&mut self, starts: &[Value], iterations: Value) {
        let (Plan { kernel, code: vector, interleaving, .. }, entry) = (self.plan, self.way_in());
        let block = self.next_block();
        let zero = self.code().int(Type::I64, 0);
        let done = self.add_param(entry, zero);
        for carried in &vector.carried {
            let first = self.imported(carried.first);
            let param = self.add_param(entry, first);
            self.importer.bind(carried.param, param);
        }
        for step in 0..*interleaving {
            for &(param, input) in &kernel.inputs {
                if let Input::Address { stream, stride, .. } = input {
                    let (stride, code) = (self.imported(stride), &mut self.code());
                    let ahead = code.int(Type::I64, (step * vector.lanes.count()) as i64);
                    let address = [done, ahead].into_iter().fold(starts[stream], |address, iterations| {
                        let distance = code.binary(Op::Mul, iterations, stride);
                        code.binary(Op::PtrAdd, address, distance)
                    });
                    self.importer.bind(param, address);
                }
            }
            self.place(&vector.step);
            let nexts: Values = vector.carried.iter().map(|carried| self.imported(carried.next)).collect();
            vector.carried.iter().zip(nexts).for_each(|(carried, next)| self.importer.bind(carried.param, next));
        }
        let batch = self.plan.batch() as i64;
        let done = self.code().binary_imm(Op::Add, done, batch);
        let is_last = self.code().icmp(IntCond::Eq, done, iterations);
        let carried = vector.carried.iter().map(|carried| self.imported(carried.param));
        let args: Values = [done].into_iter().chain(carried).collect();
        self.next_block();
        self.cloner.repeat_until(block, is_last, &args);
        if let [exit] = &self.plan.candidate.exits[..] {
            let weights = weights_of(self.cloner, exit);
            weigh_batches(self.cloner, [1, 0].map(|index| EdgeRef { from: block, index }), weights, self.plan.batch());
            // Where a test for overlap fails, the original is as long as ever.
            if self.plan.checks.is_empty() {
                weigh_remainder(self.cloner, exit, self.plan.batch());
            }
        }
    }

    /// Makes an edge enter the original loop with the totals so far, and with its counters after so many iterations.
    fn resume_after(&mut self, edge: EdgeRef, iterations: Value) {
        for &counter in &self.plan.candidate.counters {
            let code = &mut self.code();
            let value =
                Linear::of_counter(counter, View::Low).emit_after(code, iterations, code.dfg().ty(counter.param));
            self.cloner.set_arg(edge, counter.index, value);
        }
        for &(index, total) in &self.plan.code.totals {
            let total = self.imported(total);
            self.cloner.set_arg(edge, index, total);
        }
    }

    /// A loop that tests at its bottom runs at least once, so it must be bypassed if nothing is left.
    ///
    /// The way round is a copy of its last iteration that stores nothing, which gives the code after the loop each value
    /// that it uses. `clean` leaves little of it.
    fn leave_if_done(&mut self, bottom: &CountedExit, iterations: Value, trips: Value) -> Result<(), Miss> {
        let (Plan { candidate, code: vector, .. }, body) = (self.plan, self.body);
        let last = self.code().binary_imm(Op::Sub, iterations, 1);
        let is_done = self.code().icmp(IntCond::Eq, iterations, trips);
        let [if_done, _] = self.cloner.fork(self.block, is_done, [Weight::default(); 2]);
        self.block = self.cloner.split_edges(&[if_done]);
        self.resume_after(self.way_in(), last);
        let copy =
            self.cloner.run(&Request { blocks: &body.blocks, incoming: &[self.way_in()], ..Request::default() })?;

        for &block in &body.blocks {
            if let Terminator::Branch { .. } = self.cloner.function().blocks[block].terminator {
                let exit = candidate.exits.iter().find(|exit| exit.edge.from == block);
                self.cloner.decide(copy.block(block), exit.map_or(0, CountedExit::staying));
            }
        }
        self.cloner.decide(copy.block(bottom.edge.from), bottom.leaving());
        for (original, inst) in copy.values() {
            if self.cloner.function().dfg[inst].op == Op::Store {
                self.cloner.remove(inst);
            }
            let passed = &self.cloner.function().edge(body.back_edges[0]).args;
            if let Some(&(_, total)) = vector.totals.iter().find(|&&(index, _)| passed[index] == original) {
                let total = self.imported(total);
                self.cloner.replace_uses(inst, total);
            }
        }
        Ok(())
    }
}

/// Blocks and values.
impl<'f> Rewriter<'_, 'f> {
    fn code(&mut self) -> Ahead<'_, 'f> {
        Ahead::new(self.cloner, self.body, self.block, self.loc)
    }

    /// The edge from the current block to the original loop.
    fn way_in(&self) -> EdgeRef {
        EdgeRef { from: self.block, index: 0 }
    }

    fn next_block(&mut self) -> Block {
        self.block = self.cloner.split_edges(&[self.way_in()]);
        self.block
    }

    /// Leaves everything to the original loop unless a condition holds.
    fn go_on_if(&mut self, cond: Value) {
        self.cloner.fork(self.block, cond, MOSTLY);
        self.next_block();
    }

    /// Adds a parameter to the current block, which only this edge leads to so far.
    fn add_param(&mut self, entry: EdgeRef, first: Value) -> Value {
        self.cloner.add_arg(entry, first);
        self.cloner.add_param(self.block, self.cloner.function().dfg.ty(first))
    }

    fn imported(&mut self, value: Value) -> Value {
        let code = &mut self.cloner.at_end(self.block, self.loc);
        self.importer.get(value, code.dfg_mut()).expect("a value is placed before it is used")
    }

    /// Adds instructions of the vector code to the current block.
    fn place(&mut self, insts: &[Value]) {
        for &value in insts {
            let loc = Some(self.plan.code.dfg[value].loc).filter(|&loc| loc != SourceLoc::NONE).unwrap_or(self.loc);
            let code = &mut self.cloner.at_end(self.block, loc);
            let inst = self.importer.inst(value, code.dfg_mut());
            self.importer.bind(value, code.emit(inst));
        }
    }
}
