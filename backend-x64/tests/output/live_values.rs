//! The live values of calls, as a collector finds them.

use crate::compile_text;
use crate::jit::entry;
use rivus_backend_x64::output::{
    HostSymbols, Jit, LivePlace, live_frames, tabulate_live_values, write_assembly, write_object,
};
use rivus_ir_cfg::Type;
use std::ffi::c_void;
use std::process::Command;

/// Two frames each hold a pointer to `@old` across a call of `@collect`, and read through it afterwards.
const SOURCE: &str = r#"
    data @old align 8 = {"\01", zero 7, "\14", zero 7}
    func @collect(i64, i64, i64, i64, i64, i64, i64) -> i64
    func @inner(i64) -> i64 {
    b0(size: i64):
        buffer: ptr = alloca size, align 16
        half: f64 = stof size
        r = call (i64, i64, i64, i64, i64, i64, i64, ptr live, i32 live, f64 live) -> (i64, ptr live, i32 live) to @collect(0, 0, 0, 0, 0, 0, 300, @old, 2, half)
        given: i64 = result r, 0
        moved: ptr = result r, 1
        id: i32 = result r, 2
        read: i64 = load moved
        wide: i64 = zext id
        sum: i64 = add given, read
        all: i64 = add sum, wide
        return all
    }
    func @f() -> i64 {
    b0:
        r = call (i64, ptr live, i32 live) -> (i64, ptr live) to @inner(48, @old, 1)
        given: i64 = result r, 0
        moved: ptr = result r, 1
        read: i64 = load moved
        sum: i64 = add given, read
        return sum
    }"#;
/// Both reads give 20 once their pointers have moved.
const EXPECTED: i64 = 300 + 20 + 2 + 20;

#[test]
fn a_collector_moves_the_pointers_of_every_frame() {
    extern "C" fn collect(_: i64, _: i64, _: i64, _: i64, _: i64, _: i64, last: i64) -> i64 {
        let frames = live_frames();
        let ids: Vec<_> = frames.iter().map(|frame| frame.site.values[1].place).collect();
        assert_eq!(ids, [LivePlace::Constant(2), LivePlace::Constant(1)]);
        assert_eq!(frames.iter().map(|frame| frame.site.frame_size.is_some()).collect::<Vec<_>>(), [false, true]);
        for frame in &frames {
            assert_eq!(frame.site.values[0].ty, Type::Ptr);
            // SAFETY: the frame waits for this call, and the value is a pointer.
            unsafe { *frame.address_of(0).unwrap().cast::<usize>() += 8 };
        }
        // SAFETY: likewise, for a float.
        assert_eq!(unsafe { *frames[0].address_of(2).unwrap().cast::<f64>() }, 48.0);
        last
    }
    let (symbols, functions) = compile_text(SOURCE, true);
    let jit =
        Jit::load(&symbols, &functions, HostSymbols::empty().define("collect", collect as *const c_void)).unwrap();
    assert_eq!(entry(&jit)(), EXPECTED);
    assert!(live_frames().is_empty());
}

#[test]
fn a_linked_program_finds_them_in_its_table() {
    const COLLECTOR: &str = r#"
        #include <stdio.h>
        #include <unwind.h>
        extern const unsigned long __start_rivus_live_values[];
        long f(void);
        static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *unused) {
            const unsigned long *table = __start_rivus_live_values, *site = table + 2;
            for (unsigned long left = table[0] == 1 ? table[1] : 0; left--; site += 3 + 2 * site[2])
                for (unsigned long i = 0; site[0] == _Unwind_GetIP(frame) && i < site[2]; i++)
                    if (site[3 + 2 * i] == (8 | 1 << 8))
                        *(char **)(_Unwind_GetCFA(frame) + site[4 + 2 * i]) += 8;
            return _URC_NO_REASON;
        }
        long collect(long a, long b, long c, long d, long e, long f, long last) { _Unwind_Backtrace(visit, 0); return last; }
        int main(void) { printf("%ld", f()); }"#;
    let (mut symbols, mut functions) = compile_text(SOURCE, false);
    tabulate_live_values(&mut symbols, &mut functions);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.c"), COLLECTOR).unwrap();
    let (object, text) = (write_object(&symbols, &functions).unwrap(), write_assembly(&symbols, &functions).unwrap());
    for (name, contents) in [("code.o", object), ("code.s", text.into())] {
        std::fs::write(folder.path().join(name), contents).unwrap();
        assert!(Command::new("cc").args(["main.c", name]).current_dir(&folder).status().unwrap().success());
        assert_eq!(Command::new(folder.path().join("a.out")).output().unwrap().stdout, EXPECTED.to_string().as_bytes());
    }
}
