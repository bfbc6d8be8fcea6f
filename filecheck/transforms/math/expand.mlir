// RUN: xdsl-opt %s -p 'tr-expand-math{arch=avx2}' | filecheck %s
// RUN: xdsl-opt %s -p 'tr-expand-math{arch=sse2}' | filecheck %s --check-prefix SSE2
// RUN: xdsl-opt %s -p tr-expand-math --print-op-generic | filecheck %s --check-prefix HINT

// HINT: tr_llvm.likely
// SSE2-NOT: math.{{fma|exp |tanh|log|sin}}
// SSE2: func.func @left_alone

// CHECK-LABEL: @rare_arguments_take_a_branch
// CHECK:         scf.if
// CHECK:           math.fma
// CHECK:           arith.shli
// CHECK:         } else {
// CHECK:           arith.select
func.func @rare_arguments_take_a_branch(%x: f64) -> f64 {
  %y = math.exp %x : f64
  func.return %y : f64
}

// CHECK-LABEL: @neighbours_are_interleaved
// CHECK:         math.absf %a
// CHECK-NEXT:    math.absf %b
// CHECK:         vector.reduction <or>
// CHECK:         scf.if
// CHECK:         } else {
// CHECK:           tr_loop.for
// CHECK-NOT:     scf.if
// CHECK:         func.return
func.func @neighbours_are_interleaved(%a: vector<4xf64>, %b: vector<4xf64>) -> (vector<4xf64>, vector<4xf64>) {
  %x = math.exp %a : vector<4xf64>
  %y = math.exp %b : vector<4xf64>
  func.return %x, %y : vector<4xf64>, vector<4xf64>
}

// CHECK-LABEL: @a_chain_is_not
// CHECK:         scf.if
// CHECK:         scf.if
// CHECK:         func.return
func.func @a_chain_is_not(%a: f32) -> f32 {
  %x = math.log %a : f32
  %y = math.log %x : f32
  func.return %y : f32
}

// CHECK-LABEL: @halves_go_through_f32
// CHECK:         arith.extf %x : f16 to f32
// CHECK-NOT:     scf.if
// CHECK:         arith.truncf %{{.*}} : f32 to f16
func.func @halves_go_through_f32(%x: f16) -> f16 {
  %y = math.tanh %x : f16
  func.return %y : f16
}

// CHECK-LABEL: @left_alone
// CHECK-NEXT:    math.sqrt %x : f64
// CHECK-NEXT:    math.exp %t : tensor<4xf64>
// CHECK-NEXT:    math.exp %m : vector<2x2xf64>
func.func @left_alone(%x: f64, %t: tensor<4xf64>, %m: vector<2x2xf64>) {
  %0 = math.sqrt %x : f64
  %1 = math.exp %t : tensor<4xf64>
  %2 = math.exp %m : vector<2x2xf64>
  func.return
}
