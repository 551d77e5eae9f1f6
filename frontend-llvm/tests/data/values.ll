; Each function after a line `; = N` takes nothing and returns N.
target triple = "x86_64-pc-linux-gnu"

%pair = type { i8, %inner }
%inner = type { i16, [3 x i64] }
%"packed one" = type <{ i8, i32, ptr }>

@table = internal constant %pair { i8 1, %inner { i16 -2, [3 x i64] [i64 10, i64 20, i64 30] } }
@packed = global %"packed one" <{ i8 7, i32 258, ptr getelementptr inbounds (%pair, ptr @table, i32 0, i32 1, i32 1, i64 2) }>
@text = private unnamed_addr constant [5 x i8] c"a\\\0A;\00", align 1
@second = alias i64, getelementptr (i8, ptr @table, i64 24)
@again = alias i64, ptr @second
@own = thread_local global i64 5
@floats = constant { half, float, double, x86_fp80, fp128 } { half 0xH3C00, float 0x36A0000000000000, double -2.5e+00, x86_fp80 0xK4000C000000000000000, fp128 0xL00000000000000004001000000000000 }
@started = internal global i64 0
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 200, ptr @late, ptr null }, { i32, ptr, ptr } { i32 101, ptr @early, ptr null }]
@targets = constant [2 x ptr] [ptr blockaddress(@one_goto, %a), ptr blockaddress(@one_goto, %b)]
@states = constant [2 x ptr] [ptr blockaddress(@two_gotos, %step), ptr blockaddress(@two_gotos, %end)]
@distance = constant i32 trunc (i64 sub (i64 ptrtoint (ptr blockaddress(@label_distance, %far) to i64), i64 ptrtoint (ptr blockaddress(@label_distance, %near) to i64)) to i32)

@names.rel = private unnamed_addr constant [2 x i32] [i32 trunc (i64 sub (i64 ptrtoint (ptr @table to i64), i64 ptrtoint (ptr @names.rel to i64)) to i32), i32 trunc (i64 sub (i64 ptrtoint (ptr @text to i64), i64 ptrtoint (ptr @names.rel to i64)) to i32)], align 4

; = 97
define i64 @relative_table() {
  %1 = call ptr @llvm.load.relative.i64(ptr @names.rel, i64 4)
  %2 = load i8, ptr %1
  %3 = zext i8 %2 to i64
  ret i64 %3
}

define internal void @early() {
  store i64 3, ptr @started
  ret void
}

define internal void @late() {
  %1 = load i64, ptr @started
  %2 = mul i64 %1, 7
  store i64 %2, ptr @started
  ret void
}

; = 21
define i64 @constructors_run_by_priority() {
  %1 = load i64, ptr @started
  ret i64 %1
}

; = 308
define i64 @layout_and_relocations() {
  %field = getelementptr %"packed one", ptr @packed, i32 0, i32 2
  %address = load ptr, ptr %field, align 1
  %thirty = load i64, ptr %address
  %twenty = load i64, ptr @again
  %word = load i32, ptr getelementptr (i8, ptr @packed, i64 1), align 1
  %wide = zext i32 %word to i64
  %sum = add i64 %thirty, %twenty
  %all = add i64 %sum, %wide
  ret i64 %all
}

; = 990534753
define i64 @escapes() {
  %1 = load i32, ptr @text, align 1
  %2 = zext i32 %1 to i64
  ret i64 %2
}

; = 20
define i64 @negative_variable_index() {
  %slot = alloca i8
  store i8 -1, ptr %slot
  %index = load i8, ptr %slot
  %last = getelementptr %pair, ptr @table, i64 0, i32 1, i32 1, i64 2
  %before = getelementptr inbounds i64, ptr %last, i8 %index
  %value = load i64, ptr %before
  ret i64 %value
}

; = 6
define i64 @thread_local() {
  %1 = call ptr @llvm.threadlocal.address.p0(ptr @own)
  %2 = atomicrmw add ptr %1, i64 1 seq_cst
  %3 = load atomic i64, ptr @own acquire, align 8
  ret i64 %3
}

; = 56
define i64 @float_formats() {
  %all = load { half, float, double, x86_fp80, fp128 }, ptr @floats
  %h = extractvalue { half, float, double, x86_fp80, fp128 } %all, 0
  %least = extractvalue { half, float, double, x86_fp80, fp128 } %all, 1
  %d = extractvalue { half, float, double, x86_fp80, fp128 } %all, 2
  %x = extractvalue { half, float, double, x86_fp80, fp128 } %all, 3
  %q = extractvalue { half, float, double, x86_fp80, fp128 } %all, 4
  %one = fpext half %h to double
  %three = fptrunc x86_fp80 %x to double
  %four = fptrunc fp128 %q to double
  %a = call double @llvm.fmuladd.f64(double %three, double %four, double %one)
  %b = call double @llvm.fabs.f64(double %d)
  %c = call double @llvm.floor.f64(double %b)
  %e = fmul fast double %a, %four
  %f = fadd double %e, %c
  %n = fptosi double %f to i64
  %bits = bitcast float %least to i32
  %twice = shl i32 %bits, 1
  %wide = zext i32 %twice to i64
  %r = add i64 %n, %wide
  ret i64 %r
}

; = 55
define i64 @phis_swap_at_once_in_any_block_order() {
entry:
  br label %loop
done:
  ret i64 %b
dead:
  %x = add i64 %y, 1
  %y = add i64 %x, %b
  br label %loop
loop:
  %a = phi i64 [ 0, %entry ], [ %b, %loop ], [ %y, %dead ]
  %b = phi i64 [ %sum, %loop ], [ 1, %entry ], [ poison, %dead ]
  %n = phi i8 [ 0, %entry ], [ %next, %loop ], [ 0, %dead ]
  %sum = add nuw nsw i64 %a, %b
  %next = add i8 %n, 1
  %more = icmp ult i8 %next, 10
  br i1 %more, label %loop, label %done, !prof !0
}

define internal fastcc { i8, [2 x i64] } @swap({ i8, [2 x i64] } %in) {
  %1 = extractvalue { i8, [2 x i64] } %in, 1, 0
  %2 = extractvalue { i8, [2 x i64] } %in, 1, 1
  %3 = insertvalue [2 x i64] poison, i64 %2, 0
  %4 = insertvalue [2 x i64] %3, i64 %1, 1
  %5 = insertvalue { i8, [2 x i64] } %in, [2 x i64] %4, 1
  ret { i8, [2 x i64] } %5
}

; = 4
define i64 @aggregates() {
  %1 = call fastcc { i8, [2 x i64] } @swap({ i8, [2 x i64] } { i8 1, [2 x i64] [i64 4, i64 9] })
  %2 = select i1 false, { i8, [2 x i64] } zeroinitializer, { i8, [2 x i64] } %1
  %3 = extractvalue { i8, [2 x i64] } %2, 1, 1
  ret i64 %3
}

define i64 @classify(i128 %0) {
  switch i128 %0, label %4 [
    i128 18446744073709551617, label %2
    i128 1, label %3
    i128 -1, label %3
  ]
2:
  br label %4
3:
  switch i1 true, label %2 [ i1 true, label %4 ]
4:
  %5 = phi i64 [ 1, %1 ], [ 20, %2 ], [ 300, %3 ]
  ret i64 %5
}

; = 621
define i64 @switches() {
  %1 = call i64 @classify(i128 1)
  %2 = call i64 @classify(i128 -1)
  %3 = call i64 @classify(i128 u0x10000000000000001)
  %4 = call i64 @classify(i128 18446744073709551616)
  %5 = add i64 %1, %2
  %6 = add i64 %3, %4
  %7 = add i64 %5, %6
  ret i64 %7
}

; = 2
define i64 @one_goto() {
entry:
  %to = load ptr, ptr getelementptr (ptr, ptr @targets, i64 1)
  indirectbr ptr %to, [label %a, label %b, label %b]
a:
  br label %b
b:
  %r = phi i64 [ 1, %a ], [ 2, %entry ], [ 2, %entry ]
  ret i64 %r
}

; = 42
define i64 @two_gotos() {
entry:
  %first = load ptr, ptr @states
  indirectbr ptr %first, [label %step]
step:
  %value = mul i64 6, 7
  %same = icmp eq ptr %first, blockaddress(@two_gotos, %step)
  %next = getelementptr ptr, ptr @states, i1 %same
  %back = getelementptr ptr, ptr %next, i64 2
  %to = load ptr, ptr %back
  indirectbr ptr %to, [label %step, label %end]
end:
  ret i64 %value
}

; = 8
define i64 @label_distance() {
  %1 = load i32, ptr @distance
  %2 = getelementptr i8, ptr blockaddress(@label_distance, %near), i32 %1
  indirectbr ptr %2, [label %near, label %far]
near:
  ret i64 7
far:
  ret i64 8
}

; = -72057594037927936
define i64 @odd_stores_touch_only_their_bytes() {
  %slot = alloca i64
  store i64 -1, ptr %slot
  store i56 1099511627775, ptr %slot
  store i24 0, ptr %slot
  %flag = getelementptr i8, ptr %slot, i64 5
  store i1 false, ptr %flag
  %1 = load i64, ptr %slot
  %2 = load i40, ptr %slot
  %3 = zext i40 %2 to i64
  %4 = xor i64 %1, %3
  ret i64 %4
}

define <2 x float> @scale(<2 x float> %v, <4 x i32> %by) {
  %1 = shufflevector <4 x i32> %by, <4 x i32> poison, <2 x i32> <i32 3, i32 1>
  %2 = sitofp <2 x i32> %1 to <2 x float>
  %3 = fmul <2 x float> %v, %2
  ret <2 x float> %3
}

; = 21474836486
define i64 @vectors_cross_calls() {
  %1 = call <2 x float> @scale(<2 x float> <float 1.5, float 2.5>, <4 x i32> <i32 1, i32 2, i32 3, i32 4>)
  %2 = fptoui <2 x float> %1 to <2 x i32>
  %3 = bitcast <2 x i32> %2 to i64
  ret i64 %3
}

; = 1013
define i64 @lanes() {
  %slot = alloca <4 x i1>
  %index = add i32 1, 1
  %v = insertelement <4 x i16> <i16 1, i16 -5, i16 3, i16 4>, i16 1000, i32 %index
  %positive = icmp sgt <4 x i16> %v, zeroinitializer
  store <4 x i1> %positive, ptr %slot
  %mask = load <4 x i1>, ptr %slot
  %kept = select <4 x i1> %mask, <4 x i16> %v, <4 x i16> splat (i16 -1)
  %picked = extractelement <4 x i16> %kept, i32 %index
  %bits = bitcast <4 x i1> %mask to i4
  %a = zext i4 %bits to i64
  %b = sext i16 %picked to i64
  %r = add i64 %a, %b
  ret i64 %r
}

; = 147
define i64 @masked_lanes_touch_nothing() {
  %slot = alloca [2 x i64]
  store [2 x i64] [i64 1, i64 2], ptr %slot
  call void @llvm.masked.store.v4i64.p0(<4 x i64> splat (i64 7), ptr %slot, <4 x i1> <i1 false, i1 true, i1 false, i1 false>)
  %near = call <4 x i64> @llvm.masked.load.v4i64.p0(ptr %slot, <4 x i1> <i1 true, i1 true, i1 false, i1 false>, <4 x i64> splat (i64 4))
  %places = getelementptr %pair, ptr @table, i64 0, i32 1, i32 1, <4 x i32> <i32 2, i32 900, i32 0, i32 1>
  %far = call <4 x i64> @llvm.masked.gather.v4i64.v4p0(<4 x ptr> %places, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, <4 x i64> splat (i64 70))
  %both = add <4 x i64> %near, %far
  %sum = call i64 @llvm.vector.reduce.add.v4i64(<4 x i64> %both)
  %first = call i64 @llvm.experimental.cttz.elts.i64.v4i1(<4 x i1> <i1 false, i1 true, i1 false, i1 true>, i1 false)
  %r = add i64 %sum, %first
  ret i64 %r
}

; = -2
define i64 @wide_integers() {
  %slot = alloca i200
  %minus3 = sext i64 -3 to i200
  %count = zext i8 130 to i200
  %shifted = shl i200 %minus3, %count
  %product = mul i200 %shifted, 36893488147419103233
  store i200 %product, ptr %slot
  %loaded = load i200, ptr %slot
  %less = sub i200 %loaded, 1
  %top = ashr i200 %less, 196
  %below = icmp slt i200 %less, 0
  %narrow = trunc i200 %top to i64
  %r = select i1 %below, i64 %narrow, i64 0
  ret i64 %r
}

; = 1
define i64 @wide_overflow() {
  %fits = call { i129, i1 } @llvm.smul.with.overflow.i129(i129 -18446744073709551616, i129 18446744073709551616)
  %wraps = call { i129, i1 } @llvm.smul.with.overflow.i129(i129 18446744073709551616, i129 18446744073709551616)
  %no = extractvalue { i129, i1 } %fits, 1
  %yes = extractvalue { i129, i1 } %wraps, 1
  %right = icmp ult i1 %no, %yes
  %r = zext i1 %right to i64
  ret i64 %r
}

define i64 @sum(i32 %count, ...) {
entry:
  %list = alloca [3 x i64], align 16
  %copy = alloca [3 x i64], align 16
  call void @llvm.va_start.p0(ptr %list)
  call void @llvm.va_copy.p0(ptr %copy, ptr %list)
  br label %loop
loop:
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  %total = phi i64 [ 0, %entry ], [ %more, %loop ]
  %arg = va_arg ptr %copy, i64
  %more = add i64 %total, %arg
  %fewer = sub i32 %left, 1
  %go = icmp ne i32 %fewer, 0
  br i1 %go, label %loop, label %done
done:
  %factor = va_arg ptr %copy, double
  %whole = fptosi double %factor to i64
  %r = mul i64 %more, %whole
  call void @llvm.va_end.p0(ptr %list)
  ret i64 %r
}

; = 56
define i64 @variadic() {
  %1 = call i64 (i32, ...) @sum(i32 7, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, double 2.0)
  ret i64 %1
}

; = 1030
define i64 @va_arg_takes_the_last_register_then_the_stack() {
  %list = alloca { i32, i32, ptr, ptr }
  store { i32, i32, ptr, ptr } { i32 40, i32 176, ptr getelementptr (i8, ptr @table, i64 32), ptr getelementptr (i8, ptr @table, i64 -24) }, ptr %list
  %saved = va_arg ptr %list, i64
  %stacked = va_arg ptr %list, i64
  %1 = mul i64 %saved, 100
  %2 = add i64 %1, %stacked
  ret i64 %2
}

define i64 @spoil(ptr byval(i64) align 8 %copy) {
  store i64 0, ptr %copy
  %r = call i64 @variadic()
  ret i64 %r
}

; = 56
define i64 @tail_call() {
  %r = musttail call i64 @variadic()
  ret i64 %r
}

; = 9
define i64 @by_value_and_dynamic_stack() {
entry:
  br label %later
later:
  %mark = call ptr @llvm.stacksave.p0()
  %array = alloca i64, i32 3, align 64
  %last = getelementptr i64, ptr %array, i32 2
  call void @llvm.memset.p0.i32(ptr %array, i8 0, i32 24, i1 false)
  store volatile i8 9, ptr %last
  call i64 @spoil(ptr byval(i64) align 8 %last)
  %r = load i64, ptr %last
  call void @llvm.stackrestore.p0(ptr %mark)
  ret i64 %r
}

; = 5
define i64 @atomics() {
  %slot = alloca double
  store double 1.5, ptr %slot
  %old = atomicrmw fadd ptr %slot, double 2.5 monotonic
  %kept = atomicrmw fmax ptr %slot, double 3.0 monotonic
  fence seq_cst
  %pair = cmpxchg weak ptr %slot, i64 4616189618054758400, i64 4 acq_rel acquire, align 8
  %swapped = extractvalue { i64, i1 } %pair, 1
  %now = load i64, ptr %slot
  %one = zext i1 %swapped to i64
  %r = add i64 %now, %one
  ret i64 %r
}

; = 12
define i64 @empty_assembly() {
  %1 = call { i64, i32 } asm sideeffect "", "=r,=r,1,0,~{memory}"(i32 2, i64 10)
  %2 = extractvalue { i64, i32 } %1, 0
  %3 = extractvalue { i64, i32 } %1, 1
  %4 = zext i32 %3 to i64
  %5 = add i64 %2, %4
  ret i64 %5
}

; = 2147483519
define i64 @saturating_conversions() {
  %high = call i32 @llvm.fptosi.sat.i32.f32(float 0x4200000000000000)
  %nan = call i32 @llvm.fptosi.sat.i32.f32(float 0x7FF8000000000000)
  %low = call i8 @llvm.fptosi.sat.i8.f64(double -300.0)
  %1 = sext i8 %low to i32
  %2 = add i32 %high, %nan
  %3 = add i32 %2, %1
  %4 = sext i32 %3 to i64
  ret i64 %4
}

; Lanes have no padding between them.
; = 6
define i64 @lane_address() {
  %lane = getelementptr <4 x i24>, ptr null, i64 0, i64 2
  %offset = ptrtoint ptr %lane to i64
  ret i64 %offset
}

; After `musttail`, `ret` may name a cast of the result, or an undefined value.
; = 6
define i64 @tail_calls() {
  %pointer = call ptr @casts_result()
  %number = call i64 @forgets_result()
  ret i64 %number
}

define ptr @gives_null() {
  ret ptr null
}

define ptr @casts_result() {
  %result = musttail call ptr @gives_null()
  %cast = bitcast ptr %result to ptr
  ret ptr %cast
}

define i64 @forgets_result() {
  %result = musttail call i64 @lane_address()
  ret i64 poison
}

declare ptr @llvm.threadlocal.address.p0(ptr nonnull) #0
declare double @llvm.fmuladd.f64(double, double, double) #0
declare double @llvm.fabs.f64(double)
declare double @llvm.floor.f64(double)
declare i32 @llvm.fptosi.sat.i32.f32(float)
declare i8 @llvm.fptosi.sat.i8.f64(double)
declare { i129, i1 } @llvm.smul.with.overflow.i129(i129, i129)
declare void @llvm.masked.store.v4i64.p0(<4 x i64>, ptr captures(none), <4 x i1>)
declare <4 x i64> @llvm.masked.load.v4i64.p0(ptr, <4 x i1>, <4 x i64>)
declare <4 x i64> @llvm.masked.gather.v4i64.v4p0(<4 x ptr>, <4 x i1>, <4 x i64>)
declare i64 @llvm.vector.reduce.add.v4i64(<4 x i64>)
declare i64 @llvm.experimental.cttz.elts.i64.v4i1(<4 x i1>, i1 immarg)
declare void @llvm.va_start.p0(ptr)
declare void @llvm.va_copy.p0(ptr, ptr)
declare void @llvm.va_end.p0(ptr)
declare ptr @llvm.load.relative.i64(ptr, i64)
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)

attributes #0 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!0 = !{!"branch_weights", i32 9, i32 1}
