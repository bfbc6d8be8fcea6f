// RUN: XDSL_ROUNDTRIP
// RUN: XDSL_GENERIC_ROUNDTRIP

// CHECK-LABEL: func.func @loops
func.func @loops(%a: i64, %b: i64, %c: i64, %x: f64, %done: i1) {
  // CHECK-NEXT: tr_loop.for %i = %a to %b step %c {
  // CHECK-NEXT: }
  tr_loop.for %i = %a to %b step %c {
  }
  // CHECK-NEXT: %r, %n = tr_loop.for "j" %j = %a to %b step %c carry(%s = %x, %t = %a) <lanes = 4, jam = 3, unroll = 2, grain = 100> {
  // CHECK-NEXT: tr_loop.yield (%s, %j)
  %r, %n = tr_loop.for "j" %j = %a to %b step %c carry(%s = %x, %t = %a) <jam = 3, lanes = 4, unroll = 2, grain = 100> {
    tr_loop.yield (%s, %j)
  }
  // CHECK: tr_loop.yield until %done
  tr_loop.for %k = %a to %b step %c {
    tr_loop.yield until %done
  }
  // CHECK: tr_loop.yield (%u) until %done
  %v = tr_loop.for %l = %a to %b step %c carry(%u = %x) {
    tr_loop.yield (%u) until %done
  }
  // CHECK: %threads = tr_loop.threads
  // CHECK-NEXT: tr_loop.fork %task < %threads {
  // CHECK-NEXT: }
  %threads = tr_loop.threads
  tr_loop.fork %task < %threads {
  }
  func.return
}

// CHECK-LABEL: func.func @arrays
func.func @arrays(%a: memref<?x?xf64>, %one: memref<f64>, %i: i64, %lane: vector<4xi64>, %mask: vector<4xi1>, %c: i1) {
  // CHECK-NEXT: %x = tr_loop.load %a[-%i - 1, 0] : f64
  %x = tr_loop.load %a[-%i - 1, 0] : f64
  // CHECK-NEXT: %v = tr_loop.load %a[%i, 2 * %i - 3 * %lane + 4] if %mask : vector<4xf64>
  %v = tr_loop.load %a[%i, %i + %i - 3 * %lane + 4] if %mask : vector<4xf64>
  // CHECK-NEXT: tr_loop.store %v, %a[%i, %lane] if %c
  tr_loop.store %v, %a[%i, %lane] if %c
  // CHECK-NEXT: tr_loop.store %x, %one[] if %c
  tr_loop.store %x, %one[] if %c
  // CHECK-NEXT: %n = tr_loop.dim %a[1]
  %n = tr_loop.dim %a[1]
  // CHECK-NEXT: %t = tr_loop.alloc zeroed (%n, %i) order [1, 0] : memref<?x?xf64, strided<[1, ?]>>
  %t = tr_loop.alloc zeroed (%n, %i) order [1, 0] : memref<?x?xf64, strided<[1, ?]>>
  // CHECK-NEXT: %cell = tr_loop.alloc () : memref<f64>
  %cell = tr_loop.alloc () : memref<f64>
  // CHECK-NEXT: %b = tr_loop.cast %a : memref<?x?xf64> to memref<?x?xf64, strided<[?, ?]>>
  %b = tr_loop.cast %a : memref<?x?xf64> to memref<?x?xf64, strided<[?, ?]>>
  // CHECK-NEXT: %swapped = tr_loop.byteswap %i : i64 -> i64
  %swapped = tr_loop.byteswap %i : i64 -> i64
  func.return
}

// CHECK-LABEL: func.func @checks
func.func @checks(%i: i64, %n: i64, %x: f64, %ok: i1) {
  // CHECK-NEXT: %p = tr_loop.index %i in %n axis 2
  %p = tr_loop.index %i in %n axis 2
  // CHECK-NEXT: tr_loop.check %ok else "ValueError" "\22{0}\22 and {1}" (%i, %x)
  tr_loop.check %ok else "ValueError" "\"{0}\" and {1}" (%i, %x)
  // CHECK-NEXT: tr_loop.check %ok else "AssertionError" ""
  tr_loop.check %ok else "AssertionError" ""
  // CHECK-NEXT: %fits = tr_loop.fits mul %i, %n
  %fits = tr_loop.fits mul %i, %n
  func.return
}
