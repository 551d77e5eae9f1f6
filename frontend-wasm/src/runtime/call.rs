//! Calls of a store's functions, from the host or from a guest that has left its sandbox to make one.
//!
//! All guests of a store share one stack. A guest that is entered while another waits for the host goes on below it.

use super::sandbox::{Activation, Ending, Stack, Timer};
use super::store::{FunctionData, InstanceData};
use super::{Instance, Store};
use crate::{Error, Result};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

const STACK_ALIGNMENT: usize = 16;

impl Store {
    /// Calls a function with the arguments in `cells`, which have its types, and leaves its results there.
    pub(super) fn call(&mut self, function: u32, cells: &mut [u128]) -> Result<()> {
        assert!(cells.len() >= self.function_type(function).cells());
        match &self.functions[function as usize] {
            FunctionData::Host { instance, function } => {
                let function = function.clone();
                (function.code)(&mut Instance { index: *instance, store: self }, cells)
            }
            &FunctionData::Guest { instance, index } => {
                let is_outermost = self.stack_end.is_none();
                let _timer = self.limits.time.filter(|_| is_outermost).map(Timer::start).transpose()?;
                self.call_guest(instance, index, cells)
            }
        }
    }

    fn call_guest(&mut self, instance: u32, index: u32, cells: &mut [u128]) -> Result<()> {
        let whole_stack = match &mut self.stack {
            Some(stack) => stack.range(),
            none => none.insert(Stack::new(self.limits.stack)?).range(),
        };
        let outer_end = self.stack_end;
        let stack = whole_stack.start..outer_end.unwrap_or(whole_stack.end);
        let InstanceData { ref module, segment, context, .. } = self.instances[instance as usize];
        let (module, segment) = (module.0.clone(), segment as usize);
        let memory = self.segments[segment].reach();
        let outer_header = *self.segments[segment].header();

        let store = &raw mut *self;
        let server = |stack_pointer: usize, service, args| {
            // SAFETY: while the guest runs, this function uses the store only through this pointer. A `Caller` gives
            // no way to move or replace the store.
            let store = unsafe { &mut *store };
            store.stack_end = Some(stack_pointer & !(STACK_ALIGNMENT - 1));
            // SAFETY: the request comes from the instance's code.
            unsafe { store.serve(instance, service, args) }
        };
        let activation = Activation::new(module.code.range(), memory, stack.clone(), &server);
        let entry = module.entries[module.outline.functions[index as usize] as usize];
        // SAFETY: the entry is for the function's type, and the part of the stack is below any guest that waits.
        let outcome = catch_unwind(AssertUnwindSafe(|| unsafe {
            let header = (&mut (*store).segments)[segment].header_mut();
            (header.context, header.activation) = (context, &raw const activation as usize);
            activation.run(entry, module.functions[index as usize], cells.as_mut_ptr())
        }));

        // However the guest ended, one that waits further out needs these back.
        self.stack_end = outer_end;
        let header = self.segments[segment].header_mut();
        (header.context, header.activation) = (outer_header.context, outer_header.activation);
        outcome.unwrap_or_else(|panic| resume_unwind(panic)).map_err(|Ending { mut error, place }| {
            if let (Error::Trap { backtrace, .. }, Some(place)) = (&mut error, place) {
                // SAFETY: the range is part of the store's stack.
                backtrace.extend(unsafe { module.backtrace(place, stack) });
            }
            error
        })
    }
}
