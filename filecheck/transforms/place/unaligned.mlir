// RUN: xdsl-opt %s -p tr-split-unaligned | filecheck %s

!records = memref<?x3xi32, strided<[3, 1]>>

// `x` is aligned to four bytes only. `id` is aligned, and the host needs no alignment.
// CHECK-LABEL: func.func @f
// CHECK:       %[[X:.*]] = tr_loop.field %{{.*}} at 0 {{.*}} to memref<?x?x2xi32
// CHECK:       tr_place.on
// CHECK:       tr_loop.load %[[X]][%i, 0, 0] : i32
// CHECK:       tr_loop.load %[[X]][%i, 0, 1] : i32
// CHECK:       tr_loop.load %id[%i, 0] : f32
// CHECK:       tr_loop.store %{{.*}}, %[[X]][%j, 0, 0]
// CHECK:       tr_loop.store %{{.*}}, %[[X]][%j, 0, 1]
// CHECK:       tr_loop.load %x[%j, 0] : f64
func.func @f(%p: !records, %i: i64, %j: i64) -> f64 {
  %id = tr_loop.field %p at 0 : !records to memref<?x1xf32, strided<[3, 1]>>
  %x = tr_loop.field %p at 4 : !records to memref<?x1xf64, strided<[?, 1]>>
  tr_place.on "sim" {
    %v = tr_loop.load %x[%i, 0] : f64
    %n = tr_loop.load %id[%i, 0] : f32
    tr_loop.store %v, %x[%j, 0]
  }
  %r = tr_loop.load %x[%j, 0] : f64
  func.return %r : f64
}
