; A loop of a function that may be part of the C library stays a loop.
; passes: idioms
; emit: cfg
define void @fill(ptr %p, i64 %n) "no-builtins" {
entry:
  br label %head
head:
  %i = phi i64 [ 0, %entry ], [ %next, %head ]
  %at = getelementptr i8, ptr %p, i64 %i
  store i8 0, ptr %at
  %next = add i64 %i, 1
  %again = icmp ne i64 %next, %n
  br i1 %again, label %head, label %done
done:
  ret void
}
; ---- expect ----
rivus cfg 1

func @fill(ptr, i64) no_builtins {
b0(v0: ptr, v1: i64):
    jump b1(0)
b1(v2: i64):
    v3: ptr = ptradd v0, v2 !9
    store v3, i8 0 !10
    v4: i64 = add v2, 1 !11
    v5: bool = icmp ne v4, v1 !12
    branch v5, b1(v4), b2
b2:
    return
}
