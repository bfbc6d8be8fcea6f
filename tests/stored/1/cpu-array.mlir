builtin.module {
  func.func @answer(%a: memref<?x?xf64, strided<[?, 1]>> {tr_loop.bounds = array<i64: 17, 32, 17, 32>, tr_loop.noalias}, %x: memref<?xf64, strided<[1]>> {tr_loop.bounds = array<i64: 17, 32>, tr_loop.noalias}, %scale: f64) -> (memref<?xf64, strided<[?]>>, f64) attributes {tr_loop.signature = "(a: float64[:, :], x: float64[:], scale: float) -> (float64[:], float64)", tr_loop.defaults = "[0.5]"} {
    %0 = tr_loop.cast %x : memref<?xf64, strided<[1]>> to memref<?xf64, strided<[?]>>
    %1 = tr_loop.cast %a : memref<?x?xf64, strided<[?, 1]>> to memref<?x?xf64, strided<[?, ?]>>
    %2 = tr_loop.dim %a[0]
    %3 = tr_loop.dim %a[1]
    %4 = tr_array.read (%1) to (%2, %3) : tensor<?x?xf64>
    %5 = tr_loop.dim %x[0]
    %6 = tr_array.read (%0) to (%5) : tensor<?xf64>
    %7 = arith.cmpi eq, %3, %5 : i64
    tr_loop.check %7 else "ValueError" "matmul: shapes ({0},{1}) and ({2},) are not aligned\0A  answer.py:5\0A    y = np.maximum(a @ x, 1.0)" (%2, %3, %5)
    %8 = tr_array.contract (%4, %6) axes [0, 1, 1] to (%2) : tensor<?xf64>
    %9 = tr_array.buffer (%8) : memref<?xf64, strided<[1]>>
    %10 = tr_array.read (%9) to (%2) : tensor<?xf64>
    %11 = tr_array.map (%10) to (%2) : tensor<?xf64> {
    ^bb0(%12: i64, %13: f64):
      %14 = arith.constant 1.000000e+00 : f64
      %15 = arith.cmpf ogt, %13, %14 fastmath<reassoc,contract> : f64
      %16 = arith.cmpf uno, %13, %13 fastmath<reassoc,contract> : f64
      %17 = arith.ori %15, %16 : i1
      %18 = arith.select %17, %13, %14 : f64
      tr_array.yield (%18)
    }
    %y = tr_array.buffer (%11) : memref<?xf64, strided<[1]>>
    %19 = arith.constant 0 : i64
    %20 = arith.constant 1 : i64
    %21 = arith.constant 0.000000e+00 : f64
    %total = tr_loop.for "i" %i = %19 to %2 step %20 carry(%total_1 = %21) {
      %22 = tr_loop.index %i in %2 axis 0
      %23 = tr_loop.load %y[%22] : f64
      %24 = arith.constant 1.000000e+06 : f64
      %25 = arith.cmpf ogt, %23, %24 fastmath<reassoc,contract> : f64
      scf.if %25 {
        %26 = tr_loop.index %i in %2 axis 0
        %27 = tr_loop.load %y[%26] : f64
        %28 = arith.constant false
        tr_loop.check %28 else "ValueError.1" "{0} is too large" (%27)
      } else {
      }
      %29 = tr_loop.index %i in %2 axis 0
      %30 = tr_loop.load %y[%29] : f64
      %31 = arith.mulf %30, %scale fastmath<reassoc,contract> : f64
      %total_2 = arith.addf %total_1, %31 fastmath<reassoc,contract> : f64
      tr_loop.yield (%total_2)
    }
    %32 = tr_loop.cast %y : memref<?xf64, strided<[1]>> to memref<?xf64, strided<[?]>>
    func.return %32, %total : memref<?xf64, strided<[?]>>, f64
  }
}
