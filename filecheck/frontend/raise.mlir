// RUN: xdsl-opt %s -p tr-raise,tr-simplify | filecheck %s

// CHECK-LABEL: @shift
// CHECK:         tr_loop.for "i" %[[I:\w+]] =
// CHECK:           tr_loop.index
// CHECK:           %[[X:\w+]] = tr_loop.load %a
// CHECK:           arith.addf %[[X]], %[[X]] fastmath<reassoc,contract>
// CHECK:           tr_loop.store
func.func @shift(%a: memref<?xf32>, %n: index) {
  affine.for %i = 0 to %n {
    %x = affine.load %a[symbol(%n) - %i] : memref<?xf32>
    %y = arith.addf %x, %x : f32
    affine.store %y, %a[%i] : memref<?xf32>
  }
  return
}

// The argument is copied once, and the copy is then updated in place.
// CHECK-LABEL: @twice
// CHECK:         %[[R:\w+]] = tr_loop.alloc
// CHECK-NOT:     tr_loop.alloc
// CHECK:         tr_loop.check {{.*}} "ValueError" "linalg.matvec
// CHECK-NOT:     tr_loop.alloc
// CHECK:         func.return
func.func @twice(%m: tensor<?x?xf32>, %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0 = linalg.matvec ins(%m, %x : tensor<?x?xf32>, tensor<?xf32>) outs(%y : tensor<?xf32>) -> tensor<?xf32>
  %1 = linalg.matvec ins(%m, %x : tensor<?x?xf32>, tensor<?xf32>) outs(%0 : tensor<?xf32>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}
