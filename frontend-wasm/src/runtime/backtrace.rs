//! Walks the stack that a stopped guest has left, by the [`FrameRule`]s in its object.

use super::module::Loaded;
use super::sandbox::Place;
use crate::contract::Role;
use crate::object::{FrameRule, Routine};
use std::ops::Range;

const WORD: usize = size_of::<usize>();

impl Loaded {
    /// The names of the functions that were running, from a stack that nothing has touched since.
    ///
    /// # Safety
    ///
    /// All of `stack` can be read.
    pub unsafe fn backtrace(&self, place: Place, stack: Range<usize>) -> impl Iterator<Item = String> {
        let read = move |slot: usize| {
            // SAFETY: the word is aligned, and in the stack.
            (stack.contains(&slot) && slot.is_multiple_of(WORD)).then(|| unsafe { *(slot as *const usize) })
        };
        let frames = std::iter::successors(self.unwind(place, &read), move |&(_, caller)| self.unwind(caller, &read));
        frames.filter_map(|(routine, _)| match routine.role? {
            Role::Function(index) => Some(self.outline.function_name(index)),
            Role::Entry(_) | Role::Exit(_) => None,
        })
    }

    /// The routine that runs at a place, and the place of its caller. `None` outside the module's code.
    fn unwind(&self, place: Place, read: impl Fn(usize) -> Option<usize>) -> Option<(&Routine, Place)> {
        let Place { instruction, stack_pointer, frame_pointer, r11 } = place;
        let (address, stack_pointer) = match instruction {
            Some(address) => (address, stack_pointer),
            // A call ends just before its return address.
            None => (read(stack_pointer)?.checked_sub(1)?, stack_pointer + WORD),
        };
        let in_code = address.checked_sub(self.code.range().start)?;
        let routine = self.routines.get(self.routines.partition_point(|routine| routine.range.end <= in_code))?;
        let in_routine = in_code.checked_sub(routine.range.start)?;
        let rule = routine.frames.iter().rfind(|rule| rule.start as usize <= in_routine)?;
        let (base, frame_pointer) = match rule.register {
            FrameRule::RSP => (stack_pointer, frame_pointer),
            FrameRule::RBP => (frame_pointer, read(frame_pointer)?),
            _ => (r11, frame_pointer),
        };
        let return_slot = base.wrapping_add(rule.distance as usize).wrapping_sub(WORD);
        Some((routine, Place { instruction: None, stack_pointer: return_slot, frame_pointer, r11 }))
    }
}
