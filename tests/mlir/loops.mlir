// The input of make.py: affine, scf, memref, arith and math.
!matrix = memref<?x?xf64>

memref.global "private" constant @table : memref<2x2xi32> = dense<[[1, 2], [3, 5]]>

func.func @affine_matmul(%C: !matrix, %A: !matrix, %B: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %C, %c0 : !matrix
  %n = memref.dim %C, %c1 : !matrix
  %p = memref.dim %A, %c1 : !matrix
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      affine.for %k = 0 to %p {
        %a = affine.load %A[%i, %k] : !matrix
        %b = affine.load %B[%k, %j] : !matrix
        %c = affine.load %C[%i, %j] : !matrix
        %ab = arith.mulf %a, %b : f64
        %sum = arith.addf %c, %ab : f64
        affine.store %sum, %C[%i, %j] : !matrix
      }
    }
  }
  return
}

func.func @scf_matmul(%C: !matrix, %A: !matrix, %B: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %C, %c0 : !matrix
  %n = memref.dim %C, %c1 : !matrix
  %p = memref.dim %A, %c1 : !matrix
  scf.for %i = %c0 to %m step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      %c = memref.load %C[%i, %j] : !matrix
      %total = scf.for %k = %c0 to %p step %c1 iter_args(%s = %c) -> f64 {
        %a = memref.load %A[%i, %k] : !matrix
        %b = memref.load %B[%k, %j] : !matrix
        %ab = arith.mulf %a, %b : f64
        %sum = arith.addf %s, %ab : f64
        scf.yield %sum : f64
      }
      memref.store %total, %C[%i, %j] : !matrix
    }
  }
  return
}

func.func @affine_forms(%x: memref<?xi64>, %n: index) -> (i64, i64, index) {
  %zero = arith.constant 0 : i64
  %sum = affine.for %i = max affine_map<()[s0] -> (1, s0 - 6)>()[%n]
      to min affine_map<()[s0] -> (s0, 20)>()[%n] step 2 iter_args(%s = %zero) -> i64 {
    %v = affine.if affine_set<(d0)[s0] : (d0 - 4 >= 0, (d0 + s0) mod 2 == 0)>(%i)[%n] -> i64 {
      %a = affine.load %x[symbol(%n) - %i] : memref<?xi64>
      affine.yield %a : i64
    } else {
      %a = affine.load %x[(%i - 5) floordiv 3 + 2] : memref<?xi64>
      affine.yield %a : i64
    }
    %t = arith.addi %s, %v : i64
    affine.yield %t : i64
  }
  %most = affine.parallel (%i, %j) = (0, 1) to (2, min(symbol(%n), 6)) step (1, 2) reduce ("addi") -> i64 {
    %a = affine.load %x[%i + %j] : memref<?xi64>
    affine.yield %a : i64
  }
  affine.parallel (%i) = (0) to (symbol(%n)) {
    affine.if affine_set<(d0) : (d0 - 2 == 0)>(%i) {
      affine.store %sum, %x[%i] : memref<?xi64>
    }
  }
  %a = affine.apply affine_map<(d0) -> ((d0 - 20) ceildiv 4 + (d0 - 20) mod 7)>(%n)
  %b = affine.max affine_map<(d0, d1) -> (d0, d1 - 100)>(%a, %n)
  %c = affine.min affine_map<(d0) -> (d0, 50)>(%b)
  return %sum, %most, %c : i64, i64, index
}

func.func private @halve(%n: i32) -> i32 {
  %two = arith.constant 2 : i32
  %half = arith.ceildivsi %n, %two : i32
  return %half : i32
}

func.func @scf_forms(%x: memref<?xf32>, %n: i32) -> (i32, f32, i32, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %halvings:2 = scf.while (%v = %n, %count = %zero) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi sgt, %v, %one : i32
    scf.condition(%more) %v, %count : i32, i32
  } do {
  ^bb0(%v: i32, %count: i32):
    %half = func.call @halve(%v) : (i32) -> i32
    %next = arith.addi %count, %one : i32
    scf.yield %half, %next : i32, i32
  }
  %length = memref.dim %x, %c0 : memref<?xf32>
  %start = arith.constant 0.5 : f32
  %norm = scf.parallel (%i) = (%c0) to (%length) step (%c1) init (%start) -> f32 {
    %v = memref.load %x[%i] : memref<?xf32>
    %r = math.rsqrt %v : f32
    scf.reduce(%r : f32) {
    ^bb0(%a: f32, %b: f32):
      %s = arith.addf %a, %b : f32
      scf.reduce.return %s : f32
    }
  }
  scf.forall (%i) in (%length) {
    %v = memref.load %x[%i] : memref<?xf32>
    %w = math.fpowi %v, %halvings#1 : f32, i32
    %r = math.round %w : f32
    %s = arith.remf %r, %start : f32
    %t = arith.addf %r, %s : f32
    memref.store %t, %x[%i] : memref<?xf32>
  }
  %triangle = scf.for %i = %zero to %n step %one iter_args(%s = %zero) -> i32 : i32 {
    %t = arith.addi %s, %i : i32
    scf.yield %t : i32
  }
  %which = arith.index_castui %halvings#1 : i32 to index
  %picked = scf.index_switch %which -> index
  case 3 {
    scf.yield %length : index
  }
  default {
    %r = scf.execute_region -> index {
      scf.yield %c0 : index
    }
    scf.yield %r : index
  }
  %positive = arith.cmpi sgt, %n, %zero : i32
  cf.assert %positive, "n must be {positive}"
  return %halvings#1, %norm, %triangle, %picked : i32, f32, i32, index
}

func.func @memref_forms(%x: memref<?x6xi32>, %row: index) -> (memref<?xi32>, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %x, %c0 : memref<?x6xi32>
  %copy = memref.alloc(%rows) {alignment = 64} : memref<?x6xi32>
  memref.copy %x, %copy : memref<?x6xi32> to memref<?x6xi32>
  %odd = memref.subview %copy[%row, 1] [1, 3] [1, 2] : memref<?x6xi32> to memref<3xi32, strided<[2], offset: ?>>
  %any = memref.cast %odd : memref<3xi32, strided<[2], offset: ?>> to memref<?xi32, strided<[?], offset: ?>>
  %table = memref.get_global @table : memref<2x2xi32>
  %five = memref.load %table[%c1, %c1] : memref<2x2xi32>
  %old = memref.atomic_rmw addi %five, %any[%c1] : (i32, memref<?xi32, strided<[?], offset: ?>>) -> i32
  %cell = memref.alloca() : memref<i32>
  memref.store %old, %cell[] : memref<i32>
  %cube = memref.expand_shape %x [[0], [1, 2]] output_shape [%rows, 2, 3] : memref<?x6xi32> into memref<?x2x3xi32>
  memref.store %five, %cube[%c0, %c1, %c1] : memref<?x2x3xi32>
  %scratch = memref.alloc() : memref<4xi32>
  memref.dealloc %scratch : memref<4xi32>
  %flat = memref.collapse_shape %copy [[0, 1]] : memref<?x6xi32> into memref<?xi32>
  %result = memref.load %cell[] : memref<i32>
  return %flat, %result : memref<?xi32>, i32
}
