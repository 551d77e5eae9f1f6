; Masked accesses, with lanes at fixed places and packed together. Each argument is a mask, whose lowest bit is for the
; first lane. Each result has a decimal digit for each lane, starting with the first.
; run: @load(10) == 5274
; run: @gather(3) == 4378
; run: @store(10) == 5274
; run: @expanding_load(0) == 5678
; run: @expanding_load(10) == 5172
; run: @expanding_load(15) == 1234
; run: @compressing_store(0) == 5678
; run: @compressing_store(10) == 2478
; run: @compressing_store(15) == 1234
; run: @expand(13) == 1623
; run: @compress(13) == 1348

@counting = constant [4 x i32] [i32 1, i32 2, i32 3, i32 4]

define i32 @digits(<4 x i32> %lanes) {
  %scaled = mul <4 x i32> %lanes, <i32 1000, i32 100, i32 10, i32 1>
  %number = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %scaled)
  ret i32 %number
}

define <4 x i1> @mask(i32 %bits) {
  %low = trunc i32 %bits to i4
  %mask = bitcast i4 %low to <4 x i1>
  ret <4 x i1> %mask
}

define i32 @load(i32 %bits) {
  %mask = call <4 x i1> @mask(i32 %bits)
  %lanes = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr @counting, <4 x i1> %mask, <4 x i32> <i32 5, i32 6, i32 7, i32 8>)
  %number = call i32 @digits(<4 x i32> %lanes)
  ret i32 %number
}

define i32 @gather(i32 %bits) {
  %mask = call <4 x i1> @mask(i32 %bits)
  %addresses = getelementptr i32, ptr @counting, <4 x i64> <i64 3, i64 2, i64 1000000000, i64 0>
  %lanes = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> %addresses, <4 x i1> %mask,
      <4 x i32> <i32 5, i32 6, i32 7, i32 8>)
  %number = call i32 @digits(<4 x i32> %lanes)
  ret i32 %number
}

define i32 @store(i32 %bits) {
  %mask = call <4 x i1> @mask(i32 %bits)
  %memory = alloca <4 x i32>
  store <4 x i32> <i32 5, i32 6, i32 7, i32 8>, ptr %memory
  call void @llvm.masked.store.v4i32.p0(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, ptr %memory, <4 x i1> %mask)
  %lanes = load <4 x i32>, ptr %memory
  %number = call i32 @digits(<4 x i32> %lanes)
  ret i32 %number
}

define i32 @expanding_load(i32 %bits) {
  %mask = call <4 x i1> @mask(i32 %bits)
  %lanes = call <4 x i32> @llvm.masked.expandload.v4i32(ptr @counting, <4 x i1> %mask,
      <4 x i32> <i32 5, i32 6, i32 7, i32 8>)
  %number = call i32 @digits(<4 x i32> %lanes)
  ret i32 %number
}

define i32 @compressing_store(i32 %bits) {
  %mask = call <4 x i1> @mask(i32 %bits)
  %memory = alloca <4 x i32>
  store <4 x i32> <i32 5, i32 6, i32 7, i32 8>, ptr %memory
  call void @llvm.masked.compressstore.v4i32(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, ptr %memory, <4 x i1> %mask)
  %lanes = load <4 x i32>, ptr %memory
  %number = call i32 @digits(<4 x i32> %lanes)
  ret i32 %number
}

define i32 @expand(i32 %bits) {
  %mask = call <4 x i1> @mask(i32 %bits)
  %lanes = call <4 x i32> @llvm.x86.avx512.mask.expand.v4i32(<4 x i32> <i32 1, i32 2, i32 3, i32 4>,
      <4 x i32> <i32 5, i32 6, i32 7, i32 8>, <4 x i1> %mask)
  %number = call i32 @digits(<4 x i32> %lanes)
  ret i32 %number
}

define i32 @compress(i32 %bits) {
  %mask = call <4 x i1> @mask(i32 %bits)
  %lanes = call <4 x i32> @llvm.x86.avx512.mask.compress.v4i32(<4 x i32> <i32 1, i32 2, i32 3, i32 4>,
      <4 x i32> <i32 5, i32 6, i32 7, i32 8>, <4 x i1> %mask)
  %number = call i32 @digits(<4 x i32> %lanes)
  ret i32 %number
}

declare i32 @llvm.vector.reduce.add.v4i32(<4 x i32>)
declare <4 x i32> @llvm.masked.load.v4i32.p0(ptr, <4 x i1>, <4 x i32>)
declare <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr>, <4 x i1>, <4 x i32>)
declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, <4 x i1>)
declare <4 x i32> @llvm.masked.expandload.v4i32(ptr, <4 x i1>, <4 x i32>)
declare void @llvm.masked.compressstore.v4i32(<4 x i32>, ptr, <4 x i1>)
declare <4 x i32> @llvm.x86.avx512.mask.expand.v4i32(<4 x i32>, <4 x i32>, <4 x i1>)
declare <4 x i32> @llvm.x86.avx512.mask.compress.v4i32(<4 x i32>, <4 x i32>, <4 x i1>)
