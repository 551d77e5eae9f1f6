; Folded narrow arithmetic wraps before it is compared or extended, and a negative constant fills all of an i128.
; run: @byte_sum() == true
; run: @short_product() == true
; run: @chained_sums(0) == 44
; run: @high_half() == -1

define i1 @byte_sum() {
  %sum = add i8 200, 100
  %same = icmp eq i8 %sum, 44
  ret i1 %same
}

define i1 @short_product() {
  %product = mul i16 300, 200
  %negative = icmp slt i16 %product, -5535
  ret i1 %negative
}

define i32 @chained_sums(i8 %x) {
  %first = add i8 %x, 200
  %second = add i8 %first, 100
  %wide = zext i8 %second to i32
  ret i32 %wide
}

define i64 @high_half() {
  %wide = sext i8 -3 to i128
  %high = lshr i128 %wide, 64
  %r = trunc i128 %high to i64
  ret i64 %r
}
