//! Statics, thread-locals, sections, calling conventions and large frames.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicI8, AtomicPtr, AtomicUsize, Ordering::*, compiler_fence, fence};

struct Counting(AtomicUsize);

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(1, Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting(AtomicUsize::new(0));

static HAS_STARTED: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn start() {
        HAS_STARTED.store(true, Relaxed);
    }
    start
};

// A slice that the linker gathers, as `linkme` and `inventory` make them.
#[used]
#[unsafe(link_section = "gathered")]
static FIRST: (&str, u64) = ("first", 1);
#[used]
#[unsafe(link_section = "gathered")]
static SECOND: (&str, u64) = ("second", 2);

#[repr(C)]
#[derive(Debug)]
struct Quotient(i64, i64);

unsafe extern "C" {
    static __start_gathered: [u64; 0];
    static __stop_gathered: [u64; 0];
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
    fn qsort(start: *mut u32, count: usize, size: usize, order: extern "C" fn(&u32, &u32) -> c_int);
    fn ldiv(a: i64, b: i64) -> Quotient;
}

struct Farewell(u32);

impl Drop for Farewell {
    fn drop(&mut self) {
        println!("thread {} ends", self.0);
    }
}

thread_local! {
    static COUNT: Cell<u32> = const { Cell::new(5) };
    static FAREWELL: RefCell<Farewell> = RefCell::new(Farewell(0));
}

#[repr(align(4096))]
struct Page([u8; 4096]);

static PAGE: Page = Page([7; 4096]);
static NOTHING: () = ();
static TABLE: [&(dyn Fn(u32) -> u32 + Sync); 2] = [&|x| x + 1, &u32::swap_bytes];

#[inline(never)]
fn large_frame(index: usize) -> usize {
    let (mut page, bytes) = (Page([1; 4096]), [2u8; 300_000]);
    page.0[index] = black_box(&bytes)[index];
    black_box(&raw const page).addr() % 4096 + usize::from(page.0[index])
}

#[cold]
#[inline(never)]
#[track_caller]
fn caller_line() -> u32 {
    std::panic::Location::caller().line()
}

#[unsafe(export_name = "odd name.with$marks")]
#[inline(never)]
extern "sysv64" fn mixed(a: u128, b: f32, c: i8, d: Quotient, e: u128, f: bool) -> u128 {
    a + b as u128 + c as u128 % 7 + d.1 as u128 + e + u128::from(f)
}

fn main() {
    let before = ALLOCATOR.0.load(Relaxed);
    drop(black_box(Box::new(1)));
    println!("{} allocation, started {}", ALLOCATOR.0.load(Relaxed) - before, HAS_STARTED.load(Relaxed));

    let [start, stop] = [&raw const __start_gathered, &raw const __stop_gathered].map(|it| it.cast::<(&str, u64)>());
    let mut gathered = unsafe { std::slice::from_raw_parts(start, (stop.addr() - start.addr()) / 24) }.to_vec();
    gathered.sort();
    println!("{gathered:?}");

    for number in 1..3 {
        let work = move || {
            COUNT.set(COUNT.get() + number);
            FAREWELL.with_borrow_mut(|farewell| farewell.0 = COUNT.get());
        };
        std::thread::spawn(work).join().unwrap();
    }

    extern "C" fn descending(a: &u32, b: &u32) -> c_int {
        b.cmp(a) as c_int
    }
    let (mut buffer, mut numbers) = ([0; 40], [3, 9, 1]);
    unsafe {
        snprintf(buffer.as_mut_ptr(), 40, c"%d %.2f %s".as_ptr(), -4, 2.5, c"text".as_ptr());
        qsort(numbers.as_mut_ptr(), 3, 4, descending);
        println!("{:?} {numbers:?} {:?}", CStr::from_ptr(buffer.as_ptr()), ldiv(black_box(-47), 5));
    }
    println!(
        "{} {}",
        black_box(mixed as extern "sysv64" fn(u128, f32, i8, Quotient, u128, bool) -> u128)(
            1 << 90,
            2.5,
            -3,
            Quotient(4, 5),
            6 << 64,
            true
        ),
        caller_line()
    );
    println!("{} {} {}", large_frame(black_box(9)), black_box(&raw const PAGE).addr() % 4096, black_box(&PAGE).0[5]);
    println!("{:?} {:?}", black_box(&NOTHING), black_box(&TABLE).map(|function| function(1)));

    let (small, flag, pointer) = (AtomicI8::new(-3), AtomicBool::new(true), AtomicPtr::<c_void>::default());
    fence(SeqCst);
    compiler_fence(Acquire);
    std::hint::spin_loop();
    println!("{:?}", (small.fetch_max(4, SeqCst), small.fetch_nand(6, AcqRel), small.fetch_min(-9, Relaxed), &small));
    println!("{:?}", (flag.fetch_xor(true, SeqCst), flag.compare_exchange(true, false, SeqCst, Relaxed)));
    println!("{:?}", (pointer.fetch_or(8, SeqCst), pointer.swap(std::ptr::null_mut(), SeqCst)));
}
