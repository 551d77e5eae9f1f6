//! Finds the live values of the compiled frames on the running thread's stack.

use crate::output::{LivePlace, LiveSite};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ffi::{c_int, c_void};
use std::sync::{Arc, PoisonError, RwLock};

/// Every loaded call that has live values, by the address that it returns to.
static SITES: RwLock<FxHashMap<usize, Arc<LiveSite>>> = RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int, state: *mut c_void) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

/// A frame that waits in a call with live values.
#[derive(Clone, Debug)]
pub struct LiveFrame {
    /// The address that the call returns to.
    pub return_address: usize,
    /// The stack pointer at the call.
    pub stack_pointer: usize,
    /// The values.
    pub site: Arc<LiveSite>,
}

impl LiveFrame {
    /// The frame that will go on at `return_address`, if it has live values. This is for hosts that walk the stack in
    /// their own way; others use [`live_frames`].
    pub fn at(return_address: usize, stack_pointer: usize) -> Option<LiveFrame> {
        let site = SITES.read().unwrap_or_else(PoisonError::into_inner).get(&return_address)?.clone();
        Some(LiveFrame { return_address, stack_pointer, site })
    }

    /// Where the value with this index is, unless it is a constant. The host may read and write it there until the call
    /// returns.
    pub fn address_of(&self, index: usize) -> Option<*mut u8> {
        match self.site.values.get(index)?.place {
            LivePlace::Stack(offset) => Some((self.stack_pointer + offset as usize) as *mut u8),
            LivePlace::Constant(_) => None,
        }
    }
}

/// The frames of this thread that wait in a call with live values, the innermost first. The walk follows unwind tables,
/// so it passes through the host's own frames.
pub fn live_frames() -> Vec<LiveFrame> {
    extern "C" fn visit(context: *mut c_void, frames: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes its context, and the vector below. The frame address that it holds for a frame is
        // that of the callee, which is this frame's stack pointer.
        unsafe {
            let frame = LiveFrame::at(_Unwind_GetIP(context), _Unwind_GetCFA(context));
            (*frames.cast::<Vec<LiveFrame>>()).extend(frame);
        }
        0
    }
    let mut frames = Vec::<LiveFrame>::new();
    // SAFETY: `visit` expects this vector.
    unsafe { _Unwind_Backtrace(visit, (&raw mut frames).cast()) };
    frames
}

/// Gives the addresses, for [`unregister`].
pub(super) fn register(sites: Vec<(usize, Arc<LiveSite>)>) -> Vec<usize> {
    let addresses = sites.iter().map(|&(address, _)| address).collect();
    if !sites.is_empty() {
        SITES.write().unwrap_or_else(PoisonError::into_inner).extend(sites);
    }
    addresses
}

pub(super) fn unregister(addresses: &[usize]) {
    if !addresses.is_empty() {
        let mut sites = SITES.write().unwrap_or_else(PoisonError::into_inner);
        addresses.iter().for_each(|address| _ = sites.remove(address));
    }
}
