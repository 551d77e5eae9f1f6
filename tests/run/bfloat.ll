; Conversions to `bfloat` round once, to nearest and ties to even, and arithmetic rounds as they do.
; run: @from_float(0x3f808000) == 0x3f80
; run: @from_float(0x3f818000) == 0x3f82
; run: @from_float(0x3f808001) == 0x3f81
; run: @from_float(0x7f7fffff) == 0x7f80
; run: @from_float(0x7fc00001) == 0x7fc0
; run: @from_double(0x3ff0100000000001) == 0x3f81
; run: @from_double(0xbff02fffffffffff) == 0xbf81
; run: @from_double(0x3ff0100000000000) == 0x3f80
; run: @from_double(0x7fe0000000000000) == 0x7f80
; run: @from_double(0x0000000000000001) == 0
; run: @compute(0x4000, 0x4040) == -4.5
; run: @compute(0x3f81, 0x3f81) == 0.484375
; run: @is_less(0xbf80, 0x3f80) == true
; run: @is_less(0x7fc0, 0x3f80) == false

define i16 @from_float(float %x) {
  %narrow = fptrunc float %x to bfloat
  %bits = bitcast bfloat %narrow to i16
  ret i16 %bits
}

define i16 @from_double(double %x) {
  %narrow = fptrunc double %x to bfloat
  %bits = bitcast bfloat %narrow to i16
  ret i16 %bits
}

define double @compute(i16 %x, i16 %y) {
  %a = bitcast i16 %x to bfloat
  %b = bitcast i16 %y to bfloat
  %product = fmul bfloat %a, %b
  %negated = fneg bfloat %product
  %sum = fadd bfloat %negated, 0xR3FC0
  %wide = fpext bfloat %sum to double
  ret double %wide
}

define i1 @is_less(i16 %x, i16 %y) {
  %a = bitcast i16 %x to bfloat
  %b = bitcast i16 %y to bfloat
  %less = fcmp olt bfloat %a, %b
  ret i1 %less
}
