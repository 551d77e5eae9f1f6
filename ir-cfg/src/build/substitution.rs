//! Pending replacements of values.

use crate::{Dfg, Value};
use cranelift_entity::EntityRef;

/// Records that uses of one value are to become uses of another. It stands in for use lists.
#[derive(Clone, Debug, Default)]
pub struct Substitution {
    replacements: Vec<Value>,
}

impl Substitution {
    /// Forgets everything, and keeps the memory.
    pub fn clear(&mut self) {
        self.replacements.clear();
    }

    /// Whether nothing has been replaced.
    pub fn is_empty(&self) -> bool {
        self.replacements.is_empty()
    }

    /// Replaces `old` by `new`, which may be replaced later itself, but never by `old`.
    #[inline]
    pub fn replace(&mut self, old: Value, new: Value) {
        debug_assert_ne!(old, self.resolve(new));
        if old.index() >= self.replacements.len() {
            self.replacements.resize((old.index() + 1).next_power_of_two().max(128), Value::NONE);
        }
        self.replacements[old.index()] = new;
    }

    /// Whether `value` has been replaced.
    #[inline]
    pub fn is_replaced(&self, value: Value) -> bool {
        self.next(value).is_some()
    }

    /// What finally stands for `value`.
    #[inline]
    pub fn resolve(&mut self, value: Value) -> Value {
        let Some(mut end) = self.next(value) else { return value };
        while let Some(next) = self.next(end) {
            end = next;
        }
        // Shortening the chain keeps long runs of replacements linear.
        let mut link = value;
        while link != end {
            link = std::mem::replace(&mut self.replacements[link.index()], end);
        }
        end
    }

    /// Brings the operands of an instruction up to date.
    #[inline]
    pub fn apply(&mut self, dfg: &mut Dfg, inst: Value) {
        dfg.args_mut(inst).iter_mut().for_each(|arg| *arg = self.resolve(*arg));
    }

    #[inline]
    fn next(&self, value: Value) -> Option<Value> {
        self.replacements.get(value.index()).copied().filter(|&next| next != Value::NONE)
    }
}
