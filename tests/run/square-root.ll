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
; ---- expect ----
rivus cfg 1

func @sqrt(f64) -> f64

func @root(f64) -> f64 {
b0(v0: f64):
    v1: f64 = fsqrt v0 !9
    v2: bool = fcmp olt v0, 0.0 !9
    branch v2, b1, b2(v1) weight 2000
b1:
    v3: f64 = call (f64) -> f64 no_unwind to @sqrt(v0) !9
    jump b2(v3)
b2(v4: f64):
    return v4
}

func @own_root(f64) -> f64 {
b0(v0: f64):
    v1: f64 = call no_inline @sqrt(v0) !14
    return v1
}
