#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<() -> (0)>
#map2 = affine_map<()[s0] -> (s0)>
#map3 = affine_map<(d0)[s0] -> (-d0 + s0)>
#map4 = affine_map<(d0) -> ((d0 - 5) floordiv 3 + 2)>
#map5 = affine_map<()[s0] -> (1, s0 - 6)>
#map6 = affine_map<()[s0] -> (s0, 20)>
#map7 = affine_map<(d0, d1) -> (d0 + d1)>
#map8 = affine_map<() -> (0, 1)>
#map9 = affine_map<()[s0] -> (2, s0, 6)>
#map10 = affine_map<(d0) -> (d0)>
#map11 = affine_map<(d0) -> ((d0 - 20) ceildiv 4 + (d0 - 20) mod 7)>
#map12 = affine_map<(d0, d1) -> (d0, d1 - 100)>
#map13 = affine_map<(d0) -> (d0, 50)>
#set = affine_set<(d0)[s0] : (d0 - 4 >= 0, (d0 + s0) mod 2 == 0)>
#set1 = affine_set<(d0) : (d0 - 2 == 0)>
"builtin.module"() ({
  "memref.global"() <{constant, initial_value = dense<[[1, 2], [3, 5]]> : tensor<2x2xi32>, sym_name = "table", sym_visibility = "private", type = memref<2x2xi32>}> : () -> ()
  "func.func"() <{function_type = (memref<?x?xf64>, memref<?x?xf64>, memref<?x?xf64>) -> (), sym_name = "affine_matmul"}> ({
  ^bb0(%arg29: memref<?x?xf64>, %arg30: memref<?x?xf64>, %arg31: memref<?x?xf64>):
    %63 = "arith.constant"() <{value = 0 : index}> : () -> index
    %64 = "arith.constant"() <{value = 1 : index}> : () -> index
    %65 = "memref.dim"(%arg29, %63) : (memref<?x?xf64>, index) -> index
    %66 = "memref.dim"(%arg29, %64) : (memref<?x?xf64>, index) -> index
    %67 = "memref.dim"(%arg30, %64) : (memref<?x?xf64>, index) -> index
    "affine.for"(%65) <{lowerBoundMap = #map1, operandSegmentSizes = array<i32: 0, 1, 0>, step = 1 : index, upperBoundMap = #map2}> ({
    ^bb0(%arg32: index):
      "affine.for"(%66) <{lowerBoundMap = #map1, operandSegmentSizes = array<i32: 0, 1, 0>, step = 1 : index, upperBoundMap = #map2}> ({
      ^bb0(%arg33: index):
        "affine.for"(%67) <{lowerBoundMap = #map1, operandSegmentSizes = array<i32: 0, 1, 0>, step = 1 : index, upperBoundMap = #map2}> ({
        ^bb0(%arg34: index):
          %68 = "affine.load"(%arg30, %arg32, %arg34) <{map = #map}> : (memref<?x?xf64>, index, index) -> f64
          %69 = "affine.load"(%arg31, %arg34, %arg33) <{map = #map}> : (memref<?x?xf64>, index, index) -> f64
          %70 = "affine.load"(%arg29, %arg32, %arg33) <{map = #map}> : (memref<?x?xf64>, index, index) -> f64
          %71 = "arith.mulf"(%68, %69) <{fastmath = #arith.fastmath<none>}> : (f64, f64) -> f64
          %72 = "arith.addf"(%70, %71) <{fastmath = #arith.fastmath<none>}> : (f64, f64) -> f64
          "affine.store"(%72, %arg29, %arg32, %arg33) <{map = #map}> : (f64, memref<?x?xf64>, index, index) -> ()
          "affine.yield"() : () -> ()
        }) : (index) -> ()
        "affine.yield"() : () -> ()
      }) : (index) -> ()
      "affine.yield"() : () -> ()
    }) : (index) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<?x?xf64>, memref<?x?xf64>, memref<?x?xf64>) -> (), sym_name = "scf_matmul"}> ({
  ^bb0(%arg22: memref<?x?xf64>, %arg23: memref<?x?xf64>, %arg24: memref<?x?xf64>):
    %52 = "arith.constant"() <{value = 0 : index}> : () -> index
    %53 = "arith.constant"() <{value = 1 : index}> : () -> index
    %54 = "memref.dim"(%arg22, %52) : (memref<?x?xf64>, index) -> index
    %55 = "memref.dim"(%arg22, %53) : (memref<?x?xf64>, index) -> index
    %56 = "memref.dim"(%arg23, %53) : (memref<?x?xf64>, index) -> index
    "scf.for"(%52, %54, %53) ({
    ^bb0(%arg25: index):
      "scf.for"(%52, %55, %53) ({
      ^bb0(%arg26: index):
        %57 = "memref.load"(%arg22, %arg25, %arg26) : (memref<?x?xf64>, index, index) -> f64
        %58 = "scf.for"(%52, %56, %53, %57) ({
        ^bb0(%arg27: index, %arg28: f64):
          %59 = "memref.load"(%arg23, %arg25, %arg27) : (memref<?x?xf64>, index, index) -> f64
          %60 = "memref.load"(%arg24, %arg27, %arg26) : (memref<?x?xf64>, index, index) -> f64
          %61 = "arith.mulf"(%59, %60) <{fastmath = #arith.fastmath<none>}> : (f64, f64) -> f64
          %62 = "arith.addf"(%arg28, %61) <{fastmath = #arith.fastmath<none>}> : (f64, f64) -> f64
          "scf.yield"(%62) : (f64) -> ()
        }) : (index, index, index, f64) -> f64
        "memref.store"(%58, %arg22, %arg25, %arg26) : (f64, memref<?x?xf64>, index, index) -> ()
        "scf.yield"() : () -> ()
      }) : (index, index, index) -> ()
      "scf.yield"() : () -> ()
    }) : (index, index, index) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<?xi64>, index) -> (i64, i64, index), sym_name = "affine_forms"}> ({
  ^bb0(%arg15: memref<?xi64>, %arg16: index):
    %41 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %42 = "affine.for"(%arg16, %arg16, %41) <{lowerBoundMap = #map5, operandSegmentSizes = array<i32: 1, 1, 1>, step = 2 : index, upperBoundMap = #map6}> ({
    ^bb0(%arg20: index, %arg21: i64):
      %48 = "affine.if"(%arg20, %arg16) <{condition = #set}> ({
        %51 = "affine.load"(%arg15, %arg20, %arg16) <{map = #map3}> : (memref<?xi64>, index, index) -> i64
        "affine.yield"(%51) : (i64) -> ()
      }, {
        %50 = "affine.load"(%arg15, %arg20) <{map = #map4}> : (memref<?xi64>, index) -> i64
        "affine.yield"(%50) : (i64) -> ()
      }) : (index, index) -> i64
      %49 = "arith.addi"(%arg21, %48) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
      "affine.yield"(%49) : (i64) -> ()
    }) : (index, index, i64) -> i64
    %43 = "affine.parallel"(%arg16) <{lowerBoundsGroups = dense<1> : tensor<2xi32>, lowerBoundsMap = #map8, reductions = [1], steps = [1, 2], upperBoundsGroups = dense<[1, 2]> : tensor<2xi32>, upperBoundsMap = #map9}> ({
    ^bb0(%arg18: index, %arg19: index):
      %47 = "affine.load"(%arg15, %arg18, %arg19) <{map = #map7}> : (memref<?xi64>, index, index) -> i64
      "affine.yield"(%47) : (i64) -> ()
    }) : (index) -> i64
    "affine.parallel"(%arg16) <{lowerBoundsGroups = dense<1> : tensor<1xi32>, lowerBoundsMap = #map1, reductions = [], steps = [1], upperBoundsGroups = dense<1> : tensor<1xi32>, upperBoundsMap = #map2}> ({
    ^bb0(%arg17: index):
      "affine.if"(%arg17) <{condition = #set1}> ({
        "affine.store"(%42, %arg15, %arg17) <{map = #map10}> : (i64, memref<?xi64>, index) -> ()
        "affine.yield"() : () -> ()
      }, {
      }) : (index) -> ()
      "affine.yield"() : () -> ()
    }) : (index) -> ()
    %44 = "affine.apply"(%arg16) <{map = #map11}> : (index) -> index
    %45 = "affine.max"(%44, %arg16) <{map = #map12}> : (index, index) -> index
    %46 = "affine.min"(%45) <{map = #map13}> : (index) -> index
    "func.return"(%42, %43, %46) : (i64, i64, index) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (i32) -> i32, sym_name = "halve", sym_visibility = "private"}> ({
  ^bb0(%arg14: i32):
    %39 = "arith.constant"() <{value = 2 : i32}> : () -> i32
    %40 = "arith.ceildivsi"(%arg14, %39) : (i32, i32) -> i32
    "func.return"(%40) : (i32) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<?xf32>, i32) -> (i32, f32, i32, index), sym_name = "scf_forms"}> ({
  ^bb0(%arg2: memref<?xf32>, %arg3: i32):
    %14 = "arith.constant"() <{value = 0 : index}> : () -> index
    %15 = "arith.constant"() <{value = 1 : index}> : () -> index
    %16 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %17 = "arith.constant"() <{value = 1 : i32}> : () -> i32
    %18:2 = "scf.while"(%arg3, %16) ({
    ^bb0(%arg12: i32, %arg13: i32):
      %38 = "arith.cmpi"(%arg12, %17) <{predicate = 4 : i64}> : (i32, i32) -> i1
      "scf.condition"(%38, %arg12, %arg13) : (i1, i32, i32) -> ()
    }, {
    ^bb0(%arg10: i32, %arg11: i32):
      %36 = "func.call"(%arg10) <{callee = @halve}> : (i32) -> i32
      %37 = "arith.addi"(%arg11, %17) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      "scf.yield"(%36, %37) : (i32, i32) -> ()
    }) : (i32, i32) -> (i32, i32)
    %19 = "memref.dim"(%arg2, %14) : (memref<?xf32>, index) -> index
    %20 = "arith.constant"() <{value = 5.000000e-01 : f32}> : () -> f32
    %21 = "scf.parallel"(%14, %19, %15, %20) <{operandSegmentSizes = array<i32: 1, 1, 1, 1>}> ({
    ^bb0(%arg7: index):
      %33 = "memref.load"(%arg2, %arg7) : (memref<?xf32>, index) -> f32
      %34 = "math.rsqrt"(%33) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "scf.reduce"(%34) ({
      ^bb0(%arg8: f32, %arg9: f32):
        %35 = "arith.addf"(%arg8, %arg9) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
        "scf.reduce.return"(%35) : (f32) -> ()
      }) : (f32) -> ()
    }) : (index, index, index, f32) -> f32
    "scf.forall"(%19) <{operandSegmentSizes = array<i32: 0, 1, 0, 0>, staticLowerBound = array<i64: 0>, staticStep = array<i64: 1>, staticUpperBound = array<i64: -9223372036854775808>}> ({
    ^bb0(%arg6: index):
      %28 = "memref.load"(%arg2, %arg6) : (memref<?xf32>, index) -> f32
      %29 = "math.fpowi"(%28, %18#1) <{fastmath = #arith.fastmath<none>}> : (f32, i32) -> f32
      %30 = "math.round"(%29) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %31 = "arith.remf"(%30, %20) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %32 = "arith.addf"(%30, %31) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "memref.store"(%32, %arg2, %arg6) : (f32, memref<?xf32>, index) -> ()
      "scf.forall.in_parallel"() ({
      ^bb0:
      }) : () -> ()
    }) : (index) -> ()
    %22 = "scf.for"(%16, %arg3, %17, %16) ({
    ^bb0(%arg4: i32, %arg5: i32):
      %27 = "arith.addi"(%arg5, %arg4) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      "scf.yield"(%27) : (i32) -> ()
    }) : (i32, i32, i32, i32) -> i32
    %23 = "arith.index_castui"(%18#1) : (i32) -> index
    %24 = "scf.index_switch"(%23) <{cases = array<i64: 3>}> ({
      %26 = "scf.execute_region"() ({
        "scf.yield"(%14) : (index) -> ()
      }) : () -> index
      "scf.yield"(%26) : (index) -> ()
    }, {
      "scf.yield"(%19) : (index) -> ()
    }) : (index) -> index
    %25 = "arith.cmpi"(%arg3, %16) <{predicate = 4 : i64}> : (i32, i32) -> i1
    "cf.assert"(%25) <{msg = "n must be {positive}"}> : (i1) -> ()
    "func.return"(%18#1, %21, %22, %24) : (i32, f32, i32, index) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<?x6xi32>, index) -> (memref<?xi32>, i32), sym_name = "memref_forms"}> ({
  ^bb0(%arg0: memref<?x6xi32>, %arg1: index):
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 1 : index}> : () -> index
    %2 = "memref.dim"(%arg0, %0) : (memref<?x6xi32>, index) -> index
    %3 = "memref.alloc"(%2) <{alignment = 64 : i64, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> memref<?x6xi32>
    "memref.copy"(%arg0, %3) : (memref<?x6xi32>, memref<?x6xi32>) -> ()
    %4 = "memref.subview"(%3, %arg1) <{operandSegmentSizes = array<i32: 1, 1, 0, 0>, static_offsets = array<i64: -9223372036854775808, 1>, static_sizes = array<i64: 1, 3>, static_strides = array<i64: 1, 2>}> : (memref<?x6xi32>, index) -> memref<3xi32, strided<[2], offset: ?>>
    %5 = "memref.cast"(%4) : (memref<3xi32, strided<[2], offset: ?>>) -> memref<?xi32, strided<[?], offset: ?>>
    %6 = "memref.get_global"() <{name = @table}> : () -> memref<2x2xi32>
    %7 = "memref.load"(%6, %1, %1) : (memref<2x2xi32>, index, index) -> i32
    %8 = "memref.atomic_rmw"(%7, %5, %1) <{kind = 1 : i64}> : (i32, memref<?xi32, strided<[?], offset: ?>>, index) -> i32
    %9 = "memref.alloca"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> memref<i32>
    "memref.store"(%8, %9) : (i32, memref<i32>) -> ()
    %10 = "memref.expand_shape"(%arg0, %2) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: -9223372036854775808, 2, 3>}> : (memref<?x6xi32>, index) -> memref<?x2x3xi32>
    "memref.store"(%7, %10, %0, %1, %1) : (i32, memref<?x2x3xi32>, index, index, index) -> ()
    %11 = "memref.alloc"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> memref<4xi32>
    "memref.dealloc"(%11) : (memref<4xi32>) -> ()
    %12 = "memref.collapse_shape"(%3) <{reassociation = [[0, 1]]}> : (memref<?x6xi32>) -> memref<?xi32>
    %13 = "memref.load"(%9) : (memref<i32>) -> i32
    "func.return"(%12, %13) : (memref<?xi32>, i32) -> ()
  }) : () -> ()
}) : () -> ()

