builtin.module {
  tr_kernel.kernel @answer.axis0(%a: memref<?x?xf64, strided<[?, 1]>>, %x: memref<?xf64, strided<[1]>>, mut %y: memref<?xf64, strided<[1]>>, %0: i32, %1: i1) threads [8, 1, 1] {
    %2 = arith.extui %0 : i32 to i64
    %3 = arith.constant 1 : i64
    tr_kernel.grid %2, %3, %3
  } body(%a_1, %x_1, %y_1, %4, %5) {
    %6 = arith.constant 0 : i64
    %7 = tr_loop.dim %a_1[0]
    %8 = arith.trunci %7 : i64 to i32
    %9 = arith.extui %8 : i32 to i64
    %10 = tr_loop.dim %a_1[1]
    %11 = arith.trunci %10 : i64 to i32
    %12 = arith.extui %11 : i32 to i64
    %13 = arith.constant 0.000000e+00 : f64
    %14 = arith.constant 1.000000e+00 : f64
    %15 = tr_kernel.id thread x : i64
    %16 = tr_kernel.storage : memref<8x1xf64, "shared">
    %17 = tr_kernel.id group x : i64
    %18 = arith.trunci %17 : i64 to i32
    %19 = arith.extui %18 : i32 to i64
    %20 = arith.cmpi ult, %19, %9 : i64
    %21 = arith.constant 1 : i64
    %22 = arith.constant -0.000000e+00 : f64
    %23 = arith.constant 2 : i64
    %24 = arith.constant 2 : i32
    %25 = arith.constant 16 : i64
    %26 = arith.constant 8 : i64
    scf.if %20 {
      %27 = arith.shrsi %12, %21 : i64
      %28 = arith.muli %27, %23 : i64
      %29 = arith.select %5, %28, %6 : i64
      %30 = vector.broadcast %22 : f64 to vector<2xf64>
      %31 = arith.trunci %15 : i64 to i32
      %32 = arith.muli %31, %24 : i32
      %33 = arith.extui %32 : i32 to i64
      %34 = tr_simd.step : vector<2xi64>
      %35 = tr_loop.for %36 = %33 to %29 step %25 carry(%37 = %30) {
        %38 = tr_loop.load %a_1[%19, %36 + %34] : vector<2xf64>
        %39 = tr_loop.load %x_1[%36 + %34] : vector<2xf64>
        %40 = arith.mulf %38, %39 fastmath<reassoc,contract> : vector<2xf64>
        %41 = arith.addf %37, %40 fastmath<reassoc,contract> : vector<2xf64>
        tr_loop.yield (%41)
      }
      %42 = vector.extract %35[0] : f64 from vector<2xf64>
      %43 = vector.extract %35[1] : f64 from vector<2xf64>
      %44 = arith.addf %42, %43 fastmath<reassoc,contract> : f64
      %45 = arith.addf %22, %44 fastmath<reassoc,contract> : f64
      %46 = arith.trunci %29 : i64 to i32
      %47 = arith.addi %46, %31 : i32
      %48 = arith.extui %47 : i32 to i64
      %49 = tr_loop.for %50 = %48 to %12 step %26 carry(%51 = %45) {
        %52 = tr_loop.load %a_1[%19, %50] : f64
        %53 = tr_loop.load %x_1[%50] : f64
        %54 = arith.mulf %52, %53 fastmath<reassoc,contract> : f64
        %55 = arith.addf %51, %54 fastmath<reassoc,contract> : f64
        tr_loop.yield (%55)
      }
      tr_loop.store %49, %16[%15, 0]
      tr_kernel.barrier group
      %56 = tr_loop.load %16[0, 0] : f64
      %57 = tr_loop.for %58 = %21 to %26 step %21 carry(%59 = %56) {
        %60 = tr_loop.load %16[%58, 0] : f64
        %61 = arith.addf %59, %60 fastmath<reassoc,contract> : f64
        tr_loop.yield (%61)
      }
      %62 = arith.addf %13, %57 fastmath<reassoc,contract> : f64
      %63 = arith.cmpf ogt, %62, %14 fastmath<reassoc,contract> : f64
      %64 = arith.cmpf uno, %62, %62 fastmath<reassoc,contract> : f64
      %65 = arith.ori %63, %64 : i1
      %66 = arith.select %65, %62, %14 : f64
      %67 = arith.cmpi eq, %15, %6 : i64
      scf.if %67 {
        tr_loop.store %66, %y_1[%19]
      } else {
      }
    } else {
    }
  }
  tr_kernel.kernel @answer.i(%y: memref<?xf64, strided<[1]>>, mut %0: memref<1xf64, strided<[1]>>, %1: i32, %scale: f64) threads [8, 1, 1] {
    %2 = arith.constant 1 : i64
    tr_kernel.grid %2, %2, %2
  } body(%y_1, %3, %4, %scale_1) {
    %5 = arith.constant 0 : i64
    %6 = arith.extui %4 : i32 to i64
    %7 = arith.constant true
    %8 = arith.constant 1.000000e+06 : f64
    %9 = arith.constant 0.000000e+00 : f64
    %10 = tr_kernel.id thread x : i64
    %11 = tr_kernel.storage : memref<8x1xf64, "shared">
    %12 = arith.constant -0.000000e+00 : f64
    %13 = arith.constant 2 : i64
    %14 = arith.constant 1 : i64
    %15 = arith.shrsi %6, %14 : i64
    %16 = arith.muli %15, %13 : i64
    %17 = vector.broadcast %12 : f64 to vector<2xf64>
    %18 = arith.trunci %10 : i64 to i32
    %19 = arith.constant 2 : i32
    %20 = arith.muli %18, %19 : i32
    %21 = arith.extui %20 : i32 to i64
    %22 = arith.constant 16 : i64
    %23 = tr_simd.step : vector<2xi64>
    %24 = vector.broadcast %8 : f64 to vector<2xf64>
    %25 = vector.broadcast %7 : i1 to vector<2xi1>
    %26 = vector.broadcast %scale_1 : f64 to vector<2xf64>
    %27 = tr_loop.for %28 = %21 to %16 step %22 carry(%29 = %17) {
      %30 = tr_loop.load %y_1[%28 + %23] : vector<2xf64>
      %31 = tr_simd.cmpf ogt, %30, %24 : vector<2xf64>
      %32 = arith.xori %31, %25 : vector<2xi1>
      tr_loop.check %32 else "ValueError.1" "{0} is too large" (%30)
      %33 = arith.mulf %30, %26 fastmath<reassoc,contract> : vector<2xf64>
      %34 = arith.addf %29, %33 fastmath<reassoc,contract> : vector<2xf64>
      tr_loop.yield (%34)
    }
    %35 = vector.extract %27[0] : f64 from vector<2xf64>
    %36 = vector.extract %27[1] : f64 from vector<2xf64>
    %37 = arith.addf %35, %36 fastmath<reassoc,contract> : f64
    %38 = arith.addf %12, %37 fastmath<reassoc,contract> : f64
    %39 = arith.trunci %16 : i64 to i32
    %40 = arith.addi %39, %18 : i32
    %41 = arith.extui %40 : i32 to i64
    %42 = arith.constant 8 : i64
    %43 = tr_loop.for %44 = %41 to %6 step %42 carry(%45 = %38) {
      %46 = tr_loop.load %y_1[%44] : f64
      %47 = arith.cmpf ogt, %46, %8 fastmath<reassoc,contract> : f64
      %48 = arith.xori %47, %7 : i1
      tr_loop.check %48 else "ValueError.1" "{0} is too large" (%46)
      %49 = arith.mulf %46, %scale_1 fastmath<reassoc,contract> : f64
      %total = arith.addf %45, %49 fastmath<reassoc,contract> : f64
      tr_loop.yield (%total)
    }
    tr_loop.store %43, %11[%10, 0]
    tr_kernel.barrier group
    %50 = tr_loop.load %11[0, 0] : f64
    %51 = tr_loop.for %52 = %14 to %42 step %14 carry(%53 = %50) {
      %54 = tr_loop.load %11[%52, 0] : f64
      %55 = arith.addf %53, %54 fastmath<reassoc,contract> : f64
      tr_loop.yield (%55)
    }
    %total_1 = arith.addf %9, %51 fastmath<reassoc,contract> : f64
    %56 = arith.cmpi eq, %10, %5 : i64
    scf.if %56 {
      tr_loop.store %total_1, %3[0]
    } else {
    }
  }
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
    tr_place.launch @answer.axis0 on "sim" (%a_twin, %x_twin, %y_twin, %51, %50)
    %52 = tr_loop.alloc (%32) : memref<1xf64, strided<[1]>>
    %53 = tr_place.carve %arena[%41 for %37] (%32) : memref<1xf64, strided<[1]>, "sim">
    tr_place.launch @answer.i on "sim" (%y_twin, %53, %51, %scale) overwrites [1]
    tr_place.copy %53 to %52
    %total = tr_loop.load %52[0] : f64
    %54 = tr_loop.cast %y : memref<?xf64, strided<[1]>> to memref<?xf64, strided<[?]>>
    tr_place.copy %y_twin to %y
    func.return %54, %total : memref<?xf64, strided<[?]>>, f64
  }
}
