// RUN: XDSL_ROUNDTRIP
// RUN: XDSL_GENERIC_ROUNDTRIP

tr_kernel.kernel @every(mut %p: memref<?x?xf32>) threads [32, 1, 1] {
  %one = arith.constant 1 : i64
  tr_kernel.grid %one, %one, %one
} body(%out) {
  %i = arith.constant 0 : i64
  %zero = arith.constant 0.0 : f32
  %tile = tr_kernel.storage : memref<16x16xf16, "shared">
  // CHECK:      %a = tr_mma.load %tile[%i, %i] : !tr_mma.fragment<a, 16, 8, f16>
  // CHECK-NEXT: %b = tr_mma.transpose %a : !tr_mma.fragment<b, 8, 16, f16>
  // CHECK-NEXT: %c = tr_mma.fill %zero : !tr_mma.fragment<c, 16, 16, f32>
  // CHECK-NEXT: %d = tr_mma.matmul m16n8k8 %a, %b, %c : !tr_mma.fragment<c, 16, 16, f32>
  // CHECK-NEXT: %top = tr_mma.reduce max %d : !tr_mma.fragment<c, 16, 1, f32>
  // CHECK-NEXT: %tops = tr_mma.broadcast %top : !tr_mma.fragment<c, 16, 16, f32>
  %a = tr_mma.load %tile[%i, %i] : !tr_mma.fragment<a, 16, 8, f16>
  %b = tr_mma.transpose %a : !tr_mma.fragment<b, 8, 16, f16>
  %c = tr_mma.fill %zero : !tr_mma.fragment<c, 16, 16, f32>
  %d = tr_mma.matmul m16n8k8 %a, %b, %c : !tr_mma.fragment<c, 16, 16, f32>
  %top = tr_mma.reduce max %d : !tr_mma.fragment<c, 16, 1, f32>
  %tops = tr_mma.broadcast %top : !tr_mma.fragment<c, 16, 16, f32>
  // CHECK-NEXT: %e = tr_mma.map %d, %tops : !tr_mma.fragment<c, 16, 16, f32> {
  // CHECK:        tr_mma.yield %z
  %e = tr_mma.map %d, %tops : !tr_mma.fragment<c, 16, 16, f32> {
  ^bb0(%x: f32, %y: f32):
    %z = arith.subf %x, %y : f32
    tr_mma.yield %z
  }
  // CHECK:      tr_mma.store transposed %e, %out[%i, %i]
  // CHECK-NEXT: %a0, %a1 = tr_mma.unpack %a : i32, i32
  // CHECK-NEXT: %b0 = tr_mma.ldmatrix transposed %tile[%i, %i] : i32
  // CHECK-NEXT: %d0, %d1 = tr_mma.raw m16n8k8 f16 f16 %a0, %a1, %b0, %a0, %a1 : i32, i32
  // CHECK-NEXT: %f = tr_mma.pack %d0, %d1 : !tr_mma.fragment<c, 16, 8, f16>
  tr_mma.store transposed %e, %out[%i, %i]
  %a0, %a1 = tr_mma.unpack %a : i32, i32
  %b0 = tr_mma.ldmatrix transposed %tile[%i, %i] : i32
  %d0, %d1 = tr_mma.raw m16n8k8 f16 f16 %a0, %a1, %b0, %a0, %a1 : i32, i32
  %f = tr_mma.pack %d0, %d1 : !tr_mma.fragment<c, 16, 8, f16>
}
