; A loop that starts two thousand parameters from one constant.
define i64 @count(i64 %n) {
entry:
  br label %loop
loop:
  %sum = phi i131071 [ 0, %entry ], [ %more, %loop ]
  %left = phi i64 [ %n, %entry ], [ %next, %loop ]
  %step = zext i64 %left to i131071
  %more = add i131071 %sum, %step
  %next = sub i64 %left, 1
  %done = icmp eq i64 %next, 0
  br i1 %done, label %exit, label %loop
exit:
  %high = lshr i131071 %more, 131000
  %both = or i131071 %high, %more
  %low = trunc i131071 %both to i64
  ret i64 %low
}
