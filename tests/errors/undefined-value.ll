; A use of a name that nothing defines is refused at its line.
; error: undefined-value.ll:6
; error: missing

define i32 @f(i32 %x) {
  %sum = add i32 %x, %missing
  ret i32 %sum
}
