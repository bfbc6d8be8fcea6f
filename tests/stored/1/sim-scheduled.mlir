builtin.module {
  func.func @answer(%a: memref<?x?xf64, strided<[?, 1]>> {tr_loop.bounds = array<i64: 17, 32, 17, 32>, tr_loop.noalias}, %x: memref<?xf64, strided<[1]>> {tr_loop.bounds = array<i64: 17, 32>, tr_loop.noalias}, %scale: f64) -> (memref<?xf64, strided<[?]>>, f64) attributes {tr_loop.signature = "(a: float64[:, :], x: float64[:], scale: float) -> (float64[:], float64)", tr_place.decisions = [["axis0", "on sim: `device=\22sim\22` asks"], ["i", "on sim: `device=\22sim\22` asks"]], tr_loop.scheduled = "bind(axis0, groups.x); bind(fold1, threads.x, 8); vectorize(fold1, 2); bind(i, threads.x, 8); vectorize(i, 2)", tr_loop.defaults = "[0.5]"} {
    %0 = tr_loop.dim %a[0]
    %1 = tr_loop.dim %a[1]
    %2 = tr_loop.dim %x[0]
    %3 = arith.cmpi eq, %1, %2 : i64
    tr_loop.check %3 else "ValueError" "matmul: shapes ({0},{1}) and ({2},) are not aligned\0A  answer.py:5\0A    y = np.maximum(a @ x, 1.0)" (%0, %1, %2)
    %4 = arith.constant 0.000000e+00 : f64
    %5 = arith.constant 0 : i64
    %6 = arith.constant 1 : i64
    %7 = arith.constant 1.000000e+00 : f64
    %8 = arith.constant 1.000000e+06 : f64
    %9 = arith.constant true
    %y = tr_loop.alloc (%0) : memref<?xf64, strided<[1]>>
    tr_place.discard %y
    tr_place.on "sim" {
      tr_loop.for "axis0" %axis0 = %5 to %0 step %6 <groups = x> {
        %10 = tr_loop.for "fold1" %fold1 = %5 to %1 step %6 carry(%11 = %4) <lanes = 2, threads = x:8> {
          %12 = tr_loop.load %a[%axis0, %fold1] : f64
          %13 = tr_loop.load %x[%fold1] : f64
          %14 = arith.mulf %12, %13 fastmath<reassoc,contract> : f64
          %15 = arith.addf %11, %14 fastmath<reassoc,contract> : f64
          tr_loop.yield (%15)
        }
        %16 = arith.cmpf ogt, %10, %7 fastmath<reassoc,contract> : f64
        %17 = arith.cmpf uno, %10, %10 fastmath<reassoc,contract> : f64
        %18 = arith.ori %16, %17 : i1
        %19 = arith.select %18, %10, %7 : f64
        tr_loop.store %19, %y[%axis0]
      }
    }
    %total = tr_place.on "sim" {
      %total_1 = tr_loop.for "i" %i = %5 to %0 step %6 carry(%total_2 = %4) <lanes = 2, threads = x:8> {
        %20 = tr_loop.load %y[%i] : f64
        %21 = arith.cmpf ogt, %20, %8 fastmath<reassoc,contract> : f64
        %22 = arith.xori %21, %9 : i1
        tr_loop.check %22 else "ValueError.1" "{0} is too large" (%20)
        %23 = arith.mulf %20, %scale fastmath<reassoc,contract> : f64
        %total_3 = arith.addf %total_2, %23 fastmath<reassoc,contract> : f64
        tr_loop.yield (%total_3)
      }
      tr_place.yield (%total_1)
    }
    %24 = tr_loop.cast %y : memref<?xf64, strided<[1]>> to memref<?xf64, strided<[?]>>
    func.return %24, %total : memref<?xf64, strided<[?]>>, f64
  }
}
