; Division rounds towards zero at every width, and leaves its operands alone.
; run: @signed8(-128, 3) == -42, -2
; run: @signed8(127, -128) == 0, 127
; run: @unsigned16(65535, 256) == 510
; run: @by_minimum(-2147483648) == 1
; run: @by_minimum(-2147483647) == 0
; run: @by_power(-7) == -1
; run: @wide(0x100000000000000000, -16) == -18446744073709551616

define { i8, i8 } @signed8(i8 signext %a, i8 signext %b) {
  %quotient = sdiv i8 %a, %b
  %remainder = srem i8 %a, %b
  %first = insertvalue { i8, i8 } poison, i8 %quotient, 0
  %both = insertvalue { i8, i8 } %first, i8 %remainder, 1
  ret { i8, i8 } %both
}

define i16 @unsigned16(i16 %a, i16 %b) {
  %quotient = udiv i16 %a, %b
  %remainder = urem i16 %a, %b
  %sum = add i16 %quotient, %remainder
  ret i16 %sum
}

define i32 @by_minimum(i32 %a) {
  %quotient = sdiv i32 %a, -2147483648
  ret i32 %quotient
}

define i64 @by_power(i64 %a) {
  %quotient = sdiv i64 %a, 4
  ret i64 %quotient
}

define i128 @wide(i128 %a, i128 %b) {
  %quotient = sdiv i128 %a, %b
  ret i128 %quotient
}
