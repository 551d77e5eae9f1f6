; In `win64cc`, `va_arg` and `va_copy` take a `va_list` to be a pointer to the next argument.
; run: @f(3) == 40

define internal win64cc i64 @difference(ptr %arguments) noinline {
  %list = alloca ptr
  %copy = alloca ptr
  store ptr %arguments, ptr %list
  %first = va_arg ptr %list, i64
  call void @llvm.va_copy(ptr %copy, ptr %list)
  %second = va_arg ptr %copy, i64
  %difference = sub i64 %second, %first
  ret i64 %difference
}

define i64 @f(i64 %first) {
  %arguments = alloca [2 x i64]
  %both = insertvalue [2 x i64] [i64 0, i64 43], i64 %first, 0
  store [2 x i64] %both, ptr %arguments
  %result = call win64cc i64 @difference(ptr %arguments)
  ret i64 %result
}

declare void @llvm.va_copy(ptr, ptr)
