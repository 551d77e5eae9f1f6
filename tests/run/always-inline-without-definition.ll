; No object defines `outer` or `inner`. Where they are not inlined, calls go to private copies.
; run: @f(4) == 15
; run: @unoptimised(1) == 6

define available_externally i32 @inner(i32 %x) alwaysinline {
  %y = add i32 %x, 1
  ret i32 %y
}

define available_externally i32 @outer(i32 %x) alwaysinline {
  %y = call i32 @inner(i32 %x)
  %z = mul i32 %y, 3
  ret i32 %z
}

define i32 @f(i32 %x) {
  %y = call i32 @outer(i32 %x)
  ret i32 %y
}

define i32 @unoptimised(i32 %x) noinline optnone {
  %y = call i32 @outer(i32 %x)
  ret i32 %y
}
