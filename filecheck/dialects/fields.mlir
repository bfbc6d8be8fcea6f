// RUN: xdsl-opt --split-input-file --verify-diagnostics %s | filecheck %s

// CHECK: tr_loop.field %p at 4 : memref<?x7xi32> to memref<?x3xf64, strided<[?, 1]>>
func.func @f(%p: memref<?x7xi32>) {
  %v = tr_loop.field %p at 4 : memref<?x7xi32> to memref<?x3xf64, strided<[?, 1]>>
  func.return
}

// -----

// CHECK: a record must have a fixed extent and no gaps
func.func @f(%p: memref<?x?xi32>) {
  %v = tr_loop.field %p at 4 : memref<?x?xi32> to memref<?x3xf64, strided<[?, 1]>>
  func.return
}

// -----

// CHECK: a field needs fixed extents
func.func @f(%p: memref<?x7xi32>) {
  %v = tr_loop.field %p at 4 : memref<?x7xi32> to memref<?x?xf64, strided<[?, 1]>>
  func.return
}

// -----

// CHECK: a field must have no gaps
func.func @f(%p: memref<?x7xi32>) {
  %v = tr_loop.field %p at 4 : memref<?x7xi32> to memref<?x2xf64, strided<[?, 2]>>
  func.return
}

// -----

// CHECK: a field must lie in its record
func.func @f(%p: memref<?x7xi32>) {
  %v = tr_loop.field %p at 8 : memref<?x7xi32> to memref<?x3xf64, strided<[?, 1]>>
  func.return
}
