; A `<4 x i1>` crosses a call as a `<4 x i32>` does, and only the low bit of each lane counts.
; run: @through_mask(6) == 1100

define <4 x i1> @invert(<4 x i1> %mask) noinline {
  %inverted = xor <4 x i1> %mask, splat (i1 true)
  ret <4 x i1> %inverted
}

define i32 @through_mask(i32 %last) {
  %lanes = insertelement <4 x i32> <i32 3, i32 -1, i32 2, i32 0>, i32 %last, i32 3
  %inverted = call <4 x i32> @invert(<4 x i32> %lanes)
  %bits = and <4 x i32> %inverted, splat (i32 1)
  %digits = mul <4 x i32> %bits, <i32 1, i32 10, i32 100, i32 1000>
  %number = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %digits)
  ret i32 %number
}

declare i32 @llvm.vector.reduce.add.v4i32(<4 x i32>)
