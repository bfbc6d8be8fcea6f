// RUN: xdsl-opt %s -p tr-launches-to-gpu | filecheck %s

// CHECK:      attributes {tr_place.device = "cuda:1"}
// CHECK-NEXT: "gpu.module"() <{sym_name = "tr.kernels"}>
// CHECK:      sym_name = "tr_fill"
// CHECK-NOT:  unused
tr_kernel.kernel @fill(%s: f32, mut %a: memref<?xf32>) threads [32, 1, 1] {
  %n = tr_loop.dim %a[0]
  %one = arith.constant 1 : i64
  %ok = arith.cmpi sge, %n, %one : i64
  tr_loop.check %ok else "ValueError" "empty" ()
  tr_kernel.grid %n, %one, %one
} body(%value, %out) {
}

tr_kernel.kernel @unused() threads [1, 1, 1] {
  %one = arith.constant 1 : i64
  tr_kernel.grid %one, %one, %one
} body() {
}

// CHECK-LABEL: func.func @host
func.func @host(%x: memref<?xf32, "cuda:1">, %y: f32) {
  // CHECK-NEXT: %n = tr_loop.dim %x[0]
  // CHECK:      tr_loop.check %ok else "ValueError"
  // CHECK:      "gpu.launch_func"(%n, %one, %one, %{{.*}}, %y, %x) <{kernel = @tr.kernels::@tr_fill
  // CHECK-SAME: tr_place.mutable = array<i64: 1>
  tr_place.launch @fill on "cuda" (%y, %x)
  func.return
}
