; `fma` on `half` rounds once. By way of `float`, these operands would give 0x3000.
; run: @fused(0x520b, 0x00e9, 0x2ff6) == 0x3001

; The interpreters have no maths library. For such narrow operands, this is exact.
define internal double @fma(double %a, double %b, double %c) {
  %product = fmul double %a, %b
  %sum = fadd double %product, %c
  ret double %sum
}

define i16 @fused(i16 %0, i16 %1, i16 %2) {
  %a = bitcast i16 %0 to half
  %b = bitcast i16 %1 to half
  %c = bitcast i16 %2 to half
  %sum = call half @llvm.fma.f16(half %a, half %b, half %c)
  %bits = bitcast half %sum to i16
  ret i16 %bits
}

declare half @llvm.fma.f16(half, half, half)
