// RUN: xdsl-opt %s -p tr-pad-rows | filecheck %s

// CHECK-LABEL: func.func @padded
func.func @padded(%m: i64, %n: i64) {
  // CHECK:      %[[COUNT:.*]] = arith.divui
  // CHECK-NEXT: %[[UNIT:.*]] = arith.constant 16
  // CHECK-NEXT: %[[ROUNDED:.*]] = arith.muli %[[COUNT]], %[[UNIT]]
  // CHECK:      %[[ROW:.*]] = arith.select %{{.*}}, %[[ROUNDED]], %m
  // CHECK-NEXT: %[[WIDE:.*]] = tr_loop.alloc zeroed (%[[ROW]], %n) order [1, 0]
  // CHECK:      %t = tr_loop.view %[[WIDE]] at ({{.*}}) to (%m, %n) along <[1, 0], [0, 1]>
  %t = tr_loop.alloc zeroed (%m, %n) order [1, 0] : memref<?x?xf16, strided<[1, ?]>, "cuda">
  func.return
}

// CHECK-LABEL: func.func @left_dense
// CHECK-NOT:   tr_loop.view
func.func @left_dense(%n: i64) -> memref<?x?xf32, "cuda"> {
  %c133 = arith.constant 133 : i64
  %host = tr_loop.alloc (%n, %n) : memref<?x?xf32>
  %line = tr_loop.alloc (%n) : memref<?xf32, "cuda">
  %fixed = tr_loop.alloc (%n, %c133) : memref<?x133xf32, "cuda">
  %merged = tr_loop.alloc (%n, %n) : memref<?x?xf32, "cuda">
  %flat = tr_loop.collapse %merged [0, 1] : memref<?x?xf32, "cuda"> to memref<?xf32, "cuda">
  %result = tr_loop.alloc (%n, %n) : memref<?x?xf32, "cuda">
  func.return %result : memref<?x?xf32, "cuda">
}
