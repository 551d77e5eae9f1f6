//! Panics unwind through inlined and outlined frames, and run each destructor once and in order.

#![allow(unconditional_recursion, unreachable_code)]

use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind, panic_any, resume_unwind};
use std::sync::Mutex;

struct Loud(u32);

impl Drop for Loud {
    fn drop(&mut self) {
        print!("{}{} ", self.0, if std::thread::panicking() { "!" } else { "" });
        assert!(self.0 != 13, "a destructor fails");
    }
}

/// Which destructors are due depends on where it fails.
fn stages(failing: u32) -> u32 {
    let check = |stage| assert!(stage != black_box(failing), "stage {stage}");
    let mut first = Loud(1);
    check(0);
    let second = Box::new(Loud(2));
    first.0 += 10;
    check(1);
    if failing % 2 == 0 {
        drop(second);
    }
    let list: Vec<_> = (2..5).inspect(|&stage| check(stage)).map(|stage| Loud(20 + stage)).collect();
    check(5);
    first.0 + list.len() as u32
}

fn recurse(depth: u32) -> u32 {
    let own = Loud(depth);
    100 / depth + recurse(depth - 1) + own.0
}

extern "C-unwind" fn foreign(index: usize) -> u8 {
    let _own = Loud(7);
    [1, 2][index]
}

fn attempt<T: std::fmt::Debug>(work: impl FnOnce() -> T) {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(value) => println!("gave {value:?}"),
        Err(cause) => {
            println!("{:?}", (cause.downcast_ref::<String>(), cause.downcast_ref::<&str>(), cause.is::<u8>()))
        }
    }
}

fn main() {
    std::panic::set_hook(Box::new(|info| print!("line {}: ", info.location().unwrap().line())));
    (0..7).for_each(|failing| attempt(|| stages(failing)));
    attempt(|| recurse(black_box(4)));
    attempt(|| black_box(foreign as extern "C-unwind" fn(usize) -> u8)(2));
    attempt(|| drop((Loud(12), vec![Loud(13), Loud(14)], Loud(15))));
    attempt(|| {
        let _outer = Loud(3);
        resume_unwind(catch_unwind(|| (Loud(4), panic_any(5u8))).err().unwrap())
    });

    // What the closure changed before it failed must be in memory, and what lives across it must be intact.
    let (mut sum, scale, mut numbers) = (0.0, black_box(1.5), Vec::from_iter((0..40).map(|n| n * 7 % 40)));
    attempt(|| (0..).for_each(|index| sum += scale * f64::from(numbers[index])));
    attempt(|| numbers.sort_by(|a, b| if a + b == 61 { panic!("no order") } else { a.cmp(b) }));
    println!("{sum} {scale} {}", numbers.iter().sum::<i32>());

    let lock = Mutex::new(0);
    let failed = std::thread::scope(|scope| scope.spawn(|| (lock.lock(), Loud(6), recurse(0)).2).join().is_err());
    println!("{failed} {}", lock.is_poisoned());
}
