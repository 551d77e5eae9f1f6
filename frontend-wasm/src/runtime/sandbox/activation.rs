//! The way into a guest and out of it.
//!
//! [`enter`] moves to the guest's stack. [`serve`] moves back to the host's for the length of one service. Every call
//! ends in [`leave`], whether the guest returns, a service refuses, or the signal handler sends it there.

use super::{Mapping, is_out_of_time, signals};
use crate::contract::{Service, header};
use crate::{Error, Result, Trap};
use std::any::Any;
use std::arch::{asm, naked_asm};
use std::cell::Cell;
use std::io;
use std::mem::offset_of;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null;
use std::sync::LazyLock;

/// Compiled code touches each page of a large frame, so it cannot step over this.
const STACK_GUARD: usize = 16 * Mapping::PAGE;
/// A guest that recurses through the host is out of stack when the host has only this much left.
const HOST_STACK_RESERVE: usize = 128 << 10;

thread_local! {
    static CURRENT: Cell<*const Activation<'static>> = const { Cell::new(null()) };
}

/// A stack for guests.
pub struct Stack(Mapping);

impl Stack {
    pub fn new(size: usize) -> io::Result<Stack> {
        let mapping = Mapping::reserve(size.max(Mapping::PAGE).saturating_add(STACK_GUARD))?;
        mapping.open(mapping.range().start + STACK_GUARD..mapping.range().end)?;
        Ok(Stack(mapping))
    }

    /// Its addresses, without the guard.
    pub fn range(&self) -> Range<usize> {
        self.0.range().start + STACK_GUARD..self.0.range().end
    }
}

/// What a guest asks of the host: the guest's stack pointer, the service and its arguments.
type Server<'a> = &'a dyn Fn(usize, Service, [usize; 5]) -> Result<u32>;

/// One call from the host into a guest.
pub struct Activation<'a> {
    host_stack_pointer: Cell<usize>,
    guest_stack_pointer: Cell<usize>,
    guest_frame_pointer: Cell<usize>,
    pub(super) code: Range<usize>,
    pub(super) memory: Range<usize>,
    /// What this call may use of the guests' stack.
    pub(super) stack: Range<usize>,
    /// The signal handler sets it.
    pub(super) fault: Cell<Option<(Trap, Place)>>,
    server: Server<'a>,
    refusal: Cell<Option<Refusal>>,
}

/// Why the host does not return to a guest that has asked for a service.
enum Refusal {
    Error(Error),
    /// It cannot unwind through the guest's frames, so it is caught, and goes on where the guest was entered.
    Panic(Box<dyn Any + Send>),
}

/// Where a guest was stopped.
#[derive(Clone, Copy)]
pub struct Place {
    /// The instruction, unless the guest is in a call whose return address is on top of the stack.
    pub instruction: Option<usize>,
    pub stack_pointer: usize,
    pub frame_pointer: usize,
    /// The register that a prologue counts from while it touches the pages of a large frame.
    pub r11: usize,
}

/// Why a guest did not return, and where it was.
pub struct Ending {
    pub error: Error,
    pub place: Option<Place>,
}

impl<'a> Activation<'a> {
    /// `memory` is the segment from its start on.
    pub fn new(code: Range<usize>, memory: Range<usize>, stack: Range<usize>, server: Server<'a>) -> Activation<'a> {
        Activation {
            host_stack_pointer: Cell::new(0),
            guest_stack_pointer: Cell::new(0),
            guest_frame_pointer: Cell::new(0),
            code,
            memory,
            stack,
            fault: Cell::new(None),
            server,
            refusal: Cell::new(None),
        }
    }

    /// Calls `entry(function, cells)` in the sandbox. A panic of the server goes on from here.
    ///
    /// # Safety
    ///
    /// Both addresses are in `code`, which is translated code, and are for one type. The cells suit that type. The
    /// segment's header names this activation and the function's context, and nothing else uses the stack.
    pub unsafe fn run(&self, entry: usize, function: usize, cells: *mut u128) -> Result<(), Ending> {
        if stacker::remaining_stack().is_some_and(|left| left < HOST_STACK_RESERVE) {
            return Err(Ending { error: Trap::StackExhausted.into(), place: None });
        }
        signals::prepare_thread().map_err(|error| Ending { error: error.into(), place: None })?;
        let outer = CURRENT.replace(std::ptr::from_ref(self).cast());
        // SAFETY: the caller vouches for the code, which comes back here however it ends.
        unsafe {
            let outer_segment = swap_segment(self.memory.start);
            enter(function, cells, entry, self.host_stack_pointer.as_ptr(), self.stack.end);
            swap_segment(outer_segment);
        }
        CURRENT.set(outer);

        let (stack_pointer, frame_pointer) = (self.guest_stack_pointer.get(), self.guest_frame_pointer.get());
        let in_call = Place { instruction: None, stack_pointer, frame_pointer, r11: 0 };
        match (self.fault.get(), self.refusal.take()) {
            (Some((trap, place)), _) => Err(Ending { error: trap.into(), place: Some(place) }),
            (None, Some(Refusal::Error(error))) => Err(Ending { error, place: Some(in_call) }),
            (None, Some(Refusal::Panic(panic))) => resume_unwind(panic),
            (None, None) => Ok(()),
        }
    }

    /// The guard below the stack.
    pub(super) fn stack_guard(&self) -> Range<usize> {
        self.stack.start - STACK_GUARD..self.stack.start
    }

    /// Looks at the innermost call on this thread, if there is one.
    pub(super) fn with_current<T>(look: impl FnOnce(&Activation<'_>) -> T) -> Option<T> {
        // SAFETY: `run` takes the pointer back before the activation can go.
        unsafe { CURRENT.get().as_ref() }.map(look)
    }
}

/// Saves the host's registers and its stack pointer, and calls `entry(function, cells)` on the other stack.
#[unsafe(naked)]
unsafe extern "sysv64" fn enter(function: usize, cells: *mut u128, entry: usize, saved: *mut usize, stack: usize) {
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        // The seventh word aligns the stack for `serve`.
        "push rax",
        "mov [rcx], rsp",
        "mov rsp, r8",
        "call rdx",
        "jmp {leave}",
        leave = sym leave,
    )
}

/// Returns from `enter`, whatever the guest's registers hold.
#[unsafe(naked)]
pub(super) unsafe extern "sysv64" fn leave() {
    naked_asm!(
        "mov rax, qword ptr gs:[{activation}]",
        "mov rsp, [rax + {host}]",
        "pop rax",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret",
        activation = const header!(activation),
        host = const offset_of!(Activation<'static>, host_stack_pointer),
    )
}

/// What the guest calls for a service. It runs `dispatch` on the host's stack, with the arguments as an array.
#[unsafe(naked)]
pub(super) unsafe extern "sysv64" fn serve() {
    naked_asm!(
        "mov rax, qword ptr gs:[{activation}]",
        "mov [rax + {guest}], rsp",
        "mov [rax + {frame}], rbp",
        "mov rsp, [rax + {host}]",
        "push r9; push r8; push rcx; push rdx; push rsi; push rdi",
        "mov rdi, rax",
        "mov rsi, rsp",
        "call {dispatch}",
        "test rax, rax",
        "js {leave}",
        "mov rcx, qword ptr gs:[{activation}]",
        "mov rsp, [rcx + {guest}]",
        "ret",
        activation = const header!(activation),
        frame = const offset_of!(Activation<'static>, guest_frame_pointer),
        guest = const offset_of!(Activation<'static>, guest_stack_pointer),
        host = const offset_of!(Activation<'static>, host_stack_pointer),
        dispatch = sym dispatch,
        leave = sym leave,
    )
}

/// Gives the service's result, or -1 if the guest is to stop.
extern "sysv64" fn dispatch(activation: &Activation<'_>, &[service, ref args @ ..]: &[usize; 6]) -> i64 {
    let (service, stack_pointer) = (Service::ALL[service as u32 as usize], activation.guest_stack_pointer.get());
    let refusal = match catch_unwind(AssertUnwindSafe(|| (activation.server)(stack_pointer, service, *args))) {
        Ok(Ok(_)) if is_out_of_time() => Refusal::Error(Trap::OutOfTime.into()),
        Ok(Ok(result)) => return result.into(),
        Ok(Err(error)) => Refusal::Error(error),
        Err(panic) => Refusal::Panic(panic),
    };
    activation.refusal.set(Some(refusal));
    -1
}

/// Sets the base of `gs`, and gives the old one.
///
/// # Safety
///
/// No code that relies on the old one may run until it is back.
unsafe fn swap_segment(base: usize) -> usize {
    const HWCAP2_FSGSBASE: u64 = 2;
    const ARCH_SET_GS: usize = 0x1001;
    const ARCH_GET_GS: usize = 0x1004;
    // SAFETY: it only reads what the kernel has passed.
    static HAS_INSTRUCTIONS: LazyLock<bool> =
        LazyLock::new(|| unsafe { libc::getauxval(libc::AT_HWCAP2) } & HWCAP2_FSGSBASE != 0);
    let mut old = 0usize;
    // SAFETY: the C library keeps its thread's data in `fs`, and leaves `gs` to the program.
    unsafe {
        if *HAS_INSTRUCTIONS {
            asm!("rdgsbase {old}", "wrgsbase {base}", old = out(reg) old, base = in(reg) base, options(nostack));
        } else {
            let got = libc::syscall(libc::SYS_arch_prctl, ARCH_GET_GS, &raw mut old);
            let set = libc::syscall(libc::SYS_arch_prctl, ARCH_SET_GS, base);
            assert!(got == 0 && set == 0, "the system does not let `gs` be set");
        }
    }
    old
}
