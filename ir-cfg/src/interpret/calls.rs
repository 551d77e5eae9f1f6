//! The main loop, calls and returns. Calls are kept on an explicit stack.

use super::arguments::{spill, va_list};
use super::{Code, Datum, Frame, Interpreter, Program, Site, Step, Stop, library};
use crate::{AbiParam, CallingConvention, Flags, Handler, Op, Passing, Signature, Symbol, Symbols, Type, Value};
use rustc_hash::FxHashMap;

const POISON: Datum = Datum { bits: 0, upper: 0, poison: true };

/// A call that is under way.
pub(super) struct Activation<'p, C: Code> {
    pub frame: Frame<'p>,
    /// The latest results of each call that has several.
    pub call_results: FxHashMap<Value, Vec<Datum>>,
    /// What `vastart` writes.
    pub va_list: Vec<u8>,
    /// The height of the stack with its slots but without what `alloca` takes.
    pub fixed_height: usize,
    /// The height of the stack without it.
    base_height: usize,
    code: &'p C,
    cursor: C::Cursor<'p>,
    /// The instruction that it started last.
    current: Option<Value>,
    /// Tells it from other calls at the same depth.
    serial: u64,
}

impl<C: Code> Activation<'_, C> {
    pub fn place(&self, symbols: &Symbols) -> Site {
        let loc = self.current.map(|value| self.frame.dfg[value].loc).unwrap_or_default();
        Site { function: symbols[self.frame.symbol].name().into(), loc }
    }

    /// The handler of the call instruction that is running.
    pub fn handler(&self) -> Option<&Handler> {
        self.frame.dfg.handler(self.current?).map(|handler| &**handler)
    }

    /// Ends that instruction with an exception.
    pub fn catch(&mut self, exception: Datum, selector: Datum) {
        let call = self.current.expect("a call is running");
        let returned = self.frame.dfg.signature(&self.frame.dfg[call]).returned().iter().map(|_| POISON);
        self.call_results.insert(call, returned.chain([exception, selector, 1.into()]).collect());
    }

    /// The results of a `must_tail` call of a host function that has just run. Any other callee replaces its caller.
    fn results_of_tail_call(&mut self) -> Option<Vec<Datum>> {
        let dfg = self.frame.dfg;
        let call = self.current.filter(|&call| dfg[call].flags.contains(Flags::MUST_TAIL))?;
        Some(match dfg.ty(call) {
            Type::Void => self.call_results.remove(&call).unwrap_or_default(),
            _ => vec![self.frame.get(call)],
        })
    }

    /// Ends the call instruction that is running.
    fn receive(&mut self, mut results: Vec<Datum>) -> Result<(), Stop> {
        let call = self.current.expect("a call is running");
        let signature = self.frame.dfg.signature(&self.frame.dfg[call]);
        let (expected, (passed, given)) = (&signature.results, signature.passed_counts());
        if results.len() >= given {
            // No collector runs here, so live values come back as they went.
            let live = self.frame.dfg.args(call)[1 + passed..].iter().map(|&value| self.frame.get(value));
            results.splice(given.., live.take(signature.returned().len() - given));
            results.extend(signature.handler().into_iter().flat_map(|_| [POISON, POISON, Datum::default()]));
        }
        let mut fitted = expected.iter().zip(&results).map(|(result, &datum)| fit(datum, result.ty));
        match expected.len() {
            count if count > results.len() => return Err(Stop::undefined("the callee gives too few results")),
            0 => {}
            1 => self.frame.set(call, fitted.next().unwrap_or_default()),
            _ => _ = self.call_results.insert(call, fitted.collect()),
        }
        Ok(())
    }
}

/// Where `longjmp` goes on.
pub(super) struct Checkpoint<'p, C: Code + 'p> {
    depth: usize,
    serial: u64,
    stack_height: usize,
    cursor: C::Cursor<'p>,
    call: Option<Value>,
    values: Vec<Datum>,
}

impl<'p, P: Program> Interpreter<'p, P> {
    pub(super) fn enter_from_host(&mut self, function: Symbol, args: &[Datum]) -> Result<(), Stop> {
        let symbol = self.world.memory.function_at(self.world.memory.address_of(function))?;
        let name = self.program.symbols()[symbol].name();
        let code = self.program.code(symbol).ok_or_else(|| Stop::Unsupported(format!("`{name}` is not defined")))?;
        let signature = code.signature();
        if args.len() != signature.params.len() {
            return Err(Stop::undefined(format!("`{name}` takes {} arguments", signature.params.len())));
        }
        let args: Vec<Datum> = args.iter().zip(&signature.params).map(|(&arg, param)| fit(arg, param.ty)).collect();
        self.enter(symbol, code, signature, &args, false)
    }

    pub(super) fn run_to_return(&mut self) -> Result<Vec<Datum>, Stop> {
        loop {
            self.fuel = self.fuel.checked_sub(1).ok_or(Stop::OutOfFuel)?;
            let top = self.stack.last_mut().expect("a function is running");
            let returned = match top.code.advance(&mut top.cursor, &mut top.frame)? {
                Step::Continue => None,
                Step::Return(values) => Some(values.iter().map(|&value| top.frame.get(value)).collect()),
                Step::Execute(value) => self.start_instruction(value)?,
            };
            let Some(results) = returned else { continue };
            self.unwind_to(self.stack.len() - 1);
            match self.stack.last_mut() {
                Some(caller) => caller.receive(results)?,
                None => return Ok(results),
            }
        }
    }

    /// Gives the results of the running function if the instruction ends it.
    fn start_instruction(&mut self, value: Value) -> Result<Option<Vec<Datum>>, Stop> {
        let top = self.stack.last_mut().expect("a function is running");
        top.current = Some(value);
        let inst = &top.frame.dfg[value];
        match inst.op {
            Op::Call => return self.start_call(value).map(|()| self.top().results_of_tail_call()),
            Op::Resume => {
                let exception = top.frame.get(inst.args[0]).defined("an exception")?;
                self.unwind(exception, self.stack.len() - 1)?;
            }
            _ => {
                let result = top.execute(inst, &mut self.world.memory)?;
                top.frame.set(value, result);
            }
        }
        Ok(None)
    }

    /// Ends every call but the outermost `depth`.
    pub(super) fn unwind_to(&mut self, depth: usize) {
        if let Some(oldest) = self.stack.drain(depth..).next() {
            self.world.memory.shrink_stack(oldest.base_height);
        }
    }

    fn top(&mut self) -> &mut Activation<'p, P::Code> {
        self.stack.last_mut().expect("a function is running")
    }

    fn start_call(&mut self, call: Value) -> Result<(), Stop> {
        let frame = &self.top().frame;
        let dfg = frame.dfg;
        let (signature, operands) = (dfg.signature(&dfg[call]), dfg.args(call));
        let (callee, passed) = (frame.get(operands[0]), &operands[1..][..signature.passed_counts().0]);
        let args: Vec<Datum> = passed.iter().map(|&arg| frame.get(arg)).collect();
        if dfg[operands[0]].op == Op::RuntimeAddr {
            return self.call_host(dfg[operands[0]].routine().name(), &args);
        }
        let symbol = self.world.memory.function_at(callee.defined("a callee")? as u64)?;
        match self.program.code(symbol) {
            Some(code) => self.enter(symbol, code, signature, &args, dfg[call].flags.contains(Flags::MUST_TAIL)),
            None => self.call_host(self.program.symbols()[symbol].name(), &args),
        }
    }

    fn enter(
        &mut self,
        symbol: Symbol,
        code: &'p P::Code,
        call: &Signature,
        args: &[Datum],
        replaces_caller: bool,
    ) -> Result<(), Stop> {
        let own = code.signature();
        if !can_call(call, own) {
            let name = self.program.symbols()[symbol].name();
            return Err(Stop::undefined(format!("`{name}` is called with a signature that is not its own")));
        }
        // Copies of arguments are made from the caller's objects, so those outlast it if there are any.
        let copies = own.variadic || own.params.iter().any(|param| matches!(param.passing, Passing::ByValue { .. }));
        let replaced = self.stack.pop_if(|_| replaces_caller);
        let memory = &mut self.world.memory;
        let base_height = replaced.as_ref().map_or(memory.stack_height(), |caller| caller.base_height);
        if !copies {
            memory.shrink_stack(base_height);
        }
        if self.stack.len() >= self.max_depth {
            return Err(Stop::TooDeep);
        }

        let mut frame = Frame::new(symbol, code.dfg(), memory)?;
        for ((&value, &param), &arg) in code.params().iter().zip(&own.params).zip(args) {
            let is_copied = matches!(param.passing, Passing::ByValue { .. });
            frame.set(value, if is_copied { u128::from(spill(&[(param, arg)], memory)?).into() } else { arg });
        }
        let va_list = match replaced {
            _ if !own.variadic => Vec::new(),
            _ if own.convention == CallingConvention::Windows => {
                return Err(Stop::Unsupported("variable arguments in the Windows convention".to_owned()));
            }
            Some(caller) if call.forwards_from(caller.code.signature()) => caller.va_list,
            _ => va_list(&call.params[..args.len()], args, own.params.len(), memory)?,
        };
        self.calls_made += 1;
        self.stack.push(Activation {
            frame,
            call_results: FxHashMap::default(),
            va_list,
            fixed_height: memory.stack_height(),
            base_height,
            code,
            cursor: code.start(),
            current: None,
            serial: self.calls_made,
        });
        Ok(())
    }

    fn call_host(&mut self, name: &str, args: &[Datum]) -> Result<(), Stop> {
        let args = args.iter().map(|arg| arg.defined("an argument of a host function"));
        let args = args.collect::<Result<Vec<u128>, Stop>>()?;
        let results = match (self.hosts.get_mut(name), name, &args[..]) {
            (Some(host), ..) => host(&mut self.world, &args)?,
            (None, "setjmp" | "_setjmp", &[buffer]) => vec![self.set_jump(buffer as u64)],
            (None, "longjmp" | "_longjmp", &[buffer, code]) => vec![self.long_jump(buffer as u64, code)?],
            (None, "_Unwind_RaiseException" | "_Unwind_ForcedUnwind" | "_Unwind_Resume", &[exception, ..]) => {
                return self.unwind(exception, self.stack.len());
            }
            (None, ..) => vec![library::call(name, &args, &mut self.world)?.into()],
        };
        self.top().receive(results.into_iter().map(Datum::from).collect())
    }

    fn set_jump(&mut self, buffer: u64) -> u128 {
        let (depth, stack_height, top) = (self.stack.len(), self.world.memory.stack_height(), self.top());
        let (serial, cursor, call) = (top.serial, top.cursor.clone(), top.current);
        let values = top.frame.values.clone();
        self.checkpoints.insert(buffer, Checkpoint { depth, serial, stack_height, cursor, call, values });
        0
    }

    fn long_jump(&mut self, buffer: u64, code: u128) -> Result<u128, Stop> {
        let is_live =
            |saved: &&Checkpoint<_>| self.stack.get(saved.depth - 1).is_some_and(|it| it.serial == saved.serial);
        let saved = self.checkpoints.get(&buffer).filter(is_live);
        let saved = saved.ok_or_else(|| Stop::undefined("`longjmp` has no `setjmp` in a running function"))?;
        self.stack.truncate(saved.depth);
        self.world.memory.shrink_stack(saved.stack_height);
        let top = &mut self.stack[saved.depth - 1];
        (top.cursor, top.current) = (saved.cursor.clone(), saved.call);
        top.frame.values.clone_from(&saved.values);
        Ok(code.max(1))
    }
}

fn fit(datum: Datum, ty: Type) -> Datum {
    Datum { bits: datum.bits & ty.mask(), ..datum }
}

/// Whether a call passes what the callee takes. It may ignore the results.
fn can_call(call: &Signature, callee: &Signature) -> bool {
    let agree = |a: &[AbiParam], b: &[AbiParam]| a.iter().map(|it| it.ty).eq(b.iter().map(|it| it.ty));
    let (params, results) = call.passed_counts();
    let fixed = if callee.variadic { callee.params.len().min(params) } else { params };
    agree(&call.params[..fixed], &callee.params) && (results == 0 || agree(&call.results[..results], &callee.results))
}
