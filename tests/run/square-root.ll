; `sqrt` is an instruction, but a negative number still sets `errno`. Under `nobuiltin` it stays a call.
; run: @root(6.25) == 2.5
; run: @root(-0.0) == -0.0
; flags: -O1
; emit: cfg
declare double @sqrt(double)

define double @root(double %x) {
  %r = call double @sqrt(double %x)
  ret double %r
}

define double @own_root(double %x) {
  %r = call double @sqrt(double %x) nobuiltin
  ret double %r
}
