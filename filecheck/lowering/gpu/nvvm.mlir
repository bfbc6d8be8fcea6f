// RUN: xdsl-opt --split-input-file -p tr-kernels-to-gpu,tr-gpu-to-nvvm %s | xdsl-opt --split-input-file | filecheck %s

// Only what the type leaves open is passed, and a grid may be launched in pieces along y.
// CHECK-LABEL: llvm.func @tr_words(
// CHECK-SAME:    !llvm.ptr<1> {tr_nvvm.word = ["data", 0 : i64, 0 : i64, 4 : i64]}
// CHECK-SAME:    i64 {tr_nvvm.word = ["extent", 0 : i64, 0 : i64, 1 : i64]}
// CHECK-SAME:    i8 {tr_nvvm.word = ["value", 1 : i64]}
// CHECK-SAME:    i32 {tr_nvvm.word = ["first_group", 0 : i64, 1 : i64]})
// CHECK:         tr_nvvm.special "ctaid.y" below 65535
// CHECK:         tr_nvvm.atomic "add.f" "relaxed" "gpu" {{.*}} -> ()
tr_kernel.kernel @words(mut %a: memref<?x4xf32>, %on: i1) threads [32, 1, 1] {
  %one = arith.constant 1 : i64
  tr_kernel.grid %one, %one, %one
} body(%a, %on) {
  %y = tr_kernel.id group y : i64
  %x = arith.constant 1.0 : f32
  %old = tr_kernel.atomic add %a[%y, %y], %x : f32
}

// -----

// A shared array is known to be aligned, and a parameter is tested.
// CHECK-LABEL: llvm.func @tr_wide(
// CHECK-SAME:    tr_nvvm.dynamic_bytes = 65536
// CHECK:         tr_nvvm.shared 0
// CHECK-NOT:     scf.if
// CHECK:         llvm.load {{.*}}alignment = 16{{.*}} !llvm.ptr<3> -> vector<4xf32>
// CHECK:         llvm.ptrtoint
// CHECK:         scf.if
// CHECK-NEXT:      llvm.store {{.*}}alignment = 16
// CHECK-NEXT:    } else {
// CHECK-COUNT-4:   llvm.store {{.*}}alignment = 4
tr_kernel.kernel @wide(mut %a: memref<?xf32>) threads [32, 1, 1] {
  %one = arith.constant 1 : i64
  tr_kernel.grid %one, %one, %one
} body(%a) {
  %tile = tr_kernel.storage : memref<16384xf32, "shared">
  %t = tr_kernel.id thread x : i64
  %lane = tr_simd.step : vector<4xi64>
  %v = tr_loop.load %tile[4 * %t + %lane] : vector<4xf32>
  tr_loop.store %v, %a[4 * %t + %lane]
}

// -----

// The barrier also tells the group whether a thread has failed.
// CHECK-LABEL: llvm.func @tr_fails(
// CHECK-SAME:    tr_nvvm.word = ["errors"]
// CHECK-SAME:    tr_llvm.errors = {{.*}}"ValueError", "no"
// CHECK:         %[[FAILED:.*]] = scf.if
// CHECK:           tr_nvvm.atomic "cas.b"
// CHECK-NEXT:      tr_llvm.exit
// CHECK:         {tr_llvm.catches}
// CHECK-NEXT:    tr_nvvm.any %[[FAILED]]
// CHECK:           tr_llvm.exit
// CHECK-NOT:     tr_nvvm.barrier
tr_kernel.kernel @fails(%ok: i1) threads [32, 1, 1] {
  %one = arith.constant 1 : i64
  tr_kernel.grid %one, %one, %one
} body(%ok) {
  tr_loop.check %ok else "ValueError" "no"
  tr_kernel.barrier group
}

// -----

// A ring's slot is carried, and a loop over registers is to be unrolled whole.
// CHECK-LABEL: llvm.func @tr_ring(
// CHECK:         scf.while {{.*}} (i64, i32) -> (i64, i32)
// CHECK-NOT:       arith.remui
// CHECK:           tr_nvvm.copy 4
// CHECK:         tr_nvvm.commit
// CHECK:         llvm.store {{.*}} f32, !llvm.ptr{{$}}
// CHECK:         tr_llvm.unroll = 0
tr_kernel.kernel @ring(%a: memref<?xf32>) threads [1, 1, 1] {
  %one = arith.constant 1 : i64
  tr_kernel.grid %one, %one, %one
} body(%a) {
  %ring = tr_kernel.storage : memref<3xf32, "shared">
  %own = tr_kernel.storage : memref<3xf32, "register">
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %three = arith.constant 3 : i64
  %n = tr_loop.dim %a[0]
  tr_loop.for %i = %zero to %n step %one {
    %slot = arith.remui %i, %three : i64
    tr_kernel.copy_async %a[%i], %ring[%slot], %one count [1]
    tr_loop.yield
  }
  tr_kernel.commit
  %x = arith.constant 0.0 : f32
  tr_loop.for %j = %zero to %three step %one {
    tr_loop.store %x, %own[%j]
    tr_loop.yield
  }
}
