use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering};

thread_local!(pub static LOCAL: Cell<u32> = const { Cell::new(1) });
pub static GLOBAL: AtomicU32 = AtomicU32::new(10);

#[inline(never)]
pub fn step() {
    LOCAL.set(LOCAL.get() + GLOBAL.fetch_add(1, Ordering::Relaxed));
}
