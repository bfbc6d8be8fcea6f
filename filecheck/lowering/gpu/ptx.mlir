// The same PTX comes from the kernel, from its lowered form, and from each pass in turn.
// RUN: xdsl-opt -t tr-ptx %s | filecheck %s
// RUN: xdsl-opt -p tr-kernels-to-gpu %s | xdsl-opt -t tr-ptx | filecheck %s
// RUN: xdsl-opt -p tr-lower-to-nvvm %s | xdsl-opt -t tr-ptx | filecheck %s
// RUN: xdsl-opt -p 'tr-expand-collectives,tr-kernels-to-gpu,tr-expand-math{arch=sm_80},tr-expand-narrow-floats{arch=sm_80},tr-gpu-to-nvvm' %s \
// RUN:   | xdsl-opt -p tr-expand-arithmetic,tr-lower-loops | xdsl-opt -p tr-lower-to-blocks,tr-lower-arithmetic \
// RUN:   | xdsl-opt -t tr-ptx | filecheck %s
// RUN: xdsl-opt -t 'tr-ptx{arch=sm_90 aligned=true}' %s | filecheck %s --check-prefix ALIGNED
// RUN: xdsl-opt --verify-diagnostics -p 'tr-lower-to-nvvm{arch=sm_75}' %s | filecheck %s --check-prefix OLD

// CHECK:       .target sm_80
// CHECK:       .entry tr_square(
// CHECK:       .reqntid 32, 1, 1
// CHECK:       cp.async.cg.shared.global [%r{{[0-9]+}}], [%rd{{[0-9]+}}], 16
// CHECK:       cp.async.wait_group 0;
// CHECK:       bar.sync 0;
// CHECK:       ldmatrix.sync.aligned.m8n8.x4.shared.b16
// CHECK:       ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16
// CHECK:       mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32

// ALIGNED:     .target sm_90
// ALIGNED:     .ptr .global .align 16 tr_square_param_1
// ALIGNED-NOT: ld.global
// ALIGNED:     .loc {{[0-9]+}} 12 1
// ALIGNED:     .file {{[0-9]+}} "square.py"

// OLD:         sm_75 does not have the tensor-core multiply `m16n8k16 bf16 f32`
// OLD-NEXT:    m16n8k8 f16 f32
tr_kernel.kernel @square(mut %c: memref<16x8xf32>, %a: memref<16x16xbf16>) threads [32, 1, 1] {
  %one = arith.constant 1 : i64
  tr_kernel.grid %one, %one, %one
} body(%c, %a) {
  %tile = tr_kernel.storage : memref<16x16xbf16, "shared">
  %o = arith.constant 0 : i64
  tr_kernel.copy_tile async %a[%o, %o], %tile[%o, %o] extents [16, 16]
  tr_kernel.commit
  tr_kernel.wait pending [0]
  tr_kernel.barrier group
  %left = tr_mma.load %tile[%o, %o] : !tr_mma.fragment<a, 16, 16, bf16>
  %right = tr_mma.load %tile[%o, %o] : !tr_mma.fragment<b, 16, 8, bf16>
  %zero = arith.constant 0.0 : f32
  %start = tr_mma.fill %zero : !tr_mma.fragment<c, 16, 8, f32>
  %sum = tr_mma.matmul m16n8k16 %left, %right, %start : !tr_mma.fragment<c, 16, 8, f32> loc("square.py":12:1)
  tr_mma.store %sum, %c[%o, %o]
}
