; A variable that is `externally_initialized` is loaded, although no code stores to it.
; emit: cfg
@setting = internal externally_initialized global i32 0

define i32 @get() {
  %value = load i32, ptr @setting
  ret i32 %value
}
; ---- expect ----
rivus cfg 1

data @setting internal keep align 4 = {zero 4}

func @get() -> i32 {
b0:
    v0: i32 = load @setting !6
    return v0
}
