; Each flavour of minimum and maximum treats NaN and the two zeros in its own way, whether it is folded or executed.
; run: @minnum(nan, 1.0) == 1.0
; run: @minnum(1.0, nan) == 1.0
; run: @maxnum(nan, -1.0) == -1.0
; run: @maxnum(-1.0, nan) == -1.0
; run: @minimum(nan, 1.0) == nan
; run: @minimum(1.0, nan) == nan
; run: @minimum(0.0, -0.0) == -0.0
; run: @minimum(-0.0, 0.0) == -0.0
; run: @maximum(nan, 1.0) == nan
; run: @maximum(1.0, nan) == nan
; run: @maximum(0.0, -0.0) == 0.0
; run: @maximum(-0.0, 0.0) == 0.0
; run: @less_or_second(nan, 1.0) == 1.0
; run: @less_or_second(1.0, nan) == nan
; run: @less_or_second(0.0, -0.0) == -0.0
; run: @less_or_second(-0.0, 0.0) == 0.0
; run: @at_least_or_second(0.0, -0.0) == 0.0
; run: @at_least_or_second(-0.0, 0.0) == -0.0
; run: @at_least_or_second(nan, 1.0) == 1.0
; run: @folded_nan() == 2.0, nan
; run: @folded_zeros() == -0.0, 0.0

define double @minnum(double %a, double %b) {
  %r = call double @llvm.minnum.f64(double %a, double %b)
  ret double %r
}

define double @maxnum(double %a, double %b) {
  %r = call double @llvm.maxnum.f64(double %a, double %b)
  ret double %r
}

define double @minimum(double %a, double %b) {
  %r = call double @llvm.minimum.f64(double %a, double %b)
  ret double %r
}

define double @maximum(double %a, double %b) {
  %r = call double @llvm.maximum.f64(double %a, double %b)
  ret double %r
}

define double @less_or_second(double %a, double %b) {
  %less = fcmp olt double %a, %b
  %r = select i1 %less, double %a, double %b
  ret double %r
}

define double @at_least_or_second(double %a, double %b) {
  %at_least = fcmp oge double %a, %b
  %r = select i1 %at_least, double %a, double %b
  ret double %r
}

define { double, double } @folded_nan() {
  %number = call double @llvm.minnum.f64(double 2.0, double 0x7FF8000000000000)
  %nan = call double @llvm.maximum.f64(double 0x7FF8000000000000, double 2.0)
  %first = insertvalue { double, double } poison, double %number, 0
  %both = insertvalue { double, double } %first, double %nan, 1
  ret { double, double } %both
}

define { double, double } @folded_zeros() {
  %least = call double @llvm.minimum.f64(double 0.0, double -0.0)
  %greatest = call double @llvm.maximum.f64(double -0.0, double 0.0)
  %first = insertvalue { double, double } poison, double %least, 0
  %both = insertvalue { double, double } %first, double %greatest, 1
  ret { double, double } %both
}

declare double @llvm.minnum.f64(double, double)
declare double @llvm.maxnum.f64(double, double)
declare double @llvm.minimum.f64(double, double)
declare double @llvm.maximum.f64(double, double)
