// RUN: xdsl-opt %s -p tr-launches-to-gpu,tr-lower-requests | filecheck %s

tr_kernel.kernel @fill(mut %a: memref<4xf32>, %on: i1) threads [32, 1, 1] {
  %one = arith.constant 1 : i64
  tr_kernel.grid %one, %one, %one
} body(%out, %flag) {
}

// CHECK-LABEL: func.func @host
func.func @host(%a: memref<4xf32>, %twin: memref<4xf32, "cuda">, %on: i1) {
  // The task begins, and a failed request leaves the function.
  // CHECK:      %[[BEGIN:.*]] = arith.constant 7 : i64
  // CHECK:      %[[TOKEN:.*]] = {{.*}}treadle.request{{.*}}%[[BEGIN]],
  // CHECK:      arith.constant -1 : i32
  // CHECK-NEXT: tr_llvm.exit
  %task = tr_place.async "cuda" {
    // The launch takes six slots, as the array's type fixes its extent and its stride.
    // CHECK:      arith.extui %on : i1 to i8
    // CHECK:      arith.constant 5 : i64
    // CHECK-NEXT: arith.constant 6 : i64
    // CHECK:      treadle.request
    tr_place.launch @fill on "cuda" (%twin, %on)
    // CHECK:      treadle.request
    tr_place.copy %twin to %a
    // CHECK:      treadle.request
  }
  // CHECK:      llvm.store %[[TOKEN]],
  // CHECK-NEXT: arith.constant 10 : i64
  // CHECK-NOT:  tr_place
  tr_place.await %task
  func.return
}
