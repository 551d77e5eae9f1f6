; `memcpy.inline` and `memset.inline` call neither `memcpy` nor `memset`, which here would trap.
; run: @f(7) == 0x07070707
@llvm.used = appending global [2 x ptr] [ptr @memcpy, ptr @memset]

define internal ptr @memcpy(ptr %to, ptr %from, i64 %length) {
  call void @llvm.trap()
  unreachable
}

define internal ptr @memset(ptr %to, i32 %byte, i64 %length) {
  call void @llvm.trap()
  unreachable
}

define internal void @fill_and_copy(ptr %to, ptr %from, i8 %byte) noinline {
  call void @llvm.memset.inline.p0.i64(ptr %from, i8 %byte, i64 1000, i1 false)
  call void @llvm.memcpy.inline.p0.p0.i64(ptr %to, ptr %from, i64 1000, i1 false)
  ret void
}

define i32 @f(i8 %byte) {
  %from = alloca [250 x i32]
  %to = alloca [250 x i32]
  call void @fill_and_copy(ptr %to, ptr %from, i8 %byte)
  %last = getelementptr i32, ptr %to, i64 249
  %word = load i32, ptr %last
  ret i32 %word
}

declare void @llvm.memcpy.inline.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.inline.p0.i64(ptr, i8, i64, i1)
declare void @llvm.trap()
