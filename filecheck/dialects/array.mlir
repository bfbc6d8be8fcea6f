// RUN: XDSL_GENERIC_ROUNDTRIP

func.func @every(%a: memref<?xf64>, %n: i64, %one: i64, %x: f64, %flags: memref<?xi1>) -> memref<?xf64> {
  // CHECK: %t = tr_array.read (%a) to (%n) : tensor<?xf64>
  %t = tr_array.read (%a) to (%n) : tensor<?xf64>
  // CHECK-NEXT: tr_array.reshape (%t) to (%n, %one) : tensor<?x?xf64>
  %column = tr_array.reshape (%t) to (%n, %one) : tensor<?x?xf64>
  // CHECK-NEXT: tr_array.broadcast (%column) to (%n, %n)
  %square = tr_array.broadcast (%column) to (%n, %n) : tensor<?x?xf64>
  // CHECK-NEXT: tr_array.permute (%square) axes [1, 0] to (%n, %n)
  %rows = tr_array.permute (%square) axes [1, 0] to (%n, %n) : tensor<?x?xf64>
  // CHECK-NEXT: tr_array.flip (%t) axes [0] to (%n)
  %back = tr_array.flip (%t) axes [0] to (%n) : tensor<?xf64>
  // CHECK-NEXT: tr_array.slice (%t, %one, %one) to (%one)
  %second = tr_array.slice (%t, %one, %one) to (%one) : tensor<?xf64>
  // CHECK-NEXT: tr_array.pad (%second, %x, %one) to (%n)
  %padded = tr_array.pad (%second, %x, %one) to (%n) : tensor<?xf64>
  // CHECK-NEXT: tr_array.map () to (%n) : tensor<?xi64> {
  // CHECK: tr_array.yield (%i)
  %iota = tr_array.map () to (%n) : tensor<?xi64> {
  ^bb0(%i: i64):
    tr_array.yield (%i)
  }
  // CHECK: tr_array.reduce (%t, %x) axes [0] : tensor<f64> {
  %last = tr_array.reduce (%t, %x) axes [0] : tensor<f64> {
  ^bb0(%s: f64, %e: f64):
    tr_array.yield (%e)
  }
  // CHECK: tr_array.scan (%t, %x) axes [0] to (%n) : tensor<?xf64> {
  %firsts = tr_array.scan (%t, %x) axes [0] to (%n) : tensor<?xf64> {
  ^bb0(%s: f64, %e: f64):
    tr_array.yield (%s)
  }
  // CHECK: tr_array.contract (%rows, %t) axes [0, 1, 1] to (%n)
  %product = tr_array.contract (%rows, %t) axes [0, 1, 1] to (%n) : tensor<?xf64>
  // CHECK-NEXT: tr_array.gather (%t, %iota) to (%n)
  %picked = tr_array.gather (%t, %iota) to (%n) : tensor<?xf64>
  // CHECK-NEXT: tr_array.scatter (%t, %back, %iota) to (%n) : tensor<?xf64> {
  %put = tr_array.scatter (%t, %back, %iota) to (%n) : tensor<?xf64> {
  ^bb0(%old: f64, %new: f64):
    tr_array.yield (%new)
  }
  // CHECK: tr_array.nonzero (%mask) to (%one) : tensor<?xi64>
  %mask = tr_array.read (%flags) to (%n) : tensor<?xi1>
  %where = tr_array.nonzero (%mask) to (%one) : tensor<?xi64>
  // CHECK: tr_array.concatenate (%t) axes [0] to (%n)
  %joined = tr_array.concatenate (%t) axes [0] to (%n) : tensor<?xf64>
  // CHECK-NEXT: tr_array.extract (%last) : f64
  %y = tr_array.extract (%last) : f64
  // CHECK-NEXT: tr_array.write (%put, %a)
  tr_array.write (%put, %a)
  // CHECK-NEXT: tr_array.buffer (%joined) : memref<?xf64>
  %b = tr_array.buffer (%joined) : memref<?xf64>
  func.return %b : memref<?xf64>
}
