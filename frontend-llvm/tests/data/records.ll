; Each kind of record that bitcode has. After a change, run `llvm-as-22 records.ll`.
target triple = "x86_64-pc-linux-gnu"
module asm ".set answer, 42"
%pair = type { i8, double }
$once = comdat any

@0 = private constant [3 x i8] c"hi\00"
@numbers = hidden global [3 x i16] [i16 1, i16 -2, i16 3], section "own", align 64
@mixed = weak global <{ %pair, ptr, i128, i200, x86_fp80, fp128, half }> <{ %pair { i8 -1, double 2.5 },
  ptr getelementptr inbounds (i8, ptr @numbers, i64 2), i128 -170141183460469231731687303715884105728, i200 -5,
  x86_fp80 0xK4000C90FDAA22168C235, fp128 0xL8469898CC51701B84000921FB54442D1, half 0xH3C01 }>
@labels = internal constant [1 x ptr] [ptr blockaddress(@jump, %second)]
@shared = thread_local global i64 add (i64 ptrtoint (ptr @0 to i64), i64 1)
@exec = external thread_local(initialexec) global i32
@llvm.used = appending global [1 x ptr] [ptr @labels], section "llvm.metadata"
@other = protected alias i16, ptr @numbers
@chosen = ifunc void (), ptr @once

define linkonce_odr ptr @once() comdat {
  ret ptr @outside
}

define signext i8 @flow(i32 range(i32 0, 9) %n, ptr noalias captures(none) %p, ptr byval(%pair) align 16 %q) cold {
entry:
  %slot = alloca i64, i32 %n, align 32
  br label %head
done:
  %small = trunc i32 %next to i8
  ret i8 %small
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  switch i32 %i, label %body [ i32 -7, label %never ], !prof !1
body:
  %at = getelementptr inbounds nuw %pair, ptr %p, i32 %i, i32 1
  %x = load volatile double, ptr %at
  %minus = fneg fast double %x
  %less = fcmp ult double %minus, 1.0
  %kept = select i1 %less, double %x, double poison
  store double %kept, ptr %slot
  %half = lshr exact i32 %i, 1
  %next = add nsw i32 %half, 1
  %more = icmp slt i32 %next, %n
  call void @llvm.assume(i1 true) [ "nonnull"(ptr %p) ]
  %count = call nnan double (ptr, ...) @outside(ptr @0, i8 zeroext 1, double %x) memory(read) nounwind willreturn
  br i1 %more, label %head, label %done, !prof !0
never:
  unreachable
}

define i32 @jump(ptr %to, <4 x i32> %v, ...) "target-features"="+avx" {
  %list = alloca [3 x ptr]
  call void @llvm.va_start.p0(ptr %list)
  %arg = va_arg ptr %list, i32
  %w = insertelement <4 x i32> %v, i32 %arg, i64 1
  %mixed = shufflevector <4 x i32> %w, <4 x i32> splat (i32 3), <2 x i32> <i32 1, i32 6>
  %lane = extractelement <2 x i32> %mixed, i8 0
  %target = select i1 true, ptr %to, ptr blockaddress(@jump, %first)
  indirectbr ptr %target, [label %first, label %second]
first:
  %old = cmpxchg volatile ptr %to, i32 0, i32 %lane release acquire
  %new = insertvalue { i32, i1 } %old, i1 false, 1
  %field = extractvalue { i32, i1 } %new, 0
  %frozen = freeze i32 %field
  %least = atomicrmw umin ptr @exec, i32 %frozen monotonic
  fence syncscope("singlethread") seq_cst
  store atomic i32 %least, ptr %to seq_cst, align 4
  callbr void asm sideeffect "jmp ${0:l}", "!i"() to label %second [label %first]
second:
  %last = load atomic i32, ptr %to acquire, align 4
  ret i32 %last
}

declare double @outside(ptr, ...)
declare void @llvm.assume(i1)
declare void @llvm.va_start.p0(ptr)

!llvm.module.flags = !{!2}
!0 = !{!"branch_weights", i32 9, i32 1}
!1 = !{!"branch_weights", !"expected", i32 -2, i32 0}
!2 = !{i32 8, !"PIC Level", i32 2}
