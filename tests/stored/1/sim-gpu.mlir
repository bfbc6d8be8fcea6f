builtin.module attributes {tr_place.device = "sim"} {
  "gpu.module"() <{sym_name = "tr.kernels"}> ({
    "gpu.func"() <{function_type = (memref<?x?xf64, strided<[?, 1]>>, memref<?xf64, strided<[1]>>, memref<?xf64, strided<[1]>>, i32, i1) -> (), kernel}> ({
    ^bb0(%a: memref<?x?xf64, strided<[?, 1]>>, %x: memref<?xf64, strided<[1]>>, %y: memref<?xf64, strided<[1]>>, %0: i32, %1: i1):
      %2 = arith.constant 0 : i64
      %3 = tr_loop.dim %a[0]
      %4 = arith.trunci %3 : i64 to i32
      %5 = arith.extui %4 : i32 to i64
      %6 = tr_loop.dim %a[1]
      %7 = arith.trunci %6 : i64 to i32
      %8 = arith.extui %7 : i32 to i64
      %9 = arith.constant 0.000000e+00 : f64
      %10 = arith.constant 1.000000e+00 : f64
      %11 = "gpu.thread_id"() <{dimension = #gpu<dim x>}> : () -> index
      %12 = arith.index_cast %11 : index to i64
      %13 = tr_kernel.storage : memref<8x1xf64, "shared">
      %14 = "gpu.block_id"() <{dimension = #gpu<dim x>}> : () -> index
      %15 = arith.index_cast %14 : index to i64
      %16 = arith.trunci %15 : i64 to i32
      %17 = arith.extui %16 : i32 to i64
      %18 = arith.cmpi ult, %17, %5 : i64
      %19 = arith.constant 1 : i64
      %20 = arith.constant -0.000000e+00 : f64
      %21 = arith.constant 2 : i64
      %22 = arith.constant 2 : i32
      %23 = arith.constant 16 : i64
      %24 = arith.constant 8 : i64
      scf.if %18 {
        %25 = arith.shrsi %8, %19 : i64
        %26 = arith.muli %25, %21 : i64
        %27 = arith.select %1, %26, %2 : i64
        %28 = vector.broadcast %20 : f64 to vector<2xf64>
        %29 = arith.trunci %12 : i64 to i32
        %30 = arith.muli %29, %22 : i32
        %31 = arith.extui %30 : i32 to i64
        %32 = tr_simd.step : vector<2xi64>
        %33 = tr_loop.for %34 = %31 to %27 step %23 carry(%35 = %28) {
          %36 = tr_loop.load %a[%17, %34 + %32] : vector<2xf64>
          %37 = tr_loop.load %x[%34 + %32] : vector<2xf64>
          %38 = arith.mulf %36, %37 fastmath<reassoc,contract> : vector<2xf64>
          %39 = arith.addf %35, %38 fastmath<reassoc,contract> : vector<2xf64>
          tr_loop.yield (%39)
        }
        %40 = vector.extract %33[0] : f64 from vector<2xf64>
        %41 = vector.extract %33[1] : f64 from vector<2xf64>
        %42 = arith.addf %40, %41 fastmath<reassoc,contract> : f64
        %43 = arith.addf %20, %42 fastmath<reassoc,contract> : f64
        %44 = arith.trunci %27 : i64 to i32
        %45 = arith.addi %44, %29 : i32
        %46 = arith.extui %45 : i32 to i64
        %47 = tr_loop.for %48 = %46 to %8 step %24 carry(%49 = %43) {
          %50 = tr_loop.load %a[%17, %48] : f64
          %51 = tr_loop.load %x[%48] : f64
          %52 = arith.mulf %50, %51 fastmath<reassoc,contract> : f64
          %53 = arith.addf %49, %52 fastmath<reassoc,contract> : f64
          tr_loop.yield (%53)
        }
        tr_loop.store %47, %13[%12, 0]
        "gpu.barrier"() : () -> ()
        %54 = tr_loop.load %13[0, 0] : f64
        %55 = tr_loop.for %56 = %19 to %24 step %19 carry(%57 = %54) {
          %58 = tr_loop.load %13[%56, 0] : f64
          %59 = arith.addf %57, %58 fastmath<reassoc,contract> : f64
          tr_loop.yield (%59)
        }
        %60 = arith.addf %9, %55 fastmath<reassoc,contract> : f64
        %61 = arith.cmpf ogt, %60, %10 fastmath<reassoc,contract> : f64
        %62 = arith.cmpf uno, %60, %60 fastmath<reassoc,contract> : f64
        %63 = arith.ori %61, %62 : i1
        %64 = arith.select %63, %60, %10 : f64
        %65 = arith.cmpi eq, %12, %2 : i64
        scf.if %65 {
          tr_loop.store %64, %y[%17]
        } else {
        }
      } else {
      }
      "gpu.return"() : () -> ()
    }) {sym_name = "tr_answer$2e$axis0", gpu.known_block_size = array<i32: 8, 1, 1>} : () -> ()
    "gpu.func"() <{function_type = (memref<?xf64, strided<[1]>>, memref<1xf64, strided<[1]>>, i32, f64) -> (), kernel}> ({
    ^bb0(%y: memref<?xf64, strided<[1]>>, %0: memref<1xf64, strided<[1]>>, %1: i32, %scale: f64):
      %2 = arith.constant 0 : i64
      %3 = arith.extui %1 : i32 to i64
      %4 = arith.constant true
      %5 = arith.constant 1.000000e+06 : f64
      %6 = arith.constant 0.000000e+00 : f64
      %7 = "gpu.thread_id"() <{dimension = #gpu<dim x>}> : () -> index
      %8 = arith.index_cast %7 : index to i64
      %9 = tr_kernel.storage : memref<8x1xf64, "shared">
      %10 = arith.constant -0.000000e+00 : f64
      %11 = arith.constant 2 : i64
      %12 = arith.constant 1 : i64
      %13 = arith.shrsi %3, %12 : i64
      %14 = arith.muli %13, %11 : i64
      %15 = vector.broadcast %10 : f64 to vector<2xf64>
      %16 = arith.trunci %8 : i64 to i32
      %17 = arith.constant 2 : i32
      %18 = arith.muli %16, %17 : i32
      %19 = arith.extui %18 : i32 to i64
      %20 = arith.constant 16 : i64
      %21 = tr_simd.step : vector<2xi64>
      %22 = vector.broadcast %5 : f64 to vector<2xf64>
      %23 = vector.broadcast %4 : i1 to vector<2xi1>
      %24 = vector.broadcast %scale : f64 to vector<2xf64>
      %25 = tr_loop.for %26 = %19 to %14 step %20 carry(%27 = %15) {
        %28 = tr_loop.load %y[%26 + %21] : vector<2xf64>
        %29 = tr_simd.cmpf ogt, %28, %22 : vector<2xf64>
        %30 = arith.xori %29, %23 : vector<2xi1>
        tr_loop.check %30 else "ValueError.1" "{0} is too large" (%28)
        %31 = arith.mulf %28, %24 fastmath<reassoc,contract> : vector<2xf64>
        %32 = arith.addf %27, %31 fastmath<reassoc,contract> : vector<2xf64>
        tr_loop.yield (%32)
      }
      %33 = vector.extract %25[0] : f64 from vector<2xf64>
      %34 = vector.extract %25[1] : f64 from vector<2xf64>
      %35 = arith.addf %33, %34 fastmath<reassoc,contract> : f64
      %36 = arith.addf %10, %35 fastmath<reassoc,contract> : f64
      %37 = arith.trunci %14 : i64 to i32
      %38 = arith.addi %37, %16 : i32
      %39 = arith.extui %38 : i32 to i64
      %40 = arith.constant 8 : i64
      %41 = tr_loop.for %42 = %39 to %3 step %40 carry(%43 = %36) {
        %44 = tr_loop.load %y[%42] : f64
        %45 = arith.cmpf ogt, %44, %5 fastmath<reassoc,contract> : f64
        %46 = arith.xori %45, %4 : i1
        tr_loop.check %46 else "ValueError.1" "{0} is too large" (%44)
        %47 = arith.mulf %44, %scale fastmath<reassoc,contract> : f64
        %total = arith.addf %43, %47 fastmath<reassoc,contract> : f64
        tr_loop.yield (%total)
      }
      tr_loop.store %41, %9[%8, 0]
      "gpu.barrier"() : () -> ()
      %48 = tr_loop.load %9[0, 0] : f64
      %49 = tr_loop.for %50 = %12 to %40 step %12 carry(%51 = %48) {
        %52 = tr_loop.load %9[%50, 0] : f64
        %53 = arith.addf %51, %52 fastmath<reassoc,contract> : f64
        tr_loop.yield (%53)
      }
      %total_1 = arith.addf %6, %49 fastmath<reassoc,contract> : f64
      %54 = arith.cmpi eq, %8, %2 : i64
      scf.if %54 {
        tr_loop.store %total_1, %0[0]
      } else {
      }
      "gpu.return"() : () -> ()
    }) {sym_name = "tr_answer$2e$i", gpu.known_block_size = array<i32: 8, 1, 1>} : () -> ()
  }) : () -> ()
  func.func @answer(%a: memref<?x?xf64, strided<[?, 1]>> {tr_loop.bounds = array<i64: 17, 32, 17, 32>, tr_loop.noalias}, %x: memref<?xf64, strided<[1]>> {tr_loop.bounds = array<i64: 17, 32>, tr_loop.noalias}, %scale: f64) -> (memref<?xf64, strided<[?]>>, f64) attributes {tr_loop.signature = "(a: float64[:, :], x: float64[:], scale: float) -> (float64[:], float64)", tr_place.decisions = [["axis0", "on sim: `device=\22sim\22` asks"], ["i", "on sim: `device=\22sim\22` asks"]], tr_loop.scheduled = "bind(axis0, groups.x); bind(fold1, threads.x, 8); vectorize(fold1, 2); bind(i, threads.x, 8); vectorize(i, 2)", tr_loop.defaults = "[0.5]"} {
    %0 = tr_loop.dim %x[0]
    %1 = arith.constant 8 : i64
    %2 = arith.muli %0, %1 : i64
    %3 = arith.constant 255 : i64
    %4 = arith.addi %2, %3 : i64
    %5 = arith.constant -256 : i64
    %6 = arith.andi %4, %5 : i64
    %7 = tr_loop.dim %a[0]
    %8 = tr_loop.dim %a[1]
    %9 = arith.constant 32 : i64
    %10 = arith.subi %8, %9 : i64
    %11 = arith.constant 1099511627776 : i64
    %12 = arith.cmpi ult, %10, %11 : i64
    %13 = arith.constant 3 : i64
    %14 = arith.addi %8, %13 : i64
    %15 = arith.constant 4 : i64
    %16 = arith.divui %14, %15 : i64
    %17 = arith.constant 4 : i64
    %18 = arith.muli %16, %17 : i64
    %19 = arith.select %12, %18, %8 : i64
    %20 = arith.muli %7, %19 : i64
    %21 = arith.constant 8 : i64
    %22 = arith.muli %20, %21 : i64
    %23 = arith.constant 255 : i64
    %24 = arith.addi %22, %23 : i64
    %25 = arith.andi %24, %5 : i64
    %26 = tr_loop.dim %a[0]
    %27 = arith.constant 8 : i64
    %28 = arith.muli %26, %27 : i64
    %29 = arith.constant 255 : i64
    %30 = arith.addi %28, %29 : i64
    %31 = arith.andi %30, %5 : i64
    %32 = arith.constant 1 : i64
    %33 = arith.constant 8 : i64
    %34 = arith.muli %32, %33 : i64
    %35 = arith.constant 255 : i64
    %36 = arith.addi %34, %35 : i64
    %37 = arith.andi %36, %5 : i64
    %38 = arith.maxsi %25, %37 : i64
    %39 = arith.addi %38, %6 : i64
    %40 = arith.addi %39, %31 : i64
    %arena = tr_place.arena %40 : memref<?xi8, "sim">
    %41 = arith.constant 0 : i64
    %42 = arith.addi %38, %6 : i64
    %x_twin = tr_place.carve %arena[%38 for %6] (%0) : memref<?xf64, strided<[1]>, "sim">
    %43 = tr_place.carve %arena[%41 for %25] (%7, %19) : memref<?x?xf64, strided<[?, 1]>, "sim">
    %44 = arith.constant 0 : i64
    %a_twin = tr_loop.view %43 at (%44, %44) to (%7, %8) along <[1, 0], [0, 1]> : memref<?x?xf64, strided<[?, 1]>, "sim">
    %45 = tr_loop.dim %a[1]
    %46 = tr_loop.dim %x[0]
    %47 = arith.cmpi eq, %45, %46 : i64
    tr_loop.check %47 else "ValueError" "matmul: shapes ({0},{1}) and ({2},) are not aligned\0A  answer.py:5\0A    y = np.maximum(a @ x, 1.0)" (%26, %45, %46)
    %48 = arith.constant 0 : i64
    %y = tr_loop.alloc (%26) : memref<?xf64, strided<[1]>>
    %y_twin = tr_place.carve %arena[%42 for %31] (%26) : memref<?xf64, strided<[1]>, "sim">
    %49 = arith.andi %45, %32 : i64
    %50 = arith.cmpi eq, %49, %48 : i64
    %51 = arith.trunci %26 : i64 to i32
    tr_place.copy %a to %a_twin
    tr_place.copy %x to %x_twin
    %52 = arith.extui %51 : i32 to i64
    %53 = arith.constant 1 : i64
    %54 = arith.constant 8 : i64
    %55 = arith.constant 1 : i64
    %56 = arith.constant 1 : i64
    "gpu.launch_func"(%52, %53, %53, %54, %55, %56, %a_twin, %x_twin, %y_twin, %51, %50) <{kernel = @tr.kernels::@tr_answer$2e$axis0, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 5, 0>}> {tr_place.number = 0 : i64, tr_place.parameters = [memref<?x?xf64, strided<[?, 1]>>, memref<?xf64, strided<[1]>>, memref<?xf64, strided<[1]>>, i32, i1], tr_place.mutable = array<i64: 2>} : (i64, i64, i64, i64, i64, i64, memref<?x?xf64, strided<[?, 1]>, "sim">, memref<?xf64, strided<[1]>, "sim">, memref<?xf64, strided<[1]>, "sim">, i32, i1) -> ()
    %57 = tr_loop.alloc (%32) : memref<1xf64, strided<[1]>>
    %58 = tr_place.carve %arena[%41 for %37] (%32) : memref<1xf64, strided<[1]>, "sim">
    %59 = arith.constant 1 : i64
    %60 = arith.constant 8 : i64
    %61 = arith.constant 1 : i64
    %62 = arith.constant 1 : i64
    "gpu.launch_func"(%59, %59, %59, %60, %61, %62, %y_twin, %58, %51, %scale) <{kernel = @tr.kernels::@tr_answer$2e$i, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 4, 0>}> {tr_place.number = 1 : i64, tr_place.parameters = [memref<?xf64, strided<[1]>>, memref<1xf64, strided<[1]>>, i32, f64], tr_place.mutable = array<i64: 1>} : (i64, i64, i64, i64, i64, i64, memref<?xf64, strided<[1]>, "sim">, memref<1xf64, strided<[1]>, "sim">, i32, f64) -> ()
    tr_place.copy %58 to %57
    %total = tr_loop.load %57[0] : f64
    %63 = tr_loop.cast %y : memref<?xf64, strided<[1]>> to memref<?xf64, strided<[?]>>
    tr_place.copy %y_twin to %y
    func.return %63, %total : memref<?xf64, strided<[?]>>, f64
  }
}
