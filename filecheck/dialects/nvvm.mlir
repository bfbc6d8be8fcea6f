// RUN: XDSL_ROUNDTRIP
// RUN: XDSL_GENERIC_ROUNDTRIP

%global, %on, %x = "test.op"() : () -> (!llvm.ptr<1>, i1, f32)

// CHECK:      %t = tr_nvvm.special "tid.x" below 128
// CHECK-NEXT: %tile = tr_nvvm.shared 4096
%t = tr_nvvm.special "tid.x" below 128
%tile = tr_nvvm.shared 4096

// CHECK-NEXT: tr_nvvm.barrier{{$}}
// CHECK-NEXT: tr_nvvm.barrier warp
// CHECK-NEXT: %some = tr_nvvm.any warp %on
// CHECK-NEXT: %other = tr_nvvm.shuffle "bfly" %t, %t
tr_nvvm.barrier
tr_nvvm.barrier warp
%some = tr_nvvm.any warp %on
%other = tr_nvvm.shuffle "bfly" %t, %t

// CHECK-NEXT: %old = tr_nvvm.atomic "add.f" "acq_rel" "sys" %global(%x) : (!llvm.ptr<1>, f32) -> f32
%old = tr_nvvm.atomic "add.f" "acq_rel" "sys" %global(%x) : (!llvm.ptr<1>, f32) -> f32

// CHECK-NEXT: tr_nvvm.copy 16, %tile, %global read %t
// CHECK-NEXT: tr_nvvm.commit
// CHECK-NEXT: tr_nvvm.wait 1
// CHECK-NEXT: %a, %b = tr_nvvm.ldmatrix transposed %tile : i32, i32
tr_nvvm.copy 16, %tile, %global read %t
tr_nvvm.commit
tr_nvvm.wait 1
%a, %b = tr_nvvm.ldmatrix transposed %tile : i32, i32

// CHECK-NEXT: %y = tr_nvvm.text "tanh.approx.f32 $0, $1;" arch 75 memory (%x) : (f32) -> f32
%y = tr_nvvm.text "tanh.approx.f32 $0, $1;" arch 75 memory (%x) : (f32) -> f32
