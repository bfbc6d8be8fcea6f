// RUN: xdsl-opt --split-input-file -p tr-expand-collectives %s | filecheck %s

// CHECK-LABEL: @sum
// CHECK:         %[[TOTALS:\w+]] = tr_kernel.storage : memref<2xf32, "shared">
// CHECK-COUNT-5: tr_kernel.shuffle xor
// CHECK:         tr_loop.store {{.*}}, %[[TOTALS]]
// CHECK-NEXT:    tr_kernel.barrier group
// CHECK:         tr_loop.load %[[TOTALS]]
// CHECK:         tr_kernel.shuffle xor
// CHECK-NOT:     tr_kernel.shuffle
tr_kernel.kernel @sum(%p: f32) threads [64, 1, 1] {
  %one = arith.constant 1 : i64
  tr_kernel.grid %one, %one, %one
} body(%x) {
  %sum = tr_kernel.reduce group add %x : f32
}

// -----

// CHECK-LABEL: @tiles
// CHECK:         tr_kernel.copy_async {{.*}} count [8]
// CHECK-NOT:     tr_kernel.copy_async
// CHECK:         tr_mma.ldmatrix %tile{{.*}} : i32, i32, i32, i32
// CHECK:         tr_mma.ldmatrix transposed %tile{{.*}} : i32, i32, i32, i32
// CHECK:         tr_loop.for {{.*}} carry(%{{\w+}} = %{{\w+}}, %{{\w+}} = %{{\w+}}, %{{\w+}} = %{{\w+}}, %{{\w+}} = %{{\w+}})
// CHECK-COUNT-2:   tr_mma.raw m16n8k16 f16 f16
// CHECK-NEXT:      tr_loop.yield
// CHECK-NOT:     fragment
tr_kernel.kernel @tiles(mut %p: memref<?x?xf16>) threads [32, 1, 1] {
  %one = arith.constant 1 : i64
  tr_kernel.grid %one, %one, %one
} body(%data) {
  %i = arith.constant 0 : i64
  %step = arith.constant 1 : i64
  %n = tr_loop.dim %data[0]
  %zero = arith.constant 0.0 : f16
  %tile = tr_kernel.storage : memref<16x16xf16, "shared">
  tr_kernel.copy_tile async %data[%i, %i], %tile[%i, %i] extents [16, 16]
  %a = tr_mma.load %tile[%i, %i] : !tr_mma.fragment<a, 16, 16, f16>
  %b = tr_mma.load %tile[%i, %i] : !tr_mma.fragment<b, 16, 16, f16>
  %c = tr_mma.fill %zero : !tr_mma.fragment<c, 16, 16, f16>
  %last = tr_loop.for %k = %i to %n step %step carry(%s = %c) {
    %d = tr_mma.matmul m16n8k16 %a, %b, %s : !tr_mma.fragment<c, 16, 16, f16>
    tr_loop.yield (%d)
  }
  tr_mma.store %last, %data[%i, %i]
}
