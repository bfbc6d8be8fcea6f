builtin.module {
  tr_kernel.kernel @sums(mut %totals: memref<?xf32, strided<[1]>>, %x: memref<?x64xf32, strided<[?, 1]>>) threads [64, 1, 1] attributes {tr_loop.signature = "(totals: float32[:], x: float32[:, :, readonly]) -> None"} {
    %0 = tr_loop.dim %totals[0]
    %1 = tr_loop.dim %x[0]
    %2 = arith.cmpi eq, %0, %1 : i64
    tr_loop.check %2 else "ValueError" "totals.shape[0] is {0} and x.shape[0] is {1}, but both are `m`" (%0, %1)
    %3 = arith.constant 1 : i64
    %4 = arith.constant 1 : i64
    tr_kernel.grid %0, %3, %4
  } body(%totals_1, %x_1) {
    %5 = tr_kernel.id thread x : i64
    %6 = tr_kernel.id group x : i64
    %7 = tr_kernel.storage : memref<64xf32, "shared">
    %8 = tr_loop.load %x_1[%6, %5] : f32
    tr_loop.store %8, %7[%5]
    tr_kernel.barrier group
    %9 = arith.constant 0 : i64
    %10 = arith.cmpi eq, %5, %9 : i64
    scf.if %10 {
      %11 = arith.constant 0.000000e+00 : f32
      %12 = arith.constant 0 : i64
      %13 = arith.constant 64 : i64
      %14 = arith.constant 1 : i64
      %15 = tr_loop.for "i" %16 = %12 to %13 step %14 carry(%17 = %11) {
        %18 = tr_loop.load %7[%16] : f32
        %19 = arith.addf %17, %18 : f32
        tr_loop.yield (%19)
      }
      tr_loop.store %15, %totals_1[%6]
    } else {
    }
  }
}
