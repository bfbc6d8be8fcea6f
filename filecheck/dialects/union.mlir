// RUN: XDSL_GENERIC_ROUNDTRIP

// CHECK-LABEL: func.func @f
func.func @f(%x: f32) {
  // CHECK-NEXT: %none = tr_union.make "not there" : !tr_union.of<"not there", real: f32>
  %none = tr_union.make "not there" : !tr_union.of<"not there", real: f32>
  // CHECK-NEXT: %u = tr_union.make real(%x) : !tr_union.of<flag: i1, real: f32>
  %u = tr_union.make real(%x) : !tr_union.of<flag: i1, real: f32>
  // CHECK-NEXT: %tag = tr_union.tag %u
  %tag = tr_union.tag %u
  // CHECK-NEXT: %y = tr_union.take real from %u : f32
  %y = tr_union.take real from %u : f32
  // CHECK-NEXT: %t, %bits = tr_union.to_words %u : !tr_union.of<flag: i1, real: f32> -> i32, i32
  %t, %bits = tr_union.to_words %u : !tr_union.of<flag: i1, real: f32> -> i32, i32
  // CHECK-NEXT: %v = tr_union.from_words %t, %bits : i32, i32 -> !tr_union.of<whole: i32>
  %v = tr_union.from_words %t, %bits : i32, i32 -> !tr_union.of<whole: i32>
  func.return
}
