// RUN: XDSL_ROUNDTRIP
// RUN: XDSL_GENERIC_ROUNDTRIP

func.func @f(%p: !llvm.ptr, %x: f64, %at: vector<4xi64>, %status: i32, %c: i1) {
  // CHECK: %v = tr_llvm.splat %x : vector<4xf64>
  %v = tr_llvm.splat %x : vector<4xf64>
  // CHECK-NEXT: %n = tr_llvm.fptosi %x : f64 to i64
  %n = tr_llvm.fptosi %x : f64 to i64
  // CHECK-NEXT: %u = tr_llvm.fptoui %v : vector<4xf64> to vector<4xi8>
  %u = tr_llvm.fptoui %v : vector<4xf64> to vector<4xi8>
  // CHECK-NEXT: %y = tr_llvm.uitofp %n : i64 to f32
  %y = tr_llvm.uitofp %n : i64 to f32
  // CHECK-NEXT: %some = tr_llvm.freeze %n : i64
  %some = tr_llvm.freeze %n : i64
  // CHECK-NEXT: %m = tr_llvm.fcmp 4, %v, %v : vector<4xf64> -> vector<4xi1>
  %m = tr_llvm.fcmp 4, %v, %v : vector<4xf64> -> vector<4xi1>
  // CHECK-NEXT: %w = tr_llvm.select %m, %v, %v : vector<4xi1>, vector<4xf64>
  %w = tr_llvm.select %m, %v, %v : vector<4xi1>, vector<4xf64>
  // CHECK-NEXT: %z = tr_llvm.extractelement %v[%n] : vector<4xf64>
  %z = tr_llvm.extractelement %v[%n] : vector<4xf64>
  // CHECK-NEXT: %l = tr_llvm.masked_load %p, %m : vector<4xi1> -> vector<4xi16>
  %l = tr_llvm.masked_load %p, %m : vector<4xi1> -> vector<4xi16>
  // CHECK-NEXT: tr_llvm.masked_store %l, %p, %m : vector<4xi1>, vector<4xi16>
  tr_llvm.masked_store %l, %p, %m : vector<4xi1>, vector<4xi16>
  // CHECK-NEXT: %g = tr_llvm.gather %p[8 * %at], %m : vector<4xi64>, vector<4xi1> -> vector<4xf64>
  %g = tr_llvm.gather %p[8 * %at], %m : vector<4xi64>, vector<4xi1> -> vector<4xf64>
  // CHECK-NEXT: tr_llvm.scatter %g, %p[1 * %at], %m : vector<4xi64>, vector<4xi1>, vector<4xf64>
  tr_llvm.scatter %g, %p[1 * %at], %m : vector<4xi64>, vector<4xi1>, vector<4xf64>
  // CHECK-NEXT: %call = tr_llvm.call_state
  %call = tr_llvm.call_state
  // CHECK-NEXT: tr_llvm.external_call "treadle.release"(%call, %p) : (!llvm.ptr, !llvm.ptr) -> ()
  tr_llvm.external_call "treadle.release"(%call, %p) : (!llvm.ptr, !llvm.ptr) -> ()
  scf.if %c {
    // CHECK: tr_llvm.exit %status
    tr_llvm.exit %status
  }
  func.return
}
