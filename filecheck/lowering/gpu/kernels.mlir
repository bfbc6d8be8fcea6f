// RUN: xdsl-opt -p tr-kernels-to-gpu %s | xdsl-opt | filecheck %s

// CHECK:      "gpu.module"
// CHECK-NEXT:   "gpu.func"() <{function_type = (memref<?xi64>) -> (), kernel}>
// CHECK-NEXT:   ^bb0(%out: memref<?xi64>):
// CHECK-NEXT:     %[[T:.*]] = "gpu.thread_id"() <{dimension = #gpu<dim y>}>
// CHECK-NEXT:     arith.index_cast %[[T]] : index to i64
// CHECK-NEXT:     "gpu.block_id"() <{dimension = #gpu<dim x>}>
// CHECK:          "gpu.grid_dim"() <{dimension = #gpu<dim z>}>
// CHECK:          "gpu.subgroup_id"
// CHECK:          "gpu.lane_id"
// CHECK:          "gpu.barrier"
// CHECK-NEXT:     tr_kernel.barrier warp
// CHECK-NEXT:     "gpu.return"
// CHECK-NEXT:   sym_name = "tr_a$20$name", gpu.known_block_size = array<i32: 32, 2, 1>
tr_kernel.kernel @"a name"(mut %a: memref<?xi64>) threads [32, 2, 1] {
  %one = arith.constant 1 : i64
  tr_kernel.grid %one, %one, %one
} body(%out) {
  %thread = tr_kernel.id thread y : i64
  %group = tr_kernel.id group x : i64
  %groups = tr_kernel.id groups z : i64
  %warp = tr_kernel.id warp : i64
  %lane = tr_kernel.id lane : i64
  tr_kernel.barrier group
  tr_kernel.barrier warp
}
