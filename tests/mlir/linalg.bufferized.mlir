#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<(d0)[s0] -> (d0 + 4, s0)>
#map2 = affine_map<(d0, d1) -> (d0 * 2 + d1)>
#map3 = affine_map<(d0, d1) -> (d0 + d1 * 2)>
#map4 = affine_map<(d0) -> (d0 + 2)>
#map5 = affine_map<()[s0, s1] -> (s0 + s1 + 1)>
#map6 = affine_map<(d0)[s0, s1] -> (d0 + 4, s0 + s1 + 1)>
#map7 = affine_map<()[s0, s1] -> (s0 + s1 + 2)>
module {
  memref.global "private" constant @__constant_3xi32_1 : memref<3xi32> = dense<[3, 4, 6]> {alignment = 64 : i64}
  memref.global "private" constant @__constant_3xi32_0 : memref<3xi32> = dense<1> {alignment = 64 : i64}
  memref.global "private" constant @__constant_3xi32 : memref<3xi32> = dense<[2, 3, 5]> {alignment = 64 : i64}
  func.func @linalg_matmul(%arg0: memref<?x?xf64>, %arg1: memref<?x?xf64>, %arg2: memref<?x?xf64>) {
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %dim = memref.dim %arg1, %c0 : memref<?x?xf64>
    %dim_0 = memref.dim %arg1, %c1 : memref<?x?xf64>
    %dim_1 = memref.dim %arg2, %c1 : memref<?x?xf64>
    affine.for %arg3 = 0 to %dim step 4 {
      affine.for %arg4 = 0 to %dim_1 step 4 {
        affine.for %arg5 = 0 to %dim_0 step 4 {
          affine.for %arg6 = #map(%arg3) to min #map1(%arg3)[%dim] {
            affine.for %arg7 = #map(%arg4) to min #map1(%arg4)[%dim_1] {
              affine.for %arg8 = #map(%arg5) to min #map1(%arg5)[%dim_0] {
                %0 = affine.load %arg1[%arg6, %arg8] : memref<?x?xf64>
                %1 = affine.load %arg2[%arg8, %arg7] : memref<?x?xf64>
                %2 = affine.load %arg0[%arg6, %arg7] : memref<?x?xf64>
                %3 = arith.mulf %0, %1 : f64
                %4 = arith.addf %2, %3 : f64
                affine.store %4, %arg0[%arg6, %arg7] : memref<?x?xf64>
              }
            }
          }
        }
      }
    }
    return
  }
  func.func @layer(%arg0: memref<?x?xf32, strided<[?, ?], offset: ?>>, %arg1: memref<?x?xf32, strided<[?, ?], offset: ?>>, %arg2: memref<?xf32, strided<[?], offset: ?>>) -> (memref<?x?xf32>, memref<?xf32>, memref<?xi64>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %cst = arith.constant 0.000000e+00 : f32
    %c-1_i64 = arith.constant -1 : i64
    %dim = memref.dim %arg0, %c0 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    %dim_0 = memref.dim %arg1, %c1 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    %alloc = memref.alloc(%dim, %dim_0) {alignment = 64 : i64} : memref<?x?xf32>
    %dim_1 = memref.dim %arg2, %c0 : memref<?xf32, strided<[?], offset: ?>>
    affine.for %arg3 = 0 to %dim step 4 {
      affine.for %arg4 = 0 to %dim_1 step 4 {
        affine.for %arg5 = #map(%arg3) to min #map1(%arg3)[%dim] {
          affine.for %arg6 = #map(%arg4) to min #map1(%arg4)[%dim_1] {
            %0 = affine.load %arg2[%arg6] : memref<?xf32, strided<[?], offset: ?>>
            affine.store %0, %alloc[%arg5, %arg6] : memref<?x?xf32>
          }
        }
      }
    }
    %alloc_2 = memref.alloc(%dim, %dim_0) {alignment = 64 : i64} : memref<?x?xf32>
    memref.copy %alloc, %alloc_2 : memref<?x?xf32> to memref<?x?xf32>
    %dim_3 = memref.dim %arg0, %c0 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    %dim_4 = memref.dim %arg0, %c1 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    %dim_5 = memref.dim %arg1, %c1 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    affine.for %arg3 = 0 to %dim_3 step 4 {
      affine.for %arg4 = 0 to %dim_5 step 4 {
        affine.for %arg5 = 0 to %dim_4 step 4 {
          affine.for %arg6 = #map(%arg3) to min #map1(%arg3)[%dim_3] {
            affine.for %arg7 = #map(%arg4) to min #map1(%arg4)[%dim_5] {
              affine.for %arg8 = #map(%arg5) to min #map1(%arg5)[%dim_4] {
                %0 = affine.load %arg0[%arg6, %arg8] : memref<?x?xf32, strided<[?, ?], offset: ?>>
                %1 = affine.load %arg1[%arg8, %arg7] : memref<?x?xf32, strided<[?, ?], offset: ?>>
                %2 = affine.load %alloc_2[%arg6, %arg7] : memref<?x?xf32>
                %3 = arith.mulf %0, %1 : f32
                %4 = arith.addf %2, %3 : f32
                affine.store %4, %alloc_2[%arg6, %arg7] : memref<?x?xf32>
              }
            }
          }
        }
      }
    }
    %alloc_6 = memref.alloc(%dim, %dim_0) {alignment = 64 : i64} : memref<?x?xf32>
    affine.for %arg3 = 0 to %dim step 4 {
      affine.for %arg4 = 0 to %dim_0 step 4 {
        affine.for %arg5 = #map(%arg3) to min #map1(%arg3)[%dim] {
          affine.for %arg6 = #map(%arg4) to min #map1(%arg4)[%dim_0] {
            %0 = affine.load %alloc_2[%arg5, %arg6] : memref<?x?xf32>
            %1 = math.tanh %0 : f32
            affine.store %1, %alloc_6[%arg5, %arg6] : memref<?x?xf32>
          }
        }
      }
    }
    %alloc_7 = memref.alloc(%dim, %dim_0) {alignment = 64 : i64} : memref<?x?xf32>
    affine.for %arg3 = 0 to %dim step 4 {
      affine.for %arg4 = 0 to %dim_0 step 4 {
        affine.for %arg5 = #map(%arg3) to min #map1(%arg3)[%dim] {
          affine.for %arg6 = #map(%arg4) to min #map1(%arg4)[%dim_0] {
            %0 = affine.load %alloc_6[%arg5, %arg6] : memref<?x?xf32>
            %1 = affine.load %alloc[%arg5, %arg6] : memref<?x?xf32>
            %2 = arith.mulf %0, %1 : f32
            affine.store %2, %alloc_7[%arg5, %arg6] : memref<?x?xf32>
          }
        }
      }
    }
    %alloc_8 = memref.alloc(%dim) {alignment = 64 : i64} : memref<?xf32>
    affine.for %arg3 = 0 to %dim step 4 {
      affine.for %arg4 = #map(%arg3) to min #map1(%arg3)[%dim] {
        affine.store %cst, %alloc_8[%arg4] : memref<?xf32>
      }
    }
    %alloc_9 = memref.alloc(%dim) {alignment = 64 : i64} : memref<?xf32>
    memref.copy %alloc_8, %alloc_9 : memref<?xf32> to memref<?xf32>
    affine.for %arg3 = 0 to %dim step 4 {
      affine.for %arg4 = 0 to %dim_0 step 4 {
        affine.for %arg5 = #map(%arg3) to min #map1(%arg3)[%dim] {
          affine.for %arg6 = #map(%arg4) to min #map1(%arg4)[%dim_0] {
            %0 = affine.load %alloc_7[%arg5, %arg6] : memref<?x?xf32>
            %1 = affine.load %alloc_9[%arg5] : memref<?xf32>
            %2 = arith.addf %1, %0 : f32
            affine.store %2, %alloc_9[%arg5] : memref<?xf32>
          }
        }
      }
    }
    %alloc_10 = memref.alloc(%dim) {alignment = 64 : i64} : memref<?xi64>
    affine.for %arg3 = 0 to %dim step 4 {
      affine.for %arg4 = #map(%arg3) to min #map1(%arg3)[%dim] {
        affine.store %c-1_i64, %alloc_10[%arg4] : memref<?xi64>
      }
    }
    %alloc_11 = memref.alloc(%dim) {alignment = 64 : i64} : memref<?xf32>
    memref.copy %alloc_8, %alloc_11 : memref<?xf32> to memref<?xf32>
    %alloc_12 = memref.alloc(%dim) {alignment = 64 : i64} : memref<?xi64>
    memref.copy %alloc_10, %alloc_12 : memref<?xi64> to memref<?xi64>
    affine.for %arg3 = 0 to %dim step 4 {
      affine.for %arg4 = 0 to %dim_0 step 4 {
        affine.for %arg5 = #map(%arg3) to min #map1(%arg3)[%dim] {
          affine.for %arg6 = #map(%arg4) to min #map1(%arg4)[%dim_0] {
            %0 = affine.load %alloc_7[%arg5, %arg6] : memref<?x?xf32>
            %1 = affine.load %alloc_11[%arg5] : memref<?xf32>
            %2 = affine.load %alloc_12[%arg5] : memref<?xi64>
            %3 = arith.index_cast %arg6 : index to i64
            %4 = arith.cmpf ogt, %0, %1 : f32
            %5 = arith.select %4, %0, %1 : f32
            %6 = arith.select %4, %3, %2 : i64
            affine.store %5, %alloc_11[%arg5] : memref<?xf32>
            affine.store %6, %alloc_12[%arg5] : memref<?xi64>
          }
        }
      }
    }
    return %alloc_7, %alloc_9, %alloc_12 : memref<?x?xf32>, memref<?xf32>, memref<?xi64>
  }
  func.func @products(%arg0: memref<?x?x?xi8, strided<[?, ?, ?], offset: ?>>, %arg1: memref<?x?x?xi32, strided<[?, ?, ?], offset: ?>>, %arg2: memref<?x?xf32, strided<[?, ?], offset: ?>>, %arg3: memref<?xf32, strided<[?], offset: ?>>, %arg4: memref<f32, strided<[], offset: ?>>) -> (memref<?x?x?xi32>, memref<?xf32>, memref<?xf32>, memref<f32>, memref<?x?xf32>, memref<?x?xf32>) {
    %c2 = arith.constant 2 : index
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %dim = memref.dim %arg1, %c0 : memref<?x?x?xi32, strided<[?, ?, ?], offset: ?>>
    %dim_0 = memref.dim %arg1, %c1 : memref<?x?x?xi32, strided<[?, ?, ?], offset: ?>>
    %dim_1 = memref.dim %arg1, %c2 : memref<?x?x?xi32, strided<[?, ?, ?], offset: ?>>
    %alloc = memref.alloc(%dim, %dim_0, %dim_1) {alignment = 64 : i64} : memref<?x?x?xi32>
    memref.copy %arg1, %alloc : memref<?x?x?xi32, strided<[?, ?, ?], offset: ?>> to memref<?x?x?xi32>
    %dim_2 = memref.dim %arg0, %c0 : memref<?x?x?xi8, strided<[?, ?, ?], offset: ?>>
    %dim_3 = memref.dim %arg0, %c1 : memref<?x?x?xi8, strided<[?, ?, ?], offset: ?>>
    %dim_4 = memref.dim %arg0, %c2 : memref<?x?x?xi8, strided<[?, ?, ?], offset: ?>>
    %dim_5 = memref.dim %arg0, %c2 : memref<?x?x?xi8, strided<[?, ?, ?], offset: ?>>
    affine.for %arg5 = 0 to %dim_2 step 4 {
      affine.for %arg6 = 0 to %dim_3 step 4 {
        affine.for %arg7 = 0 to %dim_5 step 4 {
          affine.for %arg8 = 0 to %dim_4 step 4 {
            affine.for %arg9 = #map(%arg5) to min #map1(%arg5)[%dim_2] {
              affine.for %arg10 = #map(%arg6) to min #map1(%arg6)[%dim_3] {
                affine.for %arg11 = #map(%arg7) to min #map1(%arg7)[%dim_5] {
                  affine.for %arg12 = #map(%arg8) to min #map1(%arg8)[%dim_4] {
                    %0 = affine.load %arg0[%arg9, %arg10, %arg12] : memref<?x?x?xi8, strided<[?, ?, ?], offset: ?>>
                    %1 = affine.load %arg0[%arg9, %arg12, %arg11] : memref<?x?x?xi8, strided<[?, ?, ?], offset: ?>>
                    %2 = affine.load %alloc[%arg9, %arg10, %arg11] : memref<?x?x?xi32>
                    %3 = arith.extsi %0 : i8 to i32
                    %4 = arith.extsi %1 : i8 to i32
                    %5 = arith.muli %3, %4 : i32
                    %6 = arith.addi %2, %5 : i32
                    affine.store %6, %alloc[%arg9, %arg10, %arg11] : memref<?x?x?xi32>
                  }
                }
              }
            }
          }
        }
      }
    }
    %dim_6 = memref.dim %arg3, %c0 : memref<?xf32, strided<[?], offset: ?>>
    %alloc_7 = memref.alloc(%dim_6) {alignment = 64 : i64} : memref<?xf32>
    memref.copy %arg3, %alloc_7 : memref<?xf32, strided<[?], offset: ?>> to memref<?xf32>
    %dim_8 = memref.dim %arg2, %c0 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    %dim_9 = memref.dim %arg2, %c1 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    affine.for %arg5 = 0 to %dim_8 step 4 {
      affine.for %arg6 = 0 to %dim_9 step 4 {
        affine.for %arg7 = #map(%arg5) to min #map1(%arg5)[%dim_8] {
          affine.for %arg8 = #map(%arg6) to min #map1(%arg6)[%dim_9] {
            %0 = affine.load %arg2[%arg7, %arg8] : memref<?x?xf32, strided<[?, ?], offset: ?>>
            %1 = affine.load %arg3[%arg8] : memref<?xf32, strided<[?], offset: ?>>
            %2 = affine.load %alloc_7[%arg7] : memref<?xf32>
            %3 = arith.mulf %0, %1 : f32
            %4 = arith.addf %2, %3 : f32
            affine.store %4, %alloc_7[%arg7] : memref<?xf32>
          }
        }
      }
    }
    %dim_10 = memref.dim %arg3, %c0 : memref<?xf32, strided<[?], offset: ?>>
    %alloc_11 = memref.alloc(%dim_10) {alignment = 64 : i64} : memref<?xf32>
    memref.copy %arg3, %alloc_11 : memref<?xf32, strided<[?], offset: ?>> to memref<?xf32>
    %dim_12 = memref.dim %arg3, %c0 : memref<?xf32, strided<[?], offset: ?>>
    %dim_13 = memref.dim %arg2, %c1 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    affine.for %arg5 = 0 to %dim_13 step 4 {
      affine.for %arg6 = 0 to %dim_12 step 4 {
        affine.for %arg7 = #map(%arg5) to min #map1(%arg5)[%dim_13] {
          affine.for %arg8 = #map(%arg6) to min #map1(%arg6)[%dim_12] {
            %0 = affine.load %arg3[%arg8] : memref<?xf32, strided<[?], offset: ?>>
            %1 = affine.load %arg2[%arg8, %arg7] : memref<?x?xf32, strided<[?, ?], offset: ?>>
            %2 = affine.load %alloc_11[%arg7] : memref<?xf32>
            %3 = arith.mulf %0, %1 : f32
            %4 = arith.addf %2, %3 : f32
            affine.store %4, %alloc_11[%arg7] : memref<?xf32>
          }
        }
      }
    }
    %alloc_14 = memref.alloc() {alignment = 64 : i64} : memref<f32>
    memref.copy %arg4, %alloc_14 : memref<f32, strided<[], offset: ?>> to memref<f32>
    %dim_15 = memref.dim %arg3, %c0 : memref<?xf32, strided<[?], offset: ?>>
    affine.for %arg5 = 0 to %dim_15 step 4 {
      affine.for %arg6 = #map(%arg5) to min #map1(%arg5)[%dim_15] {
        %0 = affine.load %arg3[%arg6] : memref<?xf32, strided<[?], offset: ?>>
        %1 = affine.load %alloc_11[%arg6] : memref<?xf32>
        %2 = affine.load %alloc_14[] : memref<f32>
        %3 = arith.mulf %0, %1 : f32
        %4 = arith.addf %2, %3 : f32
        affine.store %4, %alloc_14[] : memref<f32>
      }
    }
    %dim_16 = memref.dim %arg2, %c0 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    %dim_17 = memref.dim %arg2, %c1 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    %alloc_18 = memref.alloc(%dim_16, %dim_17) {alignment = 64 : i64} : memref<?x?xf32>
    %dim_19 = memref.dim %arg2, %c0 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    %dim_20 = memref.dim %arg2, %c1 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    affine.for %arg5 = 0 to %dim_20 step 4 {
      affine.for %arg6 = 0 to %dim_19 step 4 {
        affine.for %arg7 = #map(%arg5) to min #map1(%arg5)[%dim_20] {
          affine.for %arg8 = #map(%arg6) to min #map1(%arg6)[%dim_19] {
            %0 = affine.load %arg2[%arg8, %arg7] : memref<?x?xf32, strided<[?, ?], offset: ?>>
            affine.store %0, %alloc_18[%arg7, %arg8] : memref<?x?xf32>
          }
        }
      }
    }
    %dim_21 = memref.dim %arg2, %c0 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    %dim_22 = memref.dim %arg2, %c1 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    %alloc_23 = memref.alloc(%dim_21, %dim_22) {alignment = 64 : i64} : memref<?x?xf32>
    memref.copy %arg2, %alloc_23 : memref<?x?xf32, strided<[?, ?], offset: ?>> to memref<?x?xf32>
    %dim_24 = memref.dim %arg2, %c0 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    %dim_25 = memref.dim %arg2, %c1 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    %dim_26 = memref.dim %arg2, %c0 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    affine.for %arg5 = 0 to %dim_24 step 4 {
      affine.for %arg6 = 0 to %dim_26 step 4 {
        affine.for %arg7 = 0 to %dim_25 step 4 {
          affine.for %arg8 = #map(%arg5) to min #map1(%arg5)[%dim_24] {
            affine.for %arg9 = #map(%arg6) to min #map1(%arg6)[%dim_26] {
              affine.for %arg10 = #map(%arg7) to min #map1(%arg7)[%dim_25] {
                %0 = affine.load %arg2[%arg8, %arg10] : memref<?x?xf32, strided<[?, ?], offset: ?>>
                %1 = affine.load %arg2[%arg9, %arg10] : memref<?x?xf32, strided<[?, ?], offset: ?>>
                %2 = affine.load %alloc_23[%arg8, %arg9] : memref<?x?xf32>
                %3 = arith.mulf %0, %1 : f32
                %4 = arith.addf %2, %3 : f32
                affine.store %4, %alloc_23[%arg8, %arg9] : memref<?x?xf32>
              }
            }
          }
        }
      }
    }
    %dim_27 = memref.dim %arg2, %c0 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    %dim_28 = memref.dim %arg2, %c1 : memref<?x?xf32, strided<[?, ?], offset: ?>>
    %alloc_29 = memref.alloc(%dim_27, %dim_28) {alignment = 64 : i64} : memref<?x?xf32>
    affine.for %arg5 = 0 to %dim_21 step 4 {
      affine.for %arg6 = 0 to %dim_22 step 4 {
        affine.for %arg7 = #map(%arg5) to min #map1(%arg5)[%dim_21] {
          affine.for %arg8 = #map(%arg6) to min #map1(%arg6)[%dim_22] {
            %0 = affine.load %alloc_23[%arg7, %arg8] : memref<?x?xf32>
            %1 = affine.load %alloc_18[%arg7, %arg8] : memref<?x?xf32>
            %2 = arith.subf %0, %1 : f32
            affine.store %2, %alloc_29[%arg7, %arg8] : memref<?x?xf32>
          }
        }
      }
    }
    return %alloc, %alloc_7, %alloc_11, %alloc_14, %alloc_18, %alloc_29 : memref<?x?x?xi32>, memref<?xf32>, memref<?xf32>, memref<f32>, memref<?x?xf32>, memref<?x?xf32>
  }
  func.func @windows(%arg0: memref<?x?x?x?xf32>, %arg1: memref<?x?x?x?xf32>, %arg2: memref<?x?x?x?xf32>, %arg3: memref<?x?x?x?xf32>) {
    %c2 = arith.constant 2 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c0 = arith.constant 0 : index
    %dim = memref.dim %arg0, %c0 : memref<?x?x?x?xf32>
    %dim_0 = memref.dim %arg0, %c3 : memref<?x?x?x?xf32>
    %dim_1 = memref.dim %arg1, %c0 : memref<?x?x?x?xf32>
    %dim_2 = memref.dim %arg1, %c1 : memref<?x?x?x?xf32>
    %dim_3 = memref.dim %arg1, %c3 : memref<?x?x?x?xf32>
    %dim_4 = memref.dim %arg2, %c1 : memref<?x?x?x?xf32>
    %dim_5 = memref.dim %arg2, %c2 : memref<?x?x?x?xf32>
    affine.for %arg4 = 0 to %dim step 4 {
      affine.for %arg5 = 0 to %dim_4 step 4 {
        affine.for %arg6 = 0 to %dim_5 step 4 {
          affine.for %arg7 = 0 to %dim_3 step 4 {
            affine.for %arg8 = 0 to %dim_1 step 4 {
              affine.for %arg9 = 0 to %dim_2 step 4 {
                affine.for %arg10 = 0 to %dim_0 step 4 {
                  affine.for %arg11 = #map(%arg4) to min #map1(%arg4)[%dim] {
                    affine.for %arg12 = #map(%arg5) to min #map1(%arg5)[%dim_4] {
                      affine.for %arg13 = #map(%arg6) to min #map1(%arg6)[%dim_5] {
                        affine.for %arg14 = #map(%arg7) to min #map1(%arg7)[%dim_3] {
                          affine.for %arg15 = #map(%arg8) to min #map1(%arg8)[%dim_1] {
                            affine.for %arg16 = #map(%arg9) to min #map1(%arg9)[%dim_2] {
                              affine.for %arg17 = #map(%arg10) to min #map1(%arg10)[%dim_0] {
                                %0 = affine.apply #map2(%arg12, %arg15)
                                %1 = affine.apply #map3(%arg13, %arg16)
                                %2 = affine.load %arg0[%arg11, %0, %1, %arg17] : memref<?x?x?x?xf32>
                                %3 = affine.load %arg1[%arg15, %arg16, %arg17, %arg14] : memref<?x?x?x?xf32>
                                %4 = affine.load %arg2[%arg11, %arg12, %arg13, %arg14] : memref<?x?x?x?xf32>
                                %5 = arith.mulf %2, %3 : f32
                                %6 = arith.addf %4, %5 : f32
                                affine.store %6, %arg2[%arg11, %arg12, %arg13, %arg14] : memref<?x?x?x?xf32>
                              }
                            }
                          }
                        }
                      }
                    }
                  }
                }
              }
            }
          }
        }
      }
    }
    %dim_6 = memref.dim %arg2, %c0 : memref<?x?x?x?xf32>
    %dim_7 = memref.dim %arg2, %c3 : memref<?x?x?x?xf32>
    %dim_8 = memref.dim %arg3, %c1 : memref<?x?x?x?xf32>
    %dim_9 = memref.dim %arg3, %c2 : memref<?x?x?x?xf32>
    affine.for %arg4 = 0 to %dim_6 step 4 {
      affine.for %arg5 = 0 to %dim_8 step 4 {
        affine.for %arg6 = 0 to %dim_9 step 4 {
          affine.for %arg7 = 0 to %dim_7 step 4 {
            affine.for %arg8 = 0 to 2 step 4 {
              affine.for %arg9 = 0 to 2 step 4 {
                affine.for %arg10 = #map(%arg4) to min #map1(%arg4)[%dim_6] {
                  affine.for %arg11 = #map(%arg5) to min #map1(%arg5)[%dim_8] {
                    affine.for %arg12 = #map(%arg6) to min #map1(%arg6)[%dim_9] {
                      affine.for %arg13 = #map(%arg7) to min #map1(%arg7)[%dim_7] {
                        affine.for %arg14 = #map(%arg8) to #map4(%arg8) {
                          affine.for %arg15 = #map(%arg9) to #map4(%arg9) {
                            %0 = affine.apply #map2(%arg11, %arg14)
                            %1 = affine.apply #map2(%arg12, %arg15)
                            %2 = affine.load %arg2[%arg10, %0, %1, %arg13] : memref<?x?x?x?xf32>
                            %3 = affine.load %arg3[%arg10, %arg11, %arg12, %arg13] : memref<?x?x?x?xf32>
                            %4 = arith.maximumf %3, %2 : f32
                            affine.store %4, %arg3[%arg10, %arg11, %arg12, %arg13] : memref<?x?x?x?xf32>
                          }
                        }
                      }
                    }
                  }
                }
              }
            }
          }
        }
      }
    }
    return
  }
  func.func @tensor_forms(%arg0: memref<?xi32, strided<[?], offset: ?>>, %arg1: index) -> (memref<?xi32>, memref<?xi32>, memref<?x2xi32>) {
    %c2 = arith.constant 2 : index
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %0 = memref.get_global @__constant_3xi32_1 : memref<3xi32>
    %dim = memref.dim %arg0, %c0 : memref<?xi32, strided<[?], offset: ?>>
    %alloc = memref.alloc(%dim) {alignment = 64 : i64} : memref<?xi32>
    memref.copy %arg0, %alloc : memref<?xi32, strided<[?], offset: ?>> to memref<?xi32>
    %1 = scf.for %arg2 = %c0 to %arg1 step %c1 iter_args(%arg3 = %alloc) -> (memref<?xi32>) {
      %7 = arith.addi %arg2, %c1 : index
      %8 = memref.load %arg3[%arg2] : memref<?xi32>
      %9 = memref.load %arg3[%7] : memref<?xi32>
      %10 = arith.addi %8, %9 : i32
      %dim_15 = memref.dim %arg3, %c0 : memref<?xi32>
      %alloc_16 = memref.alloc(%dim_15) {alignment = 64 : i64} : memref<?xi32>
      memref.copy %arg3, %alloc_16 : memref<?xi32> to memref<?xi32>
      memref.store %10, %alloc_16[%7] : memref<?xi32>
      scf.yield %alloc_16 : memref<?xi32>
    }
    %subview = memref.subview %1[0] [2] [2] : memref<?xi32> to memref<2xi32, strided<[2]>>
    %dim_0 = memref.dim %1, %c0 : memref<?xi32>
    %alloc_1 = memref.alloc(%dim_0) {alignment = 64 : i64} : memref<?xi32>
    memref.copy %1, %alloc_1 : memref<?xi32> to memref<?xi32>
    %subview_2 = memref.subview %alloc_1[1] [3] [1] : memref<?xi32> to memref<3xi32, strided<[1], offset: 1>>
    memref.copy %0, %subview_2 : memref<3xi32> to memref<3xi32, strided<[1], offset: 1>>
    %2 = memref.load %subview[%c1] : memref<2xi32, strided<[2]>>
    %3 = affine.apply #map5()[%dim_0, %arg1]
    %alloc_3 = memref.alloc(%3) {alignment = 64 : i64} : memref<?xi32>
    affine.for %arg2 = 0 to #map5()[%dim_0, %arg1] step 4 {
      affine.for %arg3 = #map(%arg2) to min #map6(%arg2)[%dim_0, %arg1] {
        affine.store %2, %alloc_3[%arg3] : memref<?xi32>
      }
    }
    %subview_4 = memref.subview %alloc_3[1] [%dim_0] [1] : memref<?xi32> to memref<?xi32, strided<[1], offset: 1>>
    memref.copy %alloc_1, %subview_4 : memref<?xi32> to memref<?xi32, strided<[1], offset: 1>>
    %alloc_5 = memref.alloc() {alignment = 64 : i64} : memref<2xi32>
    memref.store %2, %alloc_5[%c0] : memref<2xi32>
    memref.store %2, %alloc_5[%c1] : memref<2xi32>
    %dim_6 = memref.dim %1, %c0 : memref<?xi32>
    %dim_7 = memref.dim %arg0, %c0 : memref<?xi32, strided<[?], offset: ?>>
    %4 = affine.apply #map7()[%dim_6, %dim_7]
    %alloc_8 = memref.alloc(%4) {alignment = 64 : i64} : memref<?xi32>
    %dim_9 = memref.dim %1, %c0 : memref<?xi32>
    %subview_10 = memref.subview %alloc_8[%c0] [%dim_9] [1] : memref<?xi32> to memref<?xi32, strided<[1], offset: ?>>
    memref.copy %1, %subview_10 : memref<?xi32> to memref<?xi32, strided<[1], offset: ?>>
    %subview_11 = memref.subview %alloc_8[%dim_9] [%c2] [1] : memref<?xi32> to memref<?xi32, strided<[1], offset: ?>>
    memref.copy %alloc_5, %subview_11 : memref<2xi32> to memref<?xi32, strided<[1], offset: ?>>
    %5 = arith.addi %dim_9, %c2 : index
    %dim_12 = memref.dim %arg0, %c0 : memref<?xi32, strided<[?], offset: ?>>
    %subview_13 = memref.subview %alloc_8[%5] [%dim_12] [1] : memref<?xi32> to memref<?xi32, strided<[1], offset: ?>>
    memref.copy %arg0, %subview_13 : memref<?xi32, strided<[?], offset: ?>> to memref<?xi32, strided<[1], offset: ?>>
    %dim_14 = memref.dim %arg0, %c0 : memref<?xi32, strided<[?], offset: ?>>
    %6 = arith.addi %dim_14, %c1 : index
    %expand_shape = memref.expand_shape %alloc_8 [[0, 1]] output_shape [%6, 2] : memref<?xi32> into memref<?x2xi32>
    return %1, %alloc_3, %expand_shape : memref<?xi32>, memref<?xi32>, memref<?x2xi32>
  }
}

