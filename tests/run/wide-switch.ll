; A switch on an i128 looks at both halves, also when its cases are dense and lie across the limit of 64 bits.
; run: @choose(-2, 0) == 1
; run: @choose(-1, 0) == 2
; run: @choose(0, 1) == 3
; run: @choose(1, 1) == 4
; run: @choose(-1, -1) == 5
; run: @choose(0, 0) == 0
; run: @choose(-2, 1) == 0
; run: @choose(0, 2) == 0

define i32 @choose(i64 %low, i64 %high) {
entry:
  %wide_low = zext i64 %low to i128
  %wide_high = zext i64 %high to i128
  %shifted = shl i128 %wide_high, 64
  %index = or i128 %shifted, %wide_low
  switch i128 %index, label %done [
    i128 18446744073709551614, label %one
    i128 18446744073709551615, label %two
    i128 18446744073709551616, label %three
    i128 18446744073709551617, label %four
    i128 -1, label %five
  ]
one:
  br label %done
two:
  br label %done
three:
  br label %done
four:
  br label %done
five:
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ 1, %one ], [ 2, %two ], [ 3, %three ], [ 4, %four ], [ 5, %five ]
  ret i32 %r
}
