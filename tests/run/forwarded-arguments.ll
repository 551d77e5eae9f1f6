; A variadic `musttail` call hands on variable arguments, from registers of both kinds and from the stack.
; run: @f(3) == 1311

declare void @llvm.va_start(ptr)

define internal i64 @target(i64 %first, ...) noinline {
  %list = alloca [24 x i8], align 8
  call void @llvm.va_start(ptr %list)
  %float = va_arg ptr %list, double
  %a = va_arg ptr %list, i64
  %b = va_arg ptr %list, i64
  %c = va_arg ptr %list, i64
  %d = va_arg ptr %list, i64
  %e = va_arg ptr %list, i64
  %stacked = va_arg ptr %list, i64
  %whole = fptosi double %float to i64
  %low = add i64 %first, %whole
  %high = add i64 %e, %stacked
  %sum = add i64 %low, %high
  ret i64 %sum
}

define internal i64 @thunk(i64 %first, ...) {
  %adjusted = add i64 %first, 1
  %result = musttail call i64 (i64, ...) @target(i64 %adjusted, ...)
  ret i64 %result
}

define i64 @f(i64 %x) {
  %result = call i64 (i64, ...) @thunk(i64 %x, double 7.5, i64 0, i64 0, i64 0, i64 0, i64 300, i64 1000)
  ret i64 %result
}
