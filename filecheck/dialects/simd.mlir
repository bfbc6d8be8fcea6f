// RUN: XDSL_ROUNDTRIP
// RUN: XDSL_GENERIC_ROUNDTRIP

func.func @f(%x: vector<4xf64>) {
  // CHECK: %lane = tr_simd.step : vector<4xi64>
  %lane = tr_simd.step : vector<4xi64>
  // CHECK-NEXT: %m = tr_simd.cmpi ule, %lane, %lane : vector<4xi64>
  %m = tr_simd.cmpi ule, %lane, %lane : vector<4xi64>
  // CHECK-NEXT: %n = tr_simd.cmpf uno, %x, %x : vector<4xf64>
  %n = tr_simd.cmpf uno, %x, %x : vector<4xf64>
  // CHECK-NEXT: %y = tr_simd.select %m, %x, %x : vector<4xi1>, vector<4xf64>
  %y = tr_simd.select %m, %x, %x : vector<4xi1>, vector<4xf64>
  // CHECK-NEXT: %a = tr_simd.extsi %m : vector<4xi1> to vector<4xi8>
  %a = tr_simd.extsi %m : vector<4xi1> to vector<4xi8>
  // CHECK-NEXT: %b = tr_simd.extui %m : vector<4xi1> to vector<4xi8>
  %b = tr_simd.extui %m : vector<4xi1> to vector<4xi8>
  // CHECK-NEXT: %c = tr_simd.trunci %lane : vector<4xi64> to vector<4xi8>
  %c = tr_simd.trunci %lane : vector<4xi64> to vector<4xi8>
  // CHECK-NEXT: %d = tr_simd.sitofp %a : vector<4xi8> to vector<4xf32>
  %d = tr_simd.sitofp %a : vector<4xi8> to vector<4xf32>
  // CHECK-NEXT: %e = tr_simd.uitofp %a : vector<4xi8> to vector<4xf32>
  %e = tr_simd.uitofp %a : vector<4xi8> to vector<4xf32>
  // CHECK-NEXT: %f = tr_simd.fptosi %x : vector<4xf64> to vector<4xi32>
  %f = tr_simd.fptosi %x : vector<4xf64> to vector<4xi32>
  // CHECK-NEXT: %g = tr_simd.fptoui %x : vector<4xf64> to vector<4xi32>
  %g = tr_simd.fptoui %x : vector<4xf64> to vector<4xi32>
  func.return
}
