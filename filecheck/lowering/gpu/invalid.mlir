// RUN: xdsl-opt --split-input-file --verify-diagnostics -p tr-gpu-to-nvvm %s | filecheck %s

// CHECK: cannot lower `gpu.func`: it must be a kernel of one block, with a known block size
"gpu.module"() <{sym_name = "m"}> ({
  "gpu.func"() <{function_type = () -> ()}> ({
    "gpu.return"() : () -> ()
  }) {sym_name = "tr_k"} : () -> ()
}) : () -> ()

// -----

// CHECK: a parameter cannot be index
"gpu.module"() <{sym_name = "m"}> ({
  "gpu.func"() <{function_type = (index) -> (), kernel}> ({
  ^bb0(%n: index):
    "gpu.return"() : () -> ()
  }) {sym_name = "tr_k", gpu.known_block_size = array<i32: 1, 1, 1>} : () -> ()
}) : () -> ()

// -----

// CHECK: a kernel needs three positive extents in tr_nvvm.group
"gpu.module"() <{sym_name = "m"}> ({
  "gpu.func"() <{function_type = () -> (), kernel}> ({
    "gpu.return"() : () -> ()
  }) {sym_name = "tr_k", gpu.known_block_size = array<i32: 0, 1, 1>} : () -> ()
}) : () -> ()
