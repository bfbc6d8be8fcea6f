// The input of make.py: linalg, on memrefs and on tensors.
!matrix = tensor<?x?xf32>
!vector = tensor<?xf32>
#each = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @linalg_matmul(%C: memref<?x?xf64>, %A: memref<?x?xf64>, %B: memref<?x?xf64>) {
  linalg.matmul ins(%A, %B : memref<?x?xf64>, memref<?x?xf64>) outs(%C : memref<?x?xf64>)
  return
}

func.func @layer(%x: !matrix, %w: !matrix, %bias: !vector) -> (!matrix, !vector, tensor<?xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %none = arith.constant -1 : i64
  %m = tensor.dim %x, %c0 : !matrix
  %n = tensor.dim %w, %c1 : !matrix
  %empty = tensor.empty(%m, %n) : !matrix
  %start = linalg.broadcast ins(%bias : !vector) outs(%empty : !matrix) dimensions = [0]
  %product = linalg.matmul ins(%x, %w : !matrix, !matrix) outs(%start : !matrix) -> !matrix
  %bent = linalg.tanh ins(%product : !matrix) outs(%empty : !matrix) -> !matrix
  %both = linalg.map { arith.mulf } ins(%bent, %start : !matrix, !matrix) outs(%empty : !matrix)
  %rows = tensor.empty(%m) : !vector
  %zeros = linalg.fill ins(%zero : f32) outs(%rows : !vector) -> !vector
  %sums = linalg.reduce { arith.addf } ins(%both : !matrix) outs(%zeros : !vector) dimensions = [1]
  %places = tensor.empty(%m) : tensor<?xi64>
  %nowhere = linalg.fill ins(%none : i64) outs(%places : tensor<?xi64>) -> tensor<?xi64>
  %best:2 = linalg.generic {indexing_maps = [#each, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%both : !matrix) outs(%zeros, %nowhere : !vector, tensor<?xi64>) {
  ^bb0(%v: f32, %most: f32, %at: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %better = arith.cmpf ogt, %v, %most : f32
    %a = arith.select %better, %v, %most : f32
    %b = arith.select %better, %here, %at : i64
    linalg.yield %a, %b : f32, i64
  } -> (!vector, tensor<?xi64>)
  return %both, %sums, %best#1 : !matrix, !vector, tensor<?xi64>
}

func.func @products(%a: tensor<?x?x?xi8>, %c: tensor<?x?x?xi32>, %m: !matrix, %v: !vector, %s: tensor<f32>)
    -> (tensor<?x?x?xi32>, !vector, !vector, tensor<f32>, !matrix, !matrix) {
  %batch = linalg.batch_matmul ins(%a, %a : tensor<?x?x?xi8>, tensor<?x?x?xi8>) outs(%c : tensor<?x?x?xi32>) -> tensor<?x?x?xi32>
  %right = linalg.matvec ins(%m, %v : !matrix, !vector) outs(%v : !vector) -> !vector
  %left = linalg.vecmat ins(%v, %m : !vector, !matrix) outs(%v : !vector) -> !vector
  %dot = linalg.dot ins(%v, %left : !vector, !vector) outs(%s : tensor<f32>) -> tensor<f32>
  %turned = linalg.transpose ins(%m : !matrix) outs(%m : !matrix) permutation = [1, 0]
  %gram = linalg.matmul indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]
      ins(%m, %m : !matrix, !matrix) outs(%m : !matrix) -> !matrix
  %less = linalg.sub ins(%gram, %turned : !matrix, !matrix) outs(%m : !matrix) -> !matrix
  return %batch, %right, %left, %dot, %turned, %less : tensor<?x?x?xi32>, !vector, !vector, tensor<f32>, !matrix, !matrix
}

func.func @windows(%image: memref<?x?x?x?xf32>, %filter: memref<?x?x?x?xf32>, %out: memref<?x?x?x?xf32>, %pooled: memref<?x?x?x?xf32>) {
  linalg.conv_2d_nhwc_hwcf {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}
      ins(%image, %filter : memref<?x?x?x?xf32>, memref<?x?x?x?xf32>) outs(%out : memref<?x?x?x?xf32>)
  %window = memref.alloca() : memref<2x2xf32>
  linalg.pooling_nhwc_max {strides = dense<2> : tensor<2xi64>}
      ins(%out, %window : memref<?x?x?x?xf32>, memref<2x2xf32>) outs(%pooled : memref<?x?x?x?xf32>)
  return
}

func.func @tensor_forms(%x: tensor<?xi32>, %steps: index) -> (tensor<?xi32>, tensor<?xi32>, tensor<?x2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %primes = arith.constant dense<[2, 3, 5]> : tensor<3xi32>
  %ones = arith.constant dense<1> : tensor<3xi32>
  %bumped = arith.addi %primes, %ones : tensor<3xi32>
  %running = scf.for %i = %c0 to %steps step %c1 iter_args(%t = %x) -> tensor<?xi32> {
    %next = arith.addi %i, %c1 : index
    %a = tensor.extract %t[%i] : tensor<?xi32>
    %b = tensor.extract %t[%next] : tensor<?xi32>
    %sum = arith.addi %a, %b : i32
    %u = tensor.insert %sum into %t[%next] : tensor<?xi32>
    scf.yield %u : tensor<?xi32>
  }
  %head = tensor.extract_slice %running[0] [2] [2] : tensor<?xi32> to tensor<2xi32>
  %marked = tensor.insert_slice %bumped into %running[1] [3] [1] : tensor<3xi32> into tensor<?xi32>
  %last = tensor.extract %head[%c1] : tensor<2xi32>
  %padded = tensor.pad %marked low[1] high[%steps] {
  ^bb0(%i: index):
    tensor.yield %last : i32
  } : tensor<?xi32> to tensor<?xi32>
  %pair = tensor.from_elements %last, %last : tensor<2xi32>
  %long = tensor.concat dim(0) %running, %pair, %x : (tensor<?xi32>, tensor<2xi32>, tensor<?xi32>) -> tensor<?xi32>
  %n = tensor.dim %x, %c0 : tensor<?xi32>
  %rows = arith.addi %n, %c1 : index
  %folded = tensor.expand_shape %long [[0, 1]] output_shape [%rows, 2] : tensor<?xi32> into tensor<?x2xi32>
  return %running, %padded, %folded : tensor<?xi32>, tensor<?xi32>, tensor<?x2xi32>
}
