//! Turns a guest's faults and the ticks of its timer into traps. Any other signal goes to the handler that was there.

use super::activation::{Activation, Place, leave};
use super::timer::{TICK, is_tick};
use super::{Mapping, Stack};
use crate::Trap;
use libc::{SA_ONSTACK, SA_SIGINFO, SIG_DFL, SIG_IGN, SIGILL, SIGSEGV, c_int, c_void, sigaction, siginfo_t};
use std::cell::OnceCell;
use std::io;
use std::mem::{transmute, zeroed};
use std::ptr::{null, null_mut};
use std::sync::{Once, OnceLock};

const SIGNAL_STACK: usize = 16 * Mapping::PAGE;

static HANDLERS: [Handler; 3] = [Handler::new(SIGSEGV), Handler::new(SIGILL), Handler::new(TICK)];

struct Handler {
    signal: c_int,
    previous: OnceLock<sigaction>,
    installed: Once,
}

impl Handler {
    const fn new(signal: c_int) -> Handler {
        Handler { signal, previous: OnceLock::new(), installed: Once::new() }
    }

    fn of(signal: c_int) -> &'static Handler {
        HANDLERS.iter().find(|handler| handler.signal == signal).expect("only these are handled")
    }

    fn install(&self) {
        // SAFETY: zeros are a valid action, and `handle` passes on what is not its own.
        self.installed.call_once(|| unsafe {
            let mut action: sigaction = zeroed();
            sigaction(self.signal, null(), &mut action);
            self.previous.get_or_init(|| action);
            (action.sa_sigaction, action.sa_flags) = (handle as *const () as usize, SA_SIGINFO | SA_ONSTACK);
            libc::sigaddset(&mut action.sa_mask, TICK);
            sigaction(self.signal, &action, null_mut());
        });
    }

    /// Does what would have been done without us.
    unsafe fn pass_on(&self, info: *mut siginfo_t, context: *mut c_void) {
        let previous = self.previous.get().expect("it is set before the handler is");
        // SAFETY: the flags say which type the previous handler has.
        unsafe {
            let is_sent = (*info).si_code <= 0;
            match previous.sa_sigaction {
                SIG_DFL | SIG_IGN if self.signal == TICK => {}
                SIG_IGN if is_sent => {}
                // A fault comes again when its instruction does.
                SIG_DFL | SIG_IGN => {
                    libc::signal(self.signal, SIG_DFL);
                    if is_sent {
                        libc::raise(self.signal);
                    }
                }
                address => {
                    if previous.sa_flags & libc::SA_RESETHAND != 0 {
                        libc::signal(self.signal, SIG_DFL);
                    }
                    // A handler without `SA_SIGINFO` ignores the other arguments.
                    type Action = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);
                    transmute::<usize, Action>(address)(self.signal, info, context)
                }
            }
        }
    }
}

extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes these for `SA_SIGINFO`.
    unsafe {
        let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs;
        let is_tick = is_tick(&*info);
        let [at, stack_pointer, frame_pointer, r11] = [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP, libc::REG_R11]
            .map(|register| registers[register as usize] as usize);
        let stops = Activation::with_current(|activation| {
            let instruction = activation.code.contains(&at).then_some(at);
            let place = Place { instruction, stack_pointer, frame_pointer, r11 };
            let trap = match is_tick {
                true => instruction.map(|_| Trap::OutOfTime),
                false => trap_of(activation, &*info, place),
            };
            trap.map(|trap| activation.fault.set(Some((trap, place)))).is_some()
        });
        if stops == Some(true) {
            // The thread goes on there when the handler returns.
            registers[libc::REG_RIP as usize] = leave as *const () as i64;
        } else if !is_tick {
            Handler::of(signal).pass_on(info, context);
        }
    }
}

/// The trap that a signal stands for, if the guest caused it in one of the ways that its code is meant to.
fn trap_of(activation: &Activation<'_>, info: &siginfo_t, place: Place) -> Option<Trap> {
    /// `ud1 eax, [rax + code]`
    const TRAP: [u8; 3] = [0x0f, 0xb9, 0x40];
    if info.si_code <= 0 {
        return None;
    }
    // SAFETY: the field is only an address, whatever the signal.
    let (address, guard) = (unsafe { info.si_addr() } as usize, activation.stack_guard());
    match (info.si_signo, place.instruction) {
        // The code may also be in `memmove` or `memset`.
        (SIGSEGV, _) if guard.contains(&address) => {
            (guard.start..activation.stack.end).contains(&place.stack_pointer).then_some(Trap::StackExhausted)
        }
        (SIGSEGV, Some(_)) => activation.memory.contains(&address).then_some(Trap::MemoryOutOfBounds),
        (SIGILL, Some(at)) if at + 4 <= activation.code.end => {
            // SAFETY: the bytes are in the code, which can be read.
            let [start @ .., code] = unsafe { *(at as *const [u8; 4]) };
            Trap::from_code(code).filter(|_| start == TRAP)
        }
        _ => None,
    }
}

/// Installs the handler for the ticks of timers.
pub(super) fn handle_ticks() {
    Handler::of(TICK).install();
}

/// Installs the handlers for faults, and makes sure that they have a stack when the guest's is full.
pub fn prepare_thread() -> io::Result<()> {
    thread_local! {
        static SIGNAL_STACK_OF_THREAD: OnceCell<Option<SignalStack>> = const { OnceCell::new() };
    }
    let prepare = |stack: &OnceCell<_>| {
        if stack.get().is_none() {
            [SIGSEGV, SIGILL].into_iter().for_each(|signal| Handler::of(signal).install());
            _ = stack.set(SignalStack::unless_present()?);
        }
        Ok(())
    };
    SIGNAL_STACK_OF_THREAD.try_with(prepare).unwrap_or_else(|ending| Err(io::Error::other(ending)))
}

struct SignalStack {
    _stack: Stack,
}

impl SignalStack {
    fn unless_present() -> io::Result<Option<SignalStack>> {
        // SAFETY: zeros are a valid description, and `drop` takes the new stack back before it is unmapped.
        unsafe {
            let mut present: libc::stack_t = zeroed();
            check(libc::sigaltstack(null(), &mut present))?;
            if present.ss_flags & libc::SS_DISABLE == 0 {
                return Ok(None);
            }
            let stack = Stack::new(SIGNAL_STACK)?;
            let new = libc::stack_t { ss_sp: stack.range().start as *mut _, ss_flags: 0, ss_size: SIGNAL_STACK };
            check(libc::sigaltstack(&new, null_mut()))?;
            Ok(Some(SignalStack { _stack: stack }))
        }
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        let none = libc::stack_t { ss_sp: null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
        // SAFETY: the thread is ending, and is not in a handler.
        unsafe { libc::sigaltstack(&none, null_mut()) };
    }
}

/// The result of a system call that gives zero unless it fails.
pub(super) fn check(status: c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
