// RUN: xdsl-opt %s -p tr-narrow-math | filecheck %s

// CHECK-LABEL: @relaxed
// CHECK-NEXT:    %[[LESS:.*]] = arith.negf %x : f32
// CHECK-NEXT:    %[[Y:.*]] = math.exp %[[LESS]] fastmath<reassoc,contract> : f32
// CHECK-NEXT:    func.return %[[Y]]
func.func @relaxed(%x: f32) -> f32 {
  %wide = arith.extf %x : f32 to f64
  %less = arith.negf %wide : f64
  %exp = math.exp %less fastmath<reassoc,contract> : f64
  %y = arith.truncf %exp : f64 to f32
  func.return %y : f32
}

// CHECK-LABEL: @strict
// CHECK:         math.exp %wide : f64
// CHECK:         math.sqrt %x : f32
func.func @strict(%x: f32) -> (f32, f32) {
  %wide = arith.extf %x : f32 to f64
  %exp = math.exp %wide : f64
  %root = math.sqrt %wide : f64
  %a = arith.truncf %exp : f64 to f32
  %b = arith.truncf %root : f64 to f32
  func.return %a, %b : f32, f32
}

// CHECK-LABEL: @also_wanted_wide
// CHECK-NOT:     math.log {{.*}} : f32
// CHECK:         func.return
func.func @also_wanted_wide(%x: f32) -> (f32, f64) {
  %wide = arith.extf %x : f32 to f64
  %log = math.log %wide fastmath<reassoc,contract> : f64
  %y = arith.truncf %log : f64 to f32
  func.return %y, %log : f32, f64
}

// A constant narrows only if f32 holds it.
// CHECK-LABEL: @constants
// CHECK:         math.powf %wide, %inexact {{.*}} : f64
// CHECK:         math.powf %x, {{.*}} : f32
func.func @constants(%x: f32) -> (f32, f32) {
  %wide = arith.extf %x : f32 to f64
  %exact = arith.constant 2.5 : f64
  %inexact = arith.constant 2.2 : f64
  %p = math.powf %wide, %inexact fastmath<reassoc,contract> : f64
  %q = math.powf %wide, %exact fastmath<reassoc,contract> : f64
  %a = arith.truncf %p : f64 to f32
  %b = arith.truncf %q : f64 to f32
  func.return %a, %b : f32, f32
}

// CHECK-LABEL: @root
// CHECK:         arith.cmpf oeq, %x
// CHECK:         math.sqrt
// CHECK-NEXT:    %[[Y:.*]] = math.absf
// CHECK-NEXT:    func.return %[[Y]]
func.func @root(%x: f64) -> f64 {
  %half = arith.constant 0.5 : f64
  %y = math.powf %x, %half : f64
  func.return %y : f64
}
