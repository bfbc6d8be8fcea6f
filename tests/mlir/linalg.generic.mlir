#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1) -> (d0)>
#map5 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map6 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
#map7 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map8 = affine_map<(d0, d1) -> (d1)>
#map9 = affine_map<(d0, d1) -> (d1, d0)>
#map10 = affine_map<(d0) -> (d0)>
#map11 = affine_map<(d0) -> ()>
#map12 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map13 = affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d1 * 2 + d4, d2 + d5 * 2, d6)>
#map14 = affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d4, d5, d6, d3)>
#map15 = affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d1, d2, d3)>
#map16 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1 * 2 + d4, d2 * 2 + d5, d3)>
#map17 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d4, d5)>
#map18 = affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1, d2, d3)>
"builtin.module"() ({
  "func.func"() <{function_type = (memref<?x?xf64>, memref<?x?xf64>, memref<?x?xf64>) -> (), sym_name = "linalg_matmul"}> ({
  ^bb0(%arg61: memref<?x?xf64>, %arg62: memref<?x?xf64>, %arg63: memref<?x?xf64>):
    "linalg.matmul"(%arg62, %arg63, %arg61) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg64: f64, %arg65: f64, %arg66: f64):
      %71 = "arith.mulf"(%arg64, %arg65) <{fastmath = #arith.fastmath<none>}> : (f64, f64) -> f64
      %72 = "arith.addf"(%arg66, %71) <{fastmath = #arith.fastmath<none>}> : (f64, f64) -> f64
      "linalg.yield"(%72) : (f64) -> ()
    }) : (memref<?x?xf64>, memref<?x?xf64>, memref<?x?xf64>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?xf32>) -> (tensor<?x?xf32>, tensor<?xf32>, tensor<?xi64>), sym_name = "layer"}> ({
  ^bb0(%arg40: tensor<?x?xf32>, %arg41: tensor<?x?xf32>, %arg42: tensor<?xf32>):
    %44 = "arith.constant"() <{value = 0 : index}> : () -> index
    %45 = "arith.constant"() <{value = 1 : index}> : () -> index
    %46 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %47 = "arith.constant"() <{value = -1 : i64}> : () -> i64
    %48 = "tensor.dim"(%arg40, %44) : (tensor<?x?xf32>, index) -> index
    %49 = "tensor.dim"(%arg41, %45) : (tensor<?x?xf32>, index) -> index
    %50 = "tensor.empty"(%48, %49) : (index, index) -> tensor<?x?xf32>
    %51 = "linalg.broadcast"(%arg42, %50) <{dimensions = array<i64: 0>}> ({
    ^bb0(%arg59: f32, %arg60: f32):
      "linalg.yield"(%arg59) : (f32) -> ()
    }) : (tensor<?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
    %52 = "linalg.matmul"(%arg40, %arg41, %51) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg56: f32, %arg57: f32, %arg58: f32):
      %69 = "arith.mulf"(%arg56, %arg57) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %70 = "arith.addf"(%arg58, %69) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%70) : (f32) -> ()
    }) : (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
    %53 = "linalg.tanh"(%52, %50) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg54: f32, %arg55: f32):
      %68 = "math.tanh"(%arg54) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%68) : (f32) -> ()
    }) : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
    %54 = "linalg.map"(%53, %51, %50) ({
    ^bb0(%arg52: f32, %arg53: f32):
      %67 = "arith.mulf"(%arg52, %arg53) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%67) : (f32) -> ()
    }) : (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
    %55 = "tensor.empty"(%48) : (index) -> tensor<?xf32>
    %56 = "linalg.fill"(%46, %55) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg50: f32, %arg51: f32):
      "linalg.yield"(%arg50) : (f32) -> ()
    }) : (f32, tensor<?xf32>) -> tensor<?xf32>
    %57 = "linalg.reduce"(%54, %56) <{dimensions = array<i64: 1>}> ({
    ^bb0(%arg48: f32, %arg49: f32):
      %66 = "arith.addf"(%arg49, %arg48) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%66) : (f32) -> ()
    }) : (tensor<?x?xf32>, tensor<?xf32>) -> tensor<?xf32>
    %58 = "tensor.empty"(%48) : (index) -> tensor<?xi64>
    %59 = "linalg.fill"(%47, %58) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg46: i64, %arg47: i64):
      "linalg.yield"(%arg46) : (i64) -> ()
    }) : (i64, tensor<?xi64>) -> tensor<?xi64>
    %60:2 = "linalg.generic"(%54, %56, %59) <{indexing_maps = [#map3, #map4, #map4], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 2>}> ({
    ^bb0(%arg43: f32, %arg44: f32, %arg45: i64):
      %61 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %62 = "arith.index_cast"(%61) : (index) -> i64
      %63 = "arith.cmpf"(%arg43, %arg44) <{fastmath = #arith.fastmath<none>, predicate = 2 : i64}> : (f32, f32) -> i1
      %64 = "arith.select"(%63, %arg43, %arg44) : (i1, f32, f32) -> f32
      %65 = "arith.select"(%63, %62, %arg45) : (i1, i64, i64) -> i64
      "linalg.yield"(%64, %65) : (f32, i64) -> ()
    }) : (tensor<?x?xf32>, tensor<?xf32>, tensor<?xi64>) -> (tensor<?xf32>, tensor<?xi64>)
    "func.return"(%54, %57, %60#1) : (tensor<?x?xf32>, tensor<?xf32>, tensor<?xi64>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<?x?x?xi8>, tensor<?x?x?xi32>, tensor<?x?xf32>, tensor<?xf32>, tensor<f32>) -> (tensor<?x?x?xi32>, tensor<?xf32>, tensor<?xf32>, tensor<f32>, tensor<?x?xf32>, tensor<?x?xf32>), sym_name = "products"}> ({
  ^bb0(%arg15: tensor<?x?x?xi8>, %arg16: tensor<?x?x?xi32>, %arg17: tensor<?x?xf32>, %arg18: tensor<?xf32>, %arg19: tensor<f32>):
    %24 = "linalg.batch_matmul"(%arg15, %arg15, %arg16) <{indexing_maps = [#map5, #map6, #map7], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg37: i8, %arg38: i8, %arg39: i32):
      %40 = "arith.extsi"(%arg37) : (i8) -> i32
      %41 = "arith.extsi"(%arg38) : (i8) -> i32
      %42 = "arith.muli"(%40, %41) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      %43 = "arith.addi"(%arg39, %42) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      "linalg.yield"(%43) : (i32) -> ()
    }) : (tensor<?x?x?xi8>, tensor<?x?x?xi8>, tensor<?x?x?xi32>) -> tensor<?x?x?xi32>
    %25 = "linalg.matvec"(%arg17, %arg18, %arg18) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg34: f32, %arg35: f32, %arg36: f32):
      %38 = "arith.mulf"(%arg34, %arg35) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %39 = "arith.addf"(%arg36, %38) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%39) : (f32) -> ()
    }) {linalg.memoized_indexing_maps = [#map3, #map8, #map4]} : (tensor<?x?xf32>, tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    %26 = "linalg.vecmat"(%arg18, %arg17, %arg18) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg31: f32, %arg32: f32, %arg33: f32):
      %36 = "arith.mulf"(%arg31, %arg32) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %37 = "arith.addf"(%arg33, %36) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%37) : (f32) -> ()
    }) {linalg.memoized_indexing_maps = [#map8, #map9, #map4]} : (tensor<?xf32>, tensor<?x?xf32>, tensor<?xf32>) -> tensor<?xf32>
    %27 = "linalg.dot"(%arg18, %26, %arg19) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg28: f32, %arg29: f32, %arg30: f32):
      %34 = "arith.mulf"(%arg28, %arg29) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %35 = "arith.addf"(%arg30, %34) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%35) : (f32) -> ()
    }) {linalg.memoized_indexing_maps = [#map10, #map10, #map11]} : (tensor<?xf32>, tensor<?xf32>, tensor<f32>) -> tensor<f32>
    %28 = "linalg.transpose"(%arg17, %arg17) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg26: f32, %arg27: f32):
      "linalg.yield"(%arg26) : (f32) -> ()
    }) : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
    %29 = "linalg.matmul"(%arg17, %arg17, %arg17) <{indexing_maps = [#map, #map12, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg23: f32, %arg24: f32, %arg25: f32):
      %32 = "arith.mulf"(%arg23, %arg24) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %33 = "arith.addf"(%arg25, %32) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%33) : (f32) -> ()
    }) : (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
    %30 = "linalg.sub"(%29, %28, %arg17) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg20: f32, %arg21: f32, %arg22: f32):
      %31 = "arith.subf"(%arg20, %arg21) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%31) : (f32) -> ()
    }) : (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
    "func.return"(%24, %25, %26, %27, %28, %30) : (tensor<?x?x?xi32>, tensor<?xf32>, tensor<?xf32>, tensor<f32>, tensor<?x?xf32>, tensor<?x?xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<?x?x?x?xf32>, memref<?x?x?x?xf32>, memref<?x?x?x?xf32>, memref<?x?x?x?xf32>) -> (), sym_name = "windows"}> ({
  ^bb0(%arg5: memref<?x?x?x?xf32>, %arg6: memref<?x?x?x?xf32>, %arg7: memref<?x?x?x?xf32>, %arg8: memref<?x?x?x?xf32>):
    "linalg.conv_2d_nhwc_hwcf"(%arg5, %arg6, %arg7) <{dilations = dense<[1, 2]> : tensor<2xi64>, operandSegmentSizes = array<i32: 2, 1>, strides = dense<[2, 1]> : tensor<2xi64>}> ({
    ^bb0(%arg12: f32, %arg13: f32, %arg14: f32):
      %22 = "arith.mulf"(%arg12, %arg13) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %23 = "arith.addf"(%arg14, %22) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%23) : (f32) -> ()
    }) {linalg.memoized_indexing_maps = [#map13, #map14, #map15]} : (memref<?x?x?x?xf32>, memref<?x?x?x?xf32>, memref<?x?x?x?xf32>) -> ()
    %20 = "memref.alloca"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> memref<2x2xf32>
    "linalg.pooling_nhwc_max"(%arg7, %20, %arg8) <{operandSegmentSizes = array<i32: 2, 1>, strides = dense<2> : tensor<2xi64>}> ({
    ^bb0(%arg9: f32, %arg10: f32, %arg11: f32):
      %21 = "arith.maximumf"(%arg11, %arg9) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%21) : (f32) -> ()
    }) {linalg.memoized_indexing_maps = [#map16, #map17, #map18]} : (memref<?x?x?x?xf32>, memref<2x2xf32>, memref<?x?x?x?xf32>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<?xi32>, index) -> (tensor<?xi32>, tensor<?xi32>, tensor<?x2xi32>), sym_name = "tensor_forms"}> ({
  ^bb0(%arg0: tensor<?xi32>, %arg1: index):
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 1 : index}> : () -> index
    %2 = "arith.constant"() <{value = dense<[2, 3, 5]> : tensor<3xi32>}> : () -> tensor<3xi32>
    %3 = "arith.constant"() <{value = dense<1> : tensor<3xi32>}> : () -> tensor<3xi32>
    %4 = "arith.addi"(%2, %3) <{overflowFlags = #arith.overflow<none>}> : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
    %5 = "scf.for"(%0, %arg1, %1, %arg0) ({
    ^bb0(%arg3: index, %arg4: tensor<?xi32>):
      %15 = "arith.addi"(%arg3, %1) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
      %16 = "tensor.extract"(%arg4, %arg3) : (tensor<?xi32>, index) -> i32
      %17 = "tensor.extract"(%arg4, %15) : (tensor<?xi32>, index) -> i32
      %18 = "arith.addi"(%16, %17) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      %19 = "tensor.insert"(%18, %arg4, %15) : (i32, tensor<?xi32>, index) -> tensor<?xi32>
      "scf.yield"(%19) : (tensor<?xi32>) -> ()
    }) : (index, index, index, tensor<?xi32>) -> tensor<?xi32>
    %6 = "tensor.extract_slice"(%5) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 2>, static_strides = array<i64: 2>}> : (tensor<?xi32>) -> tensor<2xi32>
    %7 = "tensor.insert_slice"(%4, %5) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>, static_offsets = array<i64: 1>, static_sizes = array<i64: 3>, static_strides = array<i64: 1>}> : (tensor<3xi32>, tensor<?xi32>) -> tensor<?xi32>
    %8 = "tensor.extract"(%6, %1) : (tensor<2xi32>, index) -> i32
    %9 = "tensor.pad"(%7, %arg1) <{operandSegmentSizes = array<i32: 1, 0, 1>, static_high = array<i64: -9223372036854775808>, static_low = array<i64: 1>}> ({
    ^bb0(%arg2: index):
      "tensor.yield"(%8) : (i32) -> ()
    }) : (tensor<?xi32>, index) -> tensor<?xi32>
    %10 = "tensor.from_elements"(%8, %8) : (i32, i32) -> tensor<2xi32>
    %11 = "tensor.concat"(%5, %10, %arg0) <{dim = 0 : i64}> : (tensor<?xi32>, tensor<2xi32>, tensor<?xi32>) -> tensor<?xi32>
    %12 = "tensor.dim"(%arg0, %0) : (tensor<?xi32>, index) -> index
    %13 = "arith.addi"(%12, %1) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
    %14 = "tensor.expand_shape"(%11, %13) <{reassociation = [[0, 1]], static_output_shape = array<i64: -9223372036854775808, 2>}> : (tensor<?xi32>, index) -> tensor<?x2xi32>
    "func.return"(%5, %9, %14) : (tensor<?xi32>, tensor<?xi32>, tensor<?x2xi32>) -> ()
  }) : () -> ()
}) : () -> ()

