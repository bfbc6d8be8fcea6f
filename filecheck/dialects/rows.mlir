// RUN: XDSL_ROUNDTRIP
// RUN: sed 's/<.?, 2.>/<[?, 1]>/' %s | xdsl-opt --verify-diagnostics | filecheck %s --check-prefix=STRIDES

!whole = memref<?xf64, strided<[2]>>

// CHECK: tr_loop.rows %a from %start every %n (%m, %n) : memref<?xf64, strided<[2]>> to memref<?x?xf64
func.func @rows(%a: !whole, %start: i64, %m: i64, %n: i64) {
  %v = tr_loop.rows %a from %start every %n (%m, %n) : !whole to memref<?x?xf64, strided<[?, 2]>>
  func.return
}

// STRIDES: must make two dynamic axes of the first, and keep the others
