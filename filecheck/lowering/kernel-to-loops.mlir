// RUN: xdsl-opt --split-input-file --verify-diagnostics -p tr-kernel-to-loops %s | filecheck %s

// A barrier in a loop: the loop stays outside the threads, and the loaded value is saved.
// CHECK-LABEL: func.func @rotate(%p: memref<?x8xf32>)
// CHECK:       tr_loop.for "group.x" %[[G:\w+]] =
// CHECK:         %[[RING:\w+]] = tr_loop.alloc zeroed {{.*}} : memref<8xf32
// CHECK:         %[[SAVED:\w+]] = tr_loop.alloc ({{.*}} : memref<8xf32
// CHECK:         tr_loop.for "step"
// CHECK:           tr_loop.for "thread.x" %[[T:\w+]] =
// CHECK:             tr_loop.check {{.*}} "IndexError"
// CHECK:             tr_loop.index %[[G]]
// CHECK:             %[[X:\w+]] = tr_loop.load %p
// CHECK:             tr_loop.store %[[X]], %[[RING]]
// CHECK-NEXT:        tr_loop.store %[[X]], %[[SAVED]][%[[T]]]
// CHECK:           tr_loop.for "thread.x" %[[U:\w+]] =
// CHECK:             tr_loop.load %[[SAVED]][%[[U]]]
// CHECK:             tr_loop.load %[[RING]]
// CHECK-NOT:   tr_kernel
tr_kernel.kernel @rotate(mut %p: memref<?x8xf32>) threads [8, 1, 1] {
  %n = tr_loop.dim %p[0]
  %one = arith.constant 1 : i64
  tr_kernel.grid %n, %one, %one
} body(%a) {
  %g = tr_kernel.id group x : i64
  %t = tr_kernel.id thread x : i64
  %ring = tr_kernel.storage : memref<8xf32, "shared">
  %one = arith.constant 1 : i64
  %four = arith.constant 4 : i64
  tr_loop.for "step" %k = %one to %four step %one {
    %x = tr_loop.load %a[%g, %t] : f32
    tr_loop.store %x, %ring[%t]
    tr_kernel.barrier group
    %y = tr_loop.load %ring[7 - %t] : f32
    %z = arith.addf %x, %y : f32
    tr_loop.store %z, %a[%g, %t]
    tr_kernel.barrier group
  }
}

// -----

// A fragment is a matrix for each warp, and a product accumulates in place.
// CHECK-LABEL: func.func @product
// CHECK:       tr_loop.for "warp"
// CHECK-NOT:     "lane"
// CHECK:         tr_loop.for "mma.k"
// CHECK:           arith.mulf {{.*}} fastmath<reassoc,contract> : f64
// CHECK-NOT:   tr_mma
tr_kernel.kernel @product(mut %p: memref<8x8xf64>) threads [32, 1, 1] {
  %one = arith.constant 1 : i64
  tr_kernel.grid %one, %one, %one
} body(%out) {
  %i = arith.constant 0 : i64
  %a = tr_mma.load %out[%i, %i] : !tr_mma.fragment<a, 8, 4, f64>
  %b = tr_mma.transpose %a : !tr_mma.fragment<b, 4, 8, f64>
  %c = tr_mma.load %out[%i, %i] : !tr_mma.fragment<c, 8, 8, f64>
  %d = tr_mma.matmul m8n8k4 %a, %b, %c : !tr_mma.fragment<c, 8, 8, f64>
  tr_mma.store %d, %out[%i, %i]
}

// -----

// CHECK: kernel `nap` has inline PTX, which the CPU cannot run
tr_kernel.kernel @nap() threads [1, 1, 1] {
  %one = arith.constant 1 : i64
  tr_kernel.grid %one, %one, %one
} body() {
  tr_kernel.ptx "nanosleep.u32 10;" () arch 75
}
