builtin.module attributes {tr_place.device = "sim", tr_llvm.errors = [["ValueError", "negative dimensions are not allowed", "", "answer.py", 4 : i64], ["ValueError", "array is too big", "", "answer.py", 4 : i64], ["ValueError", "matmul: shapes ({0},{1}) and ({2},) are not aligned\0A  answer.py:5\0A    y = np.maximum(a @ x, 1.0)", "qqq", "answer.py", 5 : i64], ["ValueError", "negative dimensions are not allowed", "", "answer.py", 5 : i64], ["ValueError", "array is too big", "", "answer.py", 5 : i64], ["MemoryError", "cannot allocate {0} bytes", "q", "answer.py", 5 : i64]]} {
  llvm.func @answer(%0: !llvm.ptr {llvm.noalias}, %1: i64, %2: i64, %3: i64, %4: i64, %5: !llvm.ptr {llvm.noalias}, %6: i64, %7: i64, %scale: f64, %8: !llvm.ptr, %9: !llvm.ptr) -> i32 attributes {tr_loop.signature = "(a: float64[:, :], x: float64[:], scale: float) -> (float64[:], float64)", tr_place.decisions = [["axis0", "on sim: `device=\22sim\22` asks"], ["i", "on sim: `device=\22sim\22` asks"]], tr_loop.scheduled = "bind(axis0, groups.x); bind(fold1, threads.x, 8); vectorize(fold1, 2); bind(i, threads.x, 8); vectorize(i, 2)", tr_loop.facts = "bounds=17:32,17:32 strides=?,8 noalias; bounds=17:32 strides=8 noalias; -", tr_loop.defaults = "[0.5]"} {
    %10 = llvm.mlir.constant(72) : i64
    %11 = llvm.alloca %10 x i8 {alignment = 16 : i64} : (i64) -> !llvm.ptr
    %12 = llvm.mlir.constant(112) : i64
    %13 = llvm.alloca %12 x i8 {alignment = 16 : i64} : (i64) -> !llvm.ptr
    %14 = llvm.mlir.constant(88) : i64
    %15 = llvm.alloca %14 x i8 {alignment = 16 : i64} : (i64) -> !llvm.ptr
    %16 = llvm.mlir.constant(8) : i64
    %17 = llvm.alloca %16 x i8 {alignment = 16 : i64} : (i64) -> !llvm.ptr
    %18 = llvm.mlir.constant(8) : i64
    %19 = llvm.mul %6, %18 : i64
    %20 = llvm.mlir.constant(255) : i64
    %21 = llvm.add %19, %20 : i64
    %22 = llvm.mlir.constant(-256) : i64
    %23 = llvm.and %21, %22 : i64
    %24 = llvm.mlir.constant(-32) : i64
    %25 = llvm.add %2, %24 : i64
    %26 = llvm.mlir.constant(1099511627776) : i64
    %27 = llvm.icmp "ult" %25, %26 : i64
    %28 = llvm.mlir.constant(3) : i64
    %29 = llvm.add %2, %28 : i64
    %30 = llvm.mlir.constant(4) : i64
    %31 = llvm.mlir.constant(2) : i64
    %32 = llvm.ashr %29, %31 : i64
    %33 = llvm.mul %32, %30 : i64
    %34 = llvm.select %27, %33, %2 : i1, i64
    %35 = llvm.mul %1, %34 : i64
    %36 = llvm.mul %35, %18 : i64
    %37 = llvm.add %36, %20 : i64
    %38 = llvm.and %37, %22 : i64
    %39 = llvm.mul %1, %18 : i64
    %40 = llvm.add %39, %20 : i64
    %41 = llvm.and %40, %22 : i64
    %42 = llvm.mlir.constant(1) : i64
    %43 = llvm.mlir.constant(256) : i64
    %44 = llvm.call_intrinsic "llvm.smax"(%38, %43) : (i64, i64) -> i64
    %45 = llvm.add %44, %23 : i64
    %46 = llvm.add %45, %41 : i64
    %47 = llvm.mlir.zero : !llvm.ptr
    %48 = llvm.mlir.constant(0) : i64
    %49 = llvm.icmp "sgt" %46, %48 : i64
    llvm.cond_br %49, ^bb1, ^bb4(%47 : !llvm.ptr)
  ^bb1:
    %50 = llvm.mlir.constant(0) : i64
    %51 = llvm.mlir.constant(0) : i64
    %52 = llvm.mlir.constant(0) : i64
    llvm.store %46, %9 {alignment = 1 : i64} : i64, !llvm.ptr
    %53 = llvm.getelementptr %9[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %50, %53 {alignment = 1 : i64} : i64, !llvm.ptr
    %54 = llvm.getelementptr %9[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %51, %54 {alignment = 1 : i64} : i64, !llvm.ptr
    %55 = llvm.getelementptr %9[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %52, %55 {alignment = 1 : i64} : i64, !llvm.ptr
    %56 = llvm.mlir.constant(0) : i64
    %57 = llvm.mlir.constant(4) : i64
    %58 = tr_llvm.external_call "treadle.request"(%9, %56, %9, %57) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %59 = llvm.mlir.constant(0) : i64
    %60 = llvm.icmp "sge" %58, %59 : i64
    llvm.cond_br %60, ^bb3, ^bb2 {tr_llvm.likely}
  ^bb2:
    %61 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %61 : i32
  ^bb3:
    %62 = llvm.inttoptr %58 : i64 to !llvm.ptr
    llvm.br ^bb4(%62 : !llvm.ptr)
  ^bb4(%63: !llvm.ptr):
    %64 = llvm.ptrtoint %63 : !llvm.ptr to i64
    %65 = llvm.mlir.constant(0) : i64
    %66 = llvm.icmp "ne" %64, %65 : i64
    %67 = llvm.mlir.constant(0) : i64
    %68 = llvm.select %66, %46, %67 : i1, i64
    %69 = llvm.mlir.constant(1) : i64
    %70 = llvm.mlir.constant(0) : i64
    %71 = llvm.mlir.constant(0) : i64
    %72 = llvm.icmp "sge" %6, %71 : i64
    llvm.cond_br %72, ^bb6, ^bb5 {tr_llvm.likely}
  ^bb5:
    %73 = llvm.mlir.constant(1 : i32) : i32
    llvm.return %73 : i32
  ^bb6:
    %74 = llvm.mlir.constant(8.000000e+00 : f64) : f64
    %75 = llvm.sitofp %6 : i64 to f64
    %76 = llvm.fmul %74, %75 : f64
    %77 = llvm.mlir.constant(281474976710656) : i64
    %78 = llvm.icmp "slt" %6, %77 : i64
    %79 = llvm.mlir.constant(0x42F0000000000000 : f64) : f64
    %80 = llvm.fcmp "ult" %76, %79 : f64
    %81 = llvm.and %78, %80 : i1
    llvm.cond_br %81, ^bb8, ^bb7 {tr_llvm.likely}
  ^bb7:
    %82 = llvm.mlir.constant(2 : i32) : i32
    llvm.return %82 : i32
  ^bb8:
    %83 = llvm.mlir.constant(8) : i64
    %84 = llvm.mul %83, %6 : i64
    %85 = llvm.ptrtoint %63 : !llvm.ptr to i64
    %86 = llvm.mlir.constant(0) : i64
    %87 = llvm.icmp "ne" %85, %86 : i64
    %88 = llvm.icmp "ule" %84, %23 : i64
    %89 = llvm.and %87, %88 : i1
    %90 = llvm.mlir.zero : !llvm.ptr
    %91 = llvm.getelementptr %63[%44] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %92 = llvm.select %89, %91, %90 : i1, !llvm.ptr
    %93 = llvm.ptrtoint %92 : !llvm.ptr to i64
    %94 = llvm.mlir.constant(0) : i64
    %95 = llvm.icmp "ne" %93, %94 : i64
    llvm.cond_br %95, ^bb12(%92 : !llvm.ptr), ^bb9
  ^bb9:
    %96 = llvm.mlir.constant(0) : i64
    %97 = llvm.mlir.constant(0) : i64
    %98 = llvm.mlir.constant(1) : i64
    llvm.store %84, %9 {alignment = 1 : i64} : i64, !llvm.ptr
    %99 = llvm.getelementptr %9[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %96, %99 {alignment = 1 : i64} : i64, !llvm.ptr
    %100 = llvm.getelementptr %9[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %97, %100 {alignment = 1 : i64} : i64, !llvm.ptr
    %101 = llvm.getelementptr %9[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %98, %101 {alignment = 1 : i64} : i64, !llvm.ptr
    %102 = llvm.mlir.constant(0) : i64
    %103 = llvm.mlir.constant(4) : i64
    %104 = tr_llvm.external_call "treadle.request"(%9, %102, %9, %103) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %105 = llvm.mlir.constant(0) : i64
    %106 = llvm.icmp "sge" %104, %105 : i64
    llvm.cond_br %106, ^bb11, ^bb10 {tr_llvm.likely}
  ^bb10:
    %107 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %107 : i32
  ^bb11:
    %108 = llvm.inttoptr %104 : i64 to !llvm.ptr
    llvm.br ^bb12(%108 : !llvm.ptr)
  ^bb12(%109: !llvm.ptr):
    %110 = llvm.mlir.constant(8) : i64
    %111 = llvm.or %1, %34 : i64
    %112 = llvm.mlir.constant(0) : i64
    %113 = llvm.icmp "sge" %111, %112 : i64
    llvm.cond_br %113, ^bb14, ^bb13 {tr_llvm.likely}
  ^bb13:
    %114 = llvm.mlir.constant(1 : i32) : i32
    llvm.return %114 : i32
  ^bb14:
    %115 = llvm.mlir.constant(8.000000e+00 : f64) : f64
    %116 = llvm.sitofp %1 : i64 to f64
    %117 = llvm.fmul %115, %116 : f64
    %118 = llvm.sitofp %34 : i64 to f64
    %119 = llvm.fmul %117, %118 : f64
    %120 = llvm.mlir.constant(281474976710656) : i64
    %121 = llvm.icmp "slt" %111, %120 : i64
    %122 = llvm.mlir.constant(0x42F0000000000000 : f64) : f64
    %123 = llvm.fcmp "ult" %119, %122 : f64
    %124 = llvm.and %121, %123 : i1
    llvm.cond_br %124, ^bb16, ^bb15 {tr_llvm.likely}
  ^bb15:
    %125 = llvm.mlir.constant(2 : i32) : i32
    llvm.return %125 : i32
  ^bb16:
    %126 = llvm.mlir.constant(8) : i64
    %127 = llvm.mul %126, %34 : i64
    %128 = llvm.mul %127, %1 : i64
    %129 = llvm.ptrtoint %63 : !llvm.ptr to i64
    %130 = llvm.mlir.constant(0) : i64
    %131 = llvm.icmp "ne" %129, %130 : i64
    %132 = llvm.icmp "ule" %128, %38 : i64
    %133 = llvm.and %131, %132 : i1
    %134 = llvm.mlir.zero : !llvm.ptr
    %135 = llvm.getelementptr %63[%70] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %136 = llvm.select %133, %135, %134 : i1, !llvm.ptr
    %137 = llvm.ptrtoint %136 : !llvm.ptr to i64
    %138 = llvm.mlir.constant(0) : i64
    %139 = llvm.icmp "ne" %137, %138 : i64
    llvm.cond_br %139, ^bb20(%136 : !llvm.ptr), ^bb17
  ^bb17:
    %140 = llvm.mlir.constant(0) : i64
    %141 = llvm.mlir.constant(0) : i64
    %142 = llvm.mlir.constant(1) : i64
    llvm.store %128, %9 {alignment = 1 : i64} : i64, !llvm.ptr
    %143 = llvm.getelementptr %9[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %140, %143 {alignment = 1 : i64} : i64, !llvm.ptr
    %144 = llvm.getelementptr %9[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %141, %144 {alignment = 1 : i64} : i64, !llvm.ptr
    %145 = llvm.getelementptr %9[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %142, %145 {alignment = 1 : i64} : i64, !llvm.ptr
    %146 = llvm.mlir.constant(0) : i64
    %147 = llvm.mlir.constant(4) : i64
    %148 = tr_llvm.external_call "treadle.request"(%9, %146, %9, %147) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %149 = llvm.mlir.constant(0) : i64
    %150 = llvm.icmp "sge" %148, %149 : i64
    llvm.cond_br %150, ^bb19, ^bb18 {tr_llvm.likely}
  ^bb18:
    %151 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %151 : i32
  ^bb19:
    %152 = llvm.inttoptr %148 : i64 to !llvm.ptr
    llvm.br ^bb20(%152 : !llvm.ptr)
  ^bb20(%153: !llvm.ptr):
    %154 = llvm.mlir.constant(8) : i64
    %155 = llvm.mlir.constant(8) : i64
    %156 = llvm.mul %70, %127 : i64
    %157 = llvm.mul %70, %155 : i64
    %158 = llvm.add %156, %157 : i64
    %159 = llvm.mlir.constant(0) : i64
    %160 = llvm.icmp "eq" %1, %159 : i64
    %161 = llvm.mlir.constant(0) : i64
    %162 = llvm.select %160, %161, %158 : i1, i64
    %163 = llvm.mlir.constant(0) : i64
    %164 = llvm.icmp "eq" %2, %163 : i64
    %165 = llvm.mlir.constant(0) : i64
    %166 = llvm.select %164, %165, %162 : i1, i64
    %167 = llvm.mlir.constant(1) : i64
    %168 = llvm.mul %167, %127 : i64
    %169 = llvm.mlir.constant(1) : i64
    %170 = llvm.mlir.constant(8) : i64
    %171 = llvm.mul %169, %170 : i64
    %172 = llvm.getelementptr %153[%166] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %173 = llvm.icmp "eq" %2, %6 : i64
    llvm.cond_br %173, ^bb22, ^bb21 {tr_llvm.likely}
  ^bb21:
    llvm.store %1, %9 {alignment = 1 : i64} : i64, !llvm.ptr
    %174 = llvm.getelementptr %9[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %2, %174 {alignment = 1 : i64} : i64, !llvm.ptr
    %175 = llvm.getelementptr %9[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %6, %175 {alignment = 1 : i64} : i64, !llvm.ptr
    %176 = llvm.mlir.constant(3 : i32) : i32
    llvm.return %176 : i32
  ^bb22:
    %177 = llvm.mlir.constant(0) : i64
    %178 = llvm.icmp "sge" %1, %177 : i64
    llvm.cond_br %178, ^bb24, ^bb23 {tr_llvm.likely}
  ^bb23:
    %179 = llvm.mlir.constant(4 : i32) : i32
    llvm.return %179 : i32
  ^bb24:
    %180 = llvm.mlir.constant(8.000000e+00 : f64) : f64
    %181 = llvm.sitofp %1 : i64 to f64
    %182 = llvm.fmul %180, %181 : f64
    %183 = llvm.mlir.constant(281474976710656) : i64
    %184 = llvm.icmp "slt" %1, %183 : i64
    %185 = llvm.mlir.constant(0x42F0000000000000 : f64) : f64
    %186 = llvm.fcmp "ult" %182, %185 : f64
    %187 = llvm.and %184, %186 : i1
    llvm.cond_br %187, ^bb26, ^bb25 {tr_llvm.likely}
  ^bb25:
    %188 = llvm.mlir.constant(5 : i32) : i32
    llvm.return %188 : i32
  ^bb26:
    %189 = llvm.mlir.constant(8) : i64
    %190 = llvm.mul %189, %1 : i64
    %191 = llvm.mlir.constant(false) : i1
    %192 = tr_llvm.external_call "treadle.allocate_result"(%9, %190, %191) : (!llvm.ptr, i64, i1) -> !llvm.ptr
    %193 = llvm.ptrtoint %192 : !llvm.ptr to i64
    %194 = llvm.mlir.constant(0) : i64
    %195 = llvm.icmp "ne" %193, %194 : i64
    llvm.cond_br %195, ^bb28, ^bb27 {tr_llvm.likely}
  ^bb27:
    llvm.store %190, %9 {alignment = 1 : i64} : i64, !llvm.ptr
    %196 = llvm.mlir.constant(6 : i32) : i32
    llvm.return %196 : i32
  ^bb28:
    %197 = llvm.mlir.constant(8) : i64
    %198 = llvm.mlir.constant(0) : i64
    %199 = llvm.icmp "sge" %1, %198 : i64
    llvm.cond_br %199, ^bb30, ^bb29 {tr_llvm.likely}
  ^bb29:
    %200 = llvm.mlir.constant(4 : i32) : i32
    llvm.return %200 : i32
  ^bb30:
    %201 = llvm.mlir.constant(8.000000e+00 : f64) : f64
    %202 = llvm.sitofp %1 : i64 to f64
    %203 = llvm.fmul %201, %202 : f64
    %204 = llvm.mlir.constant(281474976710656) : i64
    %205 = llvm.icmp "slt" %1, %204 : i64
    %206 = llvm.mlir.constant(0x42F0000000000000 : f64) : f64
    %207 = llvm.fcmp "ult" %203, %206 : f64
    %208 = llvm.and %205, %207 : i1
    llvm.cond_br %208, ^bb32, ^bb31 {tr_llvm.likely}
  ^bb31:
    %209 = llvm.mlir.constant(5 : i32) : i32
    llvm.return %209 : i32
  ^bb32:
    %210 = llvm.mlir.constant(8) : i64
    %211 = llvm.mul %210, %1 : i64
    %212 = llvm.ptrtoint %63 : !llvm.ptr to i64
    %213 = llvm.mlir.constant(0) : i64
    %214 = llvm.icmp "ne" %212, %213 : i64
    %215 = llvm.icmp "ule" %211, %41 : i64
    %216 = llvm.and %214, %215 : i1
    %217 = llvm.mlir.zero : !llvm.ptr
    %218 = llvm.getelementptr %63[%45] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %219 = llvm.select %216, %218, %217 : i1, !llvm.ptr
    %220 = llvm.ptrtoint %219 : !llvm.ptr to i64
    %221 = llvm.mlir.constant(0) : i64
    %222 = llvm.icmp "ne" %220, %221 : i64
    llvm.cond_br %222, ^bb36(%219 : !llvm.ptr), ^bb33
  ^bb33:
    %223 = llvm.mlir.constant(0) : i64
    %224 = llvm.mlir.constant(0) : i64
    %225 = llvm.mlir.constant(1) : i64
    llvm.store %211, %9 {alignment = 1 : i64} : i64, !llvm.ptr
    %226 = llvm.getelementptr %9[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %223, %226 {alignment = 1 : i64} : i64, !llvm.ptr
    %227 = llvm.getelementptr %9[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %224, %227 {alignment = 1 : i64} : i64, !llvm.ptr
    %228 = llvm.getelementptr %9[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %225, %228 {alignment = 1 : i64} : i64, !llvm.ptr
    %229 = llvm.mlir.constant(0) : i64
    %230 = llvm.mlir.constant(4) : i64
    %231 = tr_llvm.external_call "treadle.request"(%9, %229, %9, %230) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %232 = llvm.mlir.constant(0) : i64
    %233 = llvm.icmp "sge" %231, %232 : i64
    llvm.cond_br %233, ^bb35, ^bb34 {tr_llvm.likely}
  ^bb34:
    %234 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %234 : i32
  ^bb35:
    %235 = llvm.inttoptr %231 : i64 to !llvm.ptr
    llvm.br ^bb36(%235 : !llvm.ptr)
  ^bb36(%236: !llvm.ptr):
    %237 = llvm.mlir.constant(8) : i64
    %238 = llvm.and %2, %42 : i64
    %239 = llvm.icmp "eq" %238, %70 : i64
    %240 = llvm.trunc %1 : i64 to i32
    %241 = llvm.mlir.constant(8) : i64
    %242 = llvm.mlir.constant(8) : i64
    %243 = llvm.mlir.constant(8) : i64
    llvm.store %243, %15 {alignment = 1 : i64} : i64, !llvm.ptr
    %244 = llvm.getelementptr %15[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %172, %244 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %245 = llvm.getelementptr %15[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %1, %245 {alignment = 1 : i64} : i64, !llvm.ptr
    %246 = llvm.getelementptr %15[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %2, %246 {alignment = 1 : i64} : i64, !llvm.ptr
    %247 = llvm.getelementptr %15[32] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %168, %247 {alignment = 1 : i64} : i64, !llvm.ptr
    %248 = llvm.getelementptr %15[40] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %241, %248 {alignment = 1 : i64} : i64, !llvm.ptr
    %249 = llvm.getelementptr %15[48] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %0, %249 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %250 = llvm.getelementptr %15[56] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %1, %250 {alignment = 1 : i64} : i64, !llvm.ptr
    %251 = llvm.getelementptr %15[64] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %2, %251 {alignment = 1 : i64} : i64, !llvm.ptr
    %252 = llvm.getelementptr %15[72] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %3, %252 {alignment = 1 : i64} : i64, !llvm.ptr
    %253 = llvm.getelementptr %15[80] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %242, %253 {alignment = 1 : i64} : i64, !llvm.ptr
    %254 = llvm.mlir.constant(3) : i64
    %255 = llvm.mlir.constant(11) : i64
    %256 = tr_llvm.external_call "treadle.request"(%9, %254, %15, %255) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %257 = llvm.mlir.constant(0) : i64
    %258 = llvm.icmp "sge" %256, %257 : i64
    llvm.cond_br %258, ^bb38, ^bb37 {tr_llvm.likely}
  ^bb37:
    %259 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %259 : i32
  ^bb38:
    %260 = llvm.mlir.constant(8) : i64
    %261 = llvm.mlir.constant(8) : i64
    %262 = llvm.mlir.constant(8) : i64
    llvm.store %262, %9 {alignment = 1 : i64} : i64, !llvm.ptr
    %263 = llvm.getelementptr %9[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %109, %263 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %264 = llvm.getelementptr %9[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %6, %264 {alignment = 1 : i64} : i64, !llvm.ptr
    %265 = llvm.getelementptr %9[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %260, %265 {alignment = 1 : i64} : i64, !llvm.ptr
    %266 = llvm.getelementptr %9[32] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %5, %266 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %267 = llvm.getelementptr %9[40] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %6, %267 {alignment = 1 : i64} : i64, !llvm.ptr
    %268 = llvm.getelementptr %9[48] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %261, %268 {alignment = 1 : i64} : i64, !llvm.ptr
    %269 = llvm.mlir.constant(3) : i64
    %270 = llvm.mlir.constant(7) : i64
    %271 = tr_llvm.external_call "treadle.request"(%9, %269, %9, %270) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %272 = llvm.mlir.constant(0) : i64
    %273 = llvm.icmp "sge" %271, %272 : i64
    llvm.cond_br %273, ^bb40, ^bb39 {tr_llvm.likely}
  ^bb39:
    %274 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %274 : i32
  ^bb40:
    %275 = llvm.mlir.constant(8) : i64
    %276 = llvm.mlir.constant(8) : i64
    %277 = llvm.mlir.constant(8) : i64
    %278 = llvm.zext %239 : i1 to i8
    %279 = llvm.mlir.constant(0) : i64
    llvm.store %279, %13 {alignment = 1 : i64} : i64, !llvm.ptr
    %280 = llvm.getelementptr %13[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %1, %280 {alignment = 1 : i64} : i64, !llvm.ptr
    %281 = llvm.getelementptr %13[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %42, %281 {alignment = 1 : i64} : i64, !llvm.ptr
    %282 = llvm.getelementptr %13[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %42, %282 {alignment = 1 : i64} : i64, !llvm.ptr
    %283 = llvm.getelementptr %13[32] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %172, %283 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %284 = llvm.getelementptr %13[40] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %1, %284 {alignment = 1 : i64} : i64, !llvm.ptr
    %285 = llvm.getelementptr %13[48] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %2, %285 {alignment = 1 : i64} : i64, !llvm.ptr
    %286 = llvm.getelementptr %13[56] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %168, %286 {alignment = 1 : i64} : i64, !llvm.ptr
    %287 = llvm.getelementptr %13[64] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %109, %287 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %288 = llvm.getelementptr %13[72] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %6, %288 {alignment = 1 : i64} : i64, !llvm.ptr
    %289 = llvm.getelementptr %13[80] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %236, %289 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %290 = llvm.getelementptr %13[88] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %1, %290 {alignment = 1 : i64} : i64, !llvm.ptr
    %291 = llvm.getelementptr %13[96] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %240, %291 {alignment = 1 : i64} : i32, !llvm.ptr
    %292 = llvm.getelementptr %13[104] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %278, %292 {alignment = 1 : i64} : i8, !llvm.ptr
    %293 = llvm.mlir.constant(5) : i64
    %294 = llvm.mlir.constant(14) : i64
    %295 = tr_llvm.external_call "treadle.request"(%9, %293, %13, %294) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %296 = llvm.mlir.constant(0) : i64
    %297 = llvm.icmp "sge" %295, %296 : i64
    llvm.cond_br %297, ^bb42, ^bb41 {tr_llvm.likely}
  ^bb41:
    %298 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %298 : i32
  ^bb42:
    %299 = llvm.mlir.constant(1) : i64
    %300 = llvm.mlir.constant(8) : i64
    %301 = llvm.mlir.constant(8) : i64
    %302 = llvm.ptrtoint %63 : !llvm.ptr to i64
    %303 = llvm.mlir.constant(0) : i64
    %304 = llvm.icmp "ne" %302, %303 : i64
    %305 = llvm.icmp "ule" %301, %43 : i64
    %306 = llvm.and %304, %305 : i1
    %307 = llvm.mlir.zero : !llvm.ptr
    %308 = llvm.getelementptr %63[%70] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %309 = llvm.select %306, %308, %307 : i1, !llvm.ptr
    %310 = llvm.ptrtoint %309 : !llvm.ptr to i64
    %311 = llvm.mlir.constant(0) : i64
    %312 = llvm.icmp "ne" %310, %311 : i64
    llvm.cond_br %312, ^bb46(%309 : !llvm.ptr), ^bb43
  ^bb43:
    %313 = llvm.mlir.constant(0) : i64
    %314 = llvm.mlir.constant(0) : i64
    %315 = llvm.mlir.constant(1) : i64
    llvm.store %301, %9 {alignment = 1 : i64} : i64, !llvm.ptr
    %316 = llvm.getelementptr %9[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %313, %316 {alignment = 1 : i64} : i64, !llvm.ptr
    %317 = llvm.getelementptr %9[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %314, %317 {alignment = 1 : i64} : i64, !llvm.ptr
    %318 = llvm.getelementptr %9[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %315, %318 {alignment = 1 : i64} : i64, !llvm.ptr
    %319 = llvm.mlir.constant(0) : i64
    %320 = llvm.mlir.constant(4) : i64
    %321 = tr_llvm.external_call "treadle.request"(%9, %319, %9, %320) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %322 = llvm.mlir.constant(0) : i64
    %323 = llvm.icmp "sge" %321, %322 : i64
    llvm.cond_br %323, ^bb45, ^bb44 {tr_llvm.likely}
  ^bb44:
    %324 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %324 : i32
  ^bb45:
    %325 = llvm.inttoptr %321 : i64 to !llvm.ptr
    llvm.br ^bb46(%325 : !llvm.ptr)
  ^bb46(%326: !llvm.ptr):
    %327 = llvm.mlir.constant(1) : i64
    %328 = llvm.mlir.constant(8) : i64
    %329 = llvm.mlir.constant(8) : i64
    %330 = llvm.mlir.constant(1) : i64
    %331 = llvm.mlir.constant(8) : i64
    %332 = llvm.mlir.constant(1) : i64
    llvm.store %332, %11 {alignment = 1 : i64} : i64, !llvm.ptr
    %333 = llvm.getelementptr %11[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %42, %333 {alignment = 1 : i64} : i64, !llvm.ptr
    %334 = llvm.getelementptr %11[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %42, %334 {alignment = 1 : i64} : i64, !llvm.ptr
    %335 = llvm.getelementptr %11[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %42, %335 {alignment = 1 : i64} : i64, !llvm.ptr
    %336 = llvm.getelementptr %11[32] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %236, %336 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %337 = llvm.getelementptr %11[40] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %1, %337 {alignment = 1 : i64} : i64, !llvm.ptr
    %338 = llvm.getelementptr %11[48] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %326, %338 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %339 = llvm.getelementptr %11[56] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %240, %339 {alignment = 1 : i64} : i32, !llvm.ptr
    %340 = llvm.getelementptr %11[64] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %scale, %340 {alignment = 1 : i64} : f64, !llvm.ptr
    %341 = llvm.mlir.constant(5) : i64
    %342 = llvm.mlir.constant(9) : i64
    %343 = tr_llvm.external_call "treadle.request"(%9, %341, %11, %342) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %344 = llvm.mlir.constant(0) : i64
    %345 = llvm.icmp "sge" %343, %344 : i64
    llvm.cond_br %345, ^bb48, ^bb47 {tr_llvm.likely}
  ^bb47:
    %346 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %346 : i32
  ^bb48:
    %347 = llvm.mlir.constant(1) : i64
    %348 = llvm.mlir.constant(8) : i64
    %349 = llvm.mlir.constant(1) : i64
    %350 = llvm.mlir.constant(8) : i64
    %351 = llvm.mlir.constant(8) : i64
    llvm.store %351, %9 {alignment = 1 : i64} : i64, !llvm.ptr
    %352 = llvm.getelementptr %9[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %17, %352 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %353 = llvm.getelementptr %9[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %347, %353 {alignment = 1 : i64} : i64, !llvm.ptr
    %354 = llvm.getelementptr %9[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %348, %354 {alignment = 1 : i64} : i64, !llvm.ptr
    %355 = llvm.getelementptr %9[32] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %326, %355 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %356 = llvm.getelementptr %9[40] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %349, %356 {alignment = 1 : i64} : i64, !llvm.ptr
    %357 = llvm.getelementptr %9[48] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %350, %357 {alignment = 1 : i64} : i64, !llvm.ptr
    %358 = llvm.mlir.constant(4) : i64
    %359 = llvm.mlir.constant(7) : i64
    %360 = tr_llvm.external_call "treadle.request"(%9, %358, %9, %359) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %361 = llvm.mlir.constant(0) : i64
    %362 = llvm.icmp "sge" %360, %361 : i64
    llvm.cond_br %362, ^bb50, ^bb49 {tr_llvm.likely}
  ^bb49:
    %363 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %363 : i32
  ^bb50:
    %total = llvm.load %17 {alignment = 1 : i64} : !llvm.ptr -> f64
    %364 = llvm.mlir.constant(8) : i64
    %365 = llvm.mlir.constant(8) : i64
    %366 = llvm.mlir.constant(8) : i64
    %367 = llvm.mlir.constant(8) : i64
    llvm.store %367, %9 {alignment = 1 : i64} : i64, !llvm.ptr
    %368 = llvm.getelementptr %9[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %192, %368 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %369 = llvm.getelementptr %9[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %1, %369 {alignment = 1 : i64} : i64, !llvm.ptr
    %370 = llvm.getelementptr %9[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %365, %370 {alignment = 1 : i64} : i64, !llvm.ptr
    %371 = llvm.getelementptr %9[32] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %236, %371 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %372 = llvm.getelementptr %9[40] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %1, %372 {alignment = 1 : i64} : i64, !llvm.ptr
    %373 = llvm.getelementptr %9[48] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %366, %373 {alignment = 1 : i64} : i64, !llvm.ptr
    %374 = llvm.mlir.constant(4) : i64
    %375 = llvm.mlir.constant(7) : i64
    %376 = tr_llvm.external_call "treadle.request"(%9, %374, %9, %375) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %377 = llvm.mlir.constant(0) : i64
    %378 = llvm.icmp "sge" %376, %377 : i64
    llvm.cond_br %378, ^bb52, ^bb51 {tr_llvm.likely}
  ^bb51:
    %379 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %379 : i32
  ^bb52:
    llvm.store %192, %8 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %380 = llvm.getelementptr %8[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %1, %380 {alignment = 1 : i64} : i64, !llvm.ptr
    %381 = llvm.getelementptr %8[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %364, %381 {alignment = 1 : i64} : i64, !llvm.ptr
    %382 = llvm.getelementptr %8[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %total, %382 {alignment = 1 : i64} : f64, !llvm.ptr
    %383 = llvm.mlir.constant(0 : i32) : i32
    %384 = llvm.ptrtoint %63 : !llvm.ptr to i64
    %385 = llvm.mlir.constant(0) : i64
    %386 = llvm.icmp "ne" %384, %385 : i64
    llvm.cond_br %386, ^bb53, ^bb56
  ^bb53:
    llvm.store %63, %9 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %387 = llvm.mlir.constant(1) : i64
    %388 = llvm.mlir.constant(1) : i64
    %389 = tr_llvm.external_call "treadle.request"(%9, %387, %9, %388) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %390 = llvm.mlir.constant(0) : i64
    %391 = llvm.icmp "sge" %389, %390 : i64
    llvm.cond_br %391, ^bb55, ^bb54 {tr_llvm.likely}
  ^bb54:
    %392 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %392 : i32
  ^bb55:
    llvm.br ^bb56
  ^bb56:
    %393 = llvm.ptrtoint %92 : !llvm.ptr to i64
    %394 = llvm.mlir.constant(0) : i64
    %395 = llvm.icmp "ne" %393, %394 : i64
    llvm.cond_br %395, ^bb60, ^bb57
  ^bb57:
    llvm.store %109, %9 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %396 = llvm.mlir.constant(1) : i64
    %397 = llvm.mlir.constant(1) : i64
    %398 = tr_llvm.external_call "treadle.request"(%9, %396, %9, %397) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %399 = llvm.mlir.constant(0) : i64
    %400 = llvm.icmp "sge" %398, %399 : i64
    llvm.cond_br %400, ^bb59, ^bb58 {tr_llvm.likely}
  ^bb58:
    %401 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %401 : i32
  ^bb59:
    llvm.br ^bb60
  ^bb60:
    %402 = llvm.ptrtoint %136 : !llvm.ptr to i64
    %403 = llvm.mlir.constant(0) : i64
    %404 = llvm.icmp "ne" %402, %403 : i64
    llvm.cond_br %404, ^bb64, ^bb61
  ^bb61:
    llvm.store %153, %9 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %405 = llvm.mlir.constant(1) : i64
    %406 = llvm.mlir.constant(1) : i64
    %407 = tr_llvm.external_call "treadle.request"(%9, %405, %9, %406) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %408 = llvm.mlir.constant(0) : i64
    %409 = llvm.icmp "sge" %407, %408 : i64
    llvm.cond_br %409, ^bb63, ^bb62 {tr_llvm.likely}
  ^bb62:
    %410 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %410 : i32
  ^bb63:
    llvm.br ^bb64
  ^bb64:
    %411 = llvm.ptrtoint %219 : !llvm.ptr to i64
    %412 = llvm.mlir.constant(0) : i64
    %413 = llvm.icmp "ne" %411, %412 : i64
    llvm.cond_br %413, ^bb68, ^bb65
  ^bb65:
    llvm.store %236, %9 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %414 = llvm.mlir.constant(1) : i64
    %415 = llvm.mlir.constant(1) : i64
    %416 = tr_llvm.external_call "treadle.request"(%9, %414, %9, %415) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %417 = llvm.mlir.constant(0) : i64
    %418 = llvm.icmp "sge" %416, %417 : i64
    llvm.cond_br %418, ^bb67, ^bb66 {tr_llvm.likely}
  ^bb66:
    %419 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %419 : i32
  ^bb67:
    llvm.br ^bb68
  ^bb68:
    %420 = llvm.ptrtoint %309 : !llvm.ptr to i64
    %421 = llvm.mlir.constant(0) : i64
    %422 = llvm.icmp "ne" %420, %421 : i64
    llvm.cond_br %422, ^bb72, ^bb69
  ^bb69:
    llvm.store %326, %9 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %423 = llvm.mlir.constant(1) : i64
    %424 = llvm.mlir.constant(1) : i64
    %425 = tr_llvm.external_call "treadle.request"(%9, %423, %9, %424) : (!llvm.ptr, i64, !llvm.ptr, i64) -> i64
    %426 = llvm.mlir.constant(0) : i64
    %427 = llvm.icmp "sge" %425, %426 : i64
    llvm.cond_br %427, ^bb71, ^bb70 {tr_llvm.likely}
  ^bb70:
    %428 = llvm.mlir.constant(-1 : i32) : i32
    llvm.return %428 : i32
  ^bb71:
    llvm.br ^bb72
  ^bb72:
    llvm.return %383 : i32
  }
  "gpu.module"() <{sym_name = "tr.kernels"}> ({
    llvm.func @tr_answer$2e$axis0(%429: !llvm.ptr<1> {tr_nvvm.word = ["data", 0 : i64, 0 : i64, 16 : i64]}, %430: i64 {tr_nvvm.word = ["extent", 0 : i64, 0 : i64, 1 : i64]}, %431: i64 {tr_nvvm.word = ["extent", 0 : i64, 1 : i64, 1 : i64]}, %432: i64 {tr_nvvm.word = ["stride", 0 : i64, 0 : i64, 16 : i64]}, %433: !llvm.ptr<1> {tr_nvvm.word = ["data", 1 : i64, 0 : i64, 16 : i64]}, %434: i64 {tr_nvvm.word = ["extent", 1 : i64, 0 : i64, 1 : i64]}, %435: !llvm.ptr<1> {tr_nvvm.word = ["data", 2 : i64, 0 : i64, 8 : i64]}, %436: i64 {tr_nvvm.word = ["extent", 2 : i64, 0 : i64, 1 : i64]}, %437: i32 {tr_nvvm.word = ["value", 3 : i64]}, %438: i8 {tr_nvvm.word = ["value", 4 : i64]}) attributes {tr_nvvm.group = array<i32: 8, 1, 1>} {
      %439 = llvm.mlir.constant(-16) : i64
      %440 = llvm.and %432, %439 : i64
      %441 = llvm.mlir.constant(8) : i64
      %442 = llvm.mlir.constant(8) : i64
      %443 = llvm.mlir.constant(8) : i64
      %444 = llvm.trunc %438 : i8 to i1
      %445 = llvm.mlir.constant(0) : i64
      %446 = llvm.trunc %430 : i64 to i32
      %447 = llvm.zext %446 : i32 to i64
      %448 = llvm.trunc %431 : i64 to i32
      %449 = llvm.zext %448 : i32 to i64
      %450 = llvm.mlir.constant(0.000000e+00 : f64) : f64
      %451 = llvm.mlir.constant(1.000000e+00 : f64) : f64
      %452 = tr_nvvm.special "tid.x" below 8
      %453 = llvm.zext %452 : i32 to i64
      %454 = tr_nvvm.shared 64
      %455 = llvm.mlir.constant(8) : i64
      %456 = llvm.mlir.constant(1) : i64
      %457 = llvm.mlir.constant(8) : i64
      %458 = llvm.mlir.constant(8) : i64
      %459 = tr_nvvm.special "ctaid.x" below 2147483647
      %460 = llvm.zext %459 : i32 to i64
      %461 = llvm.trunc %460 : i64 to i32
      %462 = llvm.zext %461 : i32 to i64
      %463 = llvm.icmp "ult" %462, %447 : i64
      %464 = llvm.mlir.constant(1) : i64
      %465 = llvm.mlir.constant(-0.000000e+00 : f64) : f64
      %466 = llvm.mlir.constant(2) : i64
      %467 = llvm.mlir.constant(2 : i32) : i32
      %468 = llvm.mlir.constant(16) : i64
      %469 = llvm.mlir.constant(8) : i64
      %470 = llvm.mul %462, %440 : i64
      %471 = llvm.getelementptr %429[%470] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %472 = llvm.mlir.constant(8) : i64
      %473 = llvm.mul %453, %472 : i64
      %474 = llvm.getelementptr %454[%473] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %475 = llvm.mlir.constant(8) : i64
      %476 = llvm.mul %462, %475 : i64
      %477 = llvm.getelementptr %435[%476] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      llvm.cond_br %463, ^bb1, ^bb14
    ^bb1:
      %478 = llvm.ashr %449, %464 : i64
      %479 = llvm.mul %478, %466 : i64
      %480 = llvm.select %444, %479, %445 : i1, i64
      %481 = tr_llvm.splat %465 : vector<2xf64>
      %482 = llvm.trunc %453 : i64 to i32
      %483 = llvm.mul %482, %467 : i32
      %484 = llvm.zext %483 : i32 to i64
      %485 = llvm.mlir.constant(dense<[0, 1]> : vector<2xi64>) : vector<2xi64>
      %486 = llvm.icmp "slt" %484, %480 : i64
      llvm.cond_br %486, ^bb2, ^bb5(%481 : vector<2xf64>)
    ^bb2:
      %487 = llvm.sub %480, %484 : i64
      %488 = llvm.mlir.constant(1) : i64
      %489 = llvm.sub %487, %488 : i64
      %490 = llvm.mlir.constant(16) : i64
      %491 = llvm.udiv %489, %490 : i64
      %492 = llvm.mlir.constant(1) : i64
      %493 = llvm.add %491, %492 : i64
      %494 = llvm.mlir.constant(16) : i64
      %495 = llvm.mul %493, %494 : i64
      %496 = llvm.add %484, %495 : i64
      llvm.br ^bb3(%484, %481 : i64, vector<2xf64>)
    ^bb3(%497: i64, %498: vector<2xf64>):
      %499 = llvm.mlir.constant(8) : i64
      %500 = llvm.mul %497, %499 : i64
      %501 = llvm.getelementptr %471[%500] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %502 = llvm.load %501 {alignment = 16 : i64} : !llvm.ptr<1> -> vector<2xf64>
      %503 = llvm.getelementptr %433[%500] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %504 = llvm.load %503 {alignment = 16 : i64} : !llvm.ptr<1> -> vector<2xf64>
      %505 = llvm.fmul %502, %504 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
      %506 = llvm.fadd %498, %505 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
      %507 = llvm.add %497, %468 : i64
      %508 = llvm.icmp "ne" %507, %496 : i64
      llvm.cond_br %508, ^bb3(%507, %506 : i64, vector<2xf64>), ^bb4 {tr_llvm.latch}
    ^bb4:
      llvm.br ^bb5(%506 : vector<2xf64>)
    ^bb5(%509: vector<2xf64>):
      %510 = llvm.mlir.constant(0) : i64
      %511 = tr_llvm.extractelement %509[%510] : vector<2xf64>
      %512 = llvm.mlir.constant(1) : i64
      %513 = tr_llvm.extractelement %509[%512] : vector<2xf64>
      %514 = llvm.fadd %511, %513 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %515 = llvm.fadd %465, %514 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %516 = llvm.trunc %480 : i64 to i32
      %517 = llvm.add %516, %482 : i32
      %518 = llvm.zext %517 : i32 to i64
      %519 = llvm.icmp "slt" %518, %449 : i64
      llvm.cond_br %519, ^bb6, ^bb9(%515 : f64)
    ^bb6:
      %520 = llvm.sub %449, %518 : i64
      %521 = llvm.mlir.constant(1) : i64
      %522 = llvm.sub %520, %521 : i64
      %523 = llvm.mlir.constant(8) : i64
      %524 = llvm.udiv %522, %523 : i64
      %525 = llvm.mlir.constant(1) : i64
      %526 = llvm.add %524, %525 : i64
      %527 = llvm.mlir.constant(8) : i64
      %528 = llvm.mul %526, %527 : i64
      %529 = llvm.add %518, %528 : i64
      llvm.br ^bb7(%518, %515 : i64, f64)
    ^bb7(%530: i64, %531: f64):
      %532 = llvm.mlir.constant(8) : i64
      %533 = llvm.mul %530, %532 : i64
      %534 = llvm.getelementptr %471[%533] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %535 = llvm.load %534 {alignment = 8 : i64} : !llvm.ptr<1> -> f64
      %536 = llvm.getelementptr %433[%533] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %537 = llvm.load %536 {alignment = 8 : i64} : !llvm.ptr<1> -> f64
      %538 = llvm.fmul %535, %537 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %539 = llvm.fadd %531, %538 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %540 = llvm.add %530, %469 : i64
      %541 = llvm.icmp "ne" %540, %529 : i64
      llvm.cond_br %541, ^bb7(%540, %539 : i64, f64), ^bb8 {tr_llvm.latch}
    ^bb8:
      llvm.br ^bb9(%539 : f64)
    ^bb9(%542: f64):
      llvm.store %542, %474 {alignment = 8 : i64} : f64, !llvm.ptr<3>
      tr_nvvm.barrier
      %543 = llvm.load %454 {alignment = 8 : i64} : !llvm.ptr<3> -> f64
      llvm.br ^bb10(%464, %543 : i64, f64)
    ^bb10(%544: i64, %545: f64):
      %546 = llvm.mlir.constant(8) : i64
      %547 = llvm.mul %544, %546 : i64
      %548 = llvm.getelementptr %454[%547] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %549 = llvm.load %548 {alignment = 8 : i64} : !llvm.ptr<3> -> f64
      %550 = llvm.fadd %545, %549 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %551 = llvm.add %544, %464 : i64
      %552 = llvm.icmp "ne" %551, %469 : i64
      llvm.cond_br %552, ^bb10(%551, %550 : i64, f64), ^bb11 {tr_llvm.latch}
    ^bb11:
      %553 = llvm.fadd %450, %550 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %554 = llvm.fcmp "ogt" %553, %451 : f64
      %555 = llvm.fcmp "uno" %553, %553 : f64
      %556 = llvm.or %554, %555 : i1
      %557 = llvm.select %556, %553, %451 : i1, f64
      %558 = llvm.icmp "eq" %453, %445 : i64
      llvm.cond_br %558, ^bb12, ^bb13
    ^bb12:
      llvm.store %557, %477 {alignment = 8 : i64} : f64, !llvm.ptr<1>
      llvm.br ^bb13
    ^bb13:
      llvm.br ^bb14
    ^bb14:
      llvm.return
    }
    llvm.func @tr_answer$2e$i(%559: !llvm.ptr<1> {tr_nvvm.word = ["data", 0 : i64, 0 : i64, 16 : i64]}, %560: i64 {tr_nvvm.word = ["extent", 0 : i64, 0 : i64, 1 : i64]}, %561: !llvm.ptr<1> {tr_nvvm.word = ["data", 1 : i64, 0 : i64, 8 : i64]}, %562: i32 {tr_nvvm.word = ["value", 2 : i64]}, %scale_1: f64 {tr_nvvm.word = ["value", 3 : i64]}, %563: !llvm.ptr<1> {tr_nvvm.word = ["errors"]}) attributes {tr_nvvm.group = array<i32: 8, 1, 1>, tr_llvm.errors = [["ValueError.1", "{0} is too large", "d", "answer.py", 9 : i64]]} {
      %564 = llvm.mlir.constant(8) : i64
      %565 = llvm.mlir.constant(1) : i64
      %566 = llvm.mlir.constant(8) : i64
      %567 = llvm.mlir.constant(0) : i64
      %568 = llvm.zext %562 : i32 to i64
      %569 = llvm.mlir.constant(true) : i1
      %570 = llvm.mlir.constant(1.000000e+06 : f64) : f64
      %571 = llvm.mlir.constant(0.000000e+00 : f64) : f64
      %572 = tr_nvvm.special "tid.x" below 8
      %573 = llvm.zext %572 : i32 to i64
      %574 = tr_nvvm.shared 64
      %575 = llvm.mlir.constant(8) : i64
      %576 = llvm.mlir.constant(1) : i64
      %577 = llvm.mlir.constant(8) : i64
      %578 = llvm.mlir.constant(8) : i64
      %579 = llvm.mlir.constant(-0.000000e+00 : f64) : f64
      %580 = llvm.mlir.constant(2) : i64
      %581 = llvm.mlir.constant(1) : i64
      %582 = llvm.ashr %568, %581 : i64
      %583 = llvm.mul %582, %580 : i64
      %584 = tr_llvm.splat %579 : vector<2xf64>
      %585 = llvm.trunc %573 : i64 to i32
      %586 = llvm.mlir.constant(2 : i32) : i32
      %587 = llvm.mul %585, %586 : i32
      %588 = llvm.zext %587 : i32 to i64
      %589 = llvm.mlir.constant(16) : i64
      %590 = llvm.mlir.constant(dense<[0, 1]> : vector<2xi64>) : vector<2xi64>
      %591 = tr_llvm.splat %570 : vector<2xf64>
      %592 = tr_llvm.splat %569 : vector<2xi1>
      %593 = tr_llvm.splat %scale_1 : vector<2xf64>
      %594 = llvm.mlir.constant(true) : i1
      llvm.cond_br %594, ^bb1, ^bb18 {tr_llvm.catches}
    ^bb1:
      %595 = llvm.icmp "slt" %588, %583 : i64
      llvm.cond_br %595, ^bb2, ^bb9(%584 : vector<2xf64>)
    ^bb2:
      %596 = llvm.sub %583, %588 : i64
      %597 = llvm.mlir.constant(1) : i64
      %598 = llvm.sub %596, %597 : i64
      %599 = llvm.mlir.constant(16) : i64
      %600 = llvm.udiv %598, %599 : i64
      %601 = llvm.mlir.constant(1) : i64
      %602 = llvm.add %600, %601 : i64
      %603 = llvm.mlir.constant(16) : i64
      %604 = llvm.mul %602, %603 : i64
      %605 = llvm.add %588, %604 : i64
      llvm.br ^bb3(%588, %584 : i64, vector<2xf64>)
    ^bb3(%606: i64, %607: vector<2xf64>):
      %608 = llvm.mlir.constant(8) : i64
      %609 = llvm.mul %606, %608 : i64
      %610 = llvm.getelementptr %559[%609] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %611 = llvm.load %610 {alignment = 16 : i64} : !llvm.ptr<1> -> vector<2xf64>
      %612 = tr_llvm.fcmp 2, %611, %591 : vector<2xf64> -> vector<2xi1>
      %613 = llvm.xor %612, %592 : vector<2xi1>
      %614 = llvm.call_intrinsic "llvm.vector.reduce.and"(%613) : (vector<2xi1>) -> i1
      llvm.cond_br %614, ^bb7, ^bb4 {tr_llvm.likely}
    ^bb4:
      %615 = llvm.mlir.constant(true) : i1
      %616 = tr_llvm.splat %615 : vector<2xi1>
      %617 = llvm.xor %613, %616 : vector<2xi1>
      %618 = llvm.bitcast %617 : vector<2xi1> to i2
      %619 = llvm.mlir.constant(false) : i1
      %620 = llvm.call_intrinsic "llvm.cttz"(%618, %619) : (i2, i1) -> i2
      %621 = llvm.zext %620 : i2 to i64
      %622 = tr_llvm.extractelement %611[%621] : vector<2xf64>
      %623 = llvm.mlir.constant(0 : i32) : i32
      %624 = llvm.mlir.constant(1 : i32) : i32
      %625 = tr_nvvm.atomic "cas.b" "relaxed" "gpu" %563(%623, %624) : (!llvm.ptr<1>, i32, i32) -> i32
      %626 = llvm.mlir.constant(0 : i32) : i32
      %627 = llvm.icmp "eq" %625, %626 : i32
      llvm.cond_br %627, ^bb5, ^bb6
    ^bb5:
      %628 = llvm.getelementptr %563[8] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i8
      llvm.store %622, %628 {alignment = 8 : i64} : f64, !llvm.ptr<1>
      llvm.br ^bb6
    ^bb6:
      llvm.br ^bb18
    ^bb7:
      %629 = llvm.fmul %611, %593 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
      %630 = llvm.fadd %607, %629 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
      %631 = llvm.add %606, %589 : i64
      %632 = llvm.icmp "ne" %631, %605 : i64
      llvm.cond_br %632, ^bb3(%631, %630 : i64, vector<2xf64>), ^bb8 {tr_llvm.latch}
    ^bb8:
      llvm.br ^bb9(%630 : vector<2xf64>)
    ^bb9(%633: vector<2xf64>):
      %634 = llvm.mlir.constant(0) : i64
      %635 = tr_llvm.extractelement %633[%634] : vector<2xf64>
      %636 = llvm.mlir.constant(1) : i64
      %637 = tr_llvm.extractelement %633[%636] : vector<2xf64>
      %638 = llvm.fadd %635, %637 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %639 = llvm.fadd %579, %638 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %640 = llvm.trunc %583 : i64 to i32
      %641 = llvm.add %640, %585 : i32
      %642 = llvm.zext %641 : i32 to i64
      %643 = llvm.mlir.constant(8) : i64
      %644 = llvm.icmp "slt" %642, %568 : i64
      llvm.cond_br %644, ^bb10, ^bb17(%639 : f64)
    ^bb10:
      %645 = llvm.sub %568, %642 : i64
      %646 = llvm.mlir.constant(1) : i64
      %647 = llvm.sub %645, %646 : i64
      %648 = llvm.mlir.constant(8) : i64
      %649 = llvm.udiv %647, %648 : i64
      %650 = llvm.mlir.constant(1) : i64
      %651 = llvm.add %649, %650 : i64
      %652 = llvm.mlir.constant(8) : i64
      %653 = llvm.mul %651, %652 : i64
      %654 = llvm.add %642, %653 : i64
      llvm.br ^bb11(%642, %639 : i64, f64)
    ^bb11(%655: i64, %656: f64):
      %657 = llvm.mlir.constant(8) : i64
      %658 = llvm.mul %655, %657 : i64
      %659 = llvm.getelementptr %559[%658] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %660 = llvm.load %659 {alignment = 8 : i64} : !llvm.ptr<1> -> f64
      %661 = llvm.fcmp "ogt" %660, %570 : f64
      %662 = llvm.xor %661, %569 : i1
      llvm.cond_br %662, ^bb15, ^bb12 {tr_llvm.likely}
    ^bb12:
      %663 = llvm.mlir.constant(0 : i32) : i32
      %664 = llvm.mlir.constant(1 : i32) : i32
      %665 = tr_nvvm.atomic "cas.b" "relaxed" "gpu" %563(%663, %664) : (!llvm.ptr<1>, i32, i32) -> i32
      %666 = llvm.mlir.constant(0 : i32) : i32
      %667 = llvm.icmp "eq" %665, %666 : i32
      llvm.cond_br %667, ^bb13, ^bb14
    ^bb13:
      %668 = llvm.getelementptr %563[8] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i8
      llvm.store %660, %668 {alignment = 8 : i64} : f64, !llvm.ptr<1>
      llvm.br ^bb14
    ^bb14:
      llvm.br ^bb18
    ^bb15:
      %669 = llvm.fmul %660, %scale_1 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %total_1 = llvm.fadd %656, %669 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %670 = llvm.add %655, %643 : i64
      %671 = llvm.icmp "ne" %670, %654 : i64
      llvm.cond_br %671, ^bb11(%670, %total_1 : i64, f64), ^bb16 {tr_llvm.latch}
    ^bb16:
      llvm.br ^bb17(%total_1 : f64)
    ^bb17(%672: f64):
      %673 = llvm.mlir.constant(8) : i64
      %674 = llvm.mul %573, %673 : i64
      %675 = llvm.getelementptr %574[%674] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      llvm.store %672, %675 {alignment = 8 : i64} : f64, !llvm.ptr<3>
      %676 = llvm.mlir.constant(false) : i1
      llvm.br ^bb19(%676, %643 : i1, i64)
    ^bb18:
      %677 = llvm.mlir.constant(true) : i1
      %678 = llvm.mlir.undef : i64
      llvm.br ^bb19(%677, %678 : i1, i64)
    ^bb19(%679: i1, %680: i64):
      %681 = tr_nvvm.any %679
      %682 = llvm.mlir.constant(true) : i1
      %683 = llvm.xor %681, %682 : i1
      llvm.cond_br %683, ^bb21, ^bb20 {tr_llvm.likely}
    ^bb20:
      llvm.return
    ^bb21:
      %684 = llvm.load %574 {alignment = 8 : i64} : !llvm.ptr<3> -> f64
      %685 = llvm.icmp "slt" %581, %680 : i64
      llvm.cond_br %685, ^bb22, ^bb25(%684 : f64)
    ^bb22:
      llvm.br ^bb23(%581, %684 : i64, f64)
    ^bb23(%686: i64, %687: f64):
      %688 = llvm.mlir.constant(8) : i64
      %689 = llvm.mul %686, %688 : i64
      %690 = llvm.getelementptr %574[%689] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %691 = llvm.load %690 {alignment = 8 : i64} : !llvm.ptr<3> -> f64
      %692 = llvm.fadd %687, %691 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %693 = llvm.add %686, %581 : i64
      %694 = llvm.icmp "ne" %693, %680 : i64
      llvm.cond_br %694, ^bb23(%693, %692 : i64, f64), ^bb24 {tr_llvm.latch}
    ^bb24:
      llvm.br ^bb25(%692 : f64)
    ^bb25(%695: f64):
      %total_2 = llvm.fadd %571, %695 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %696 = llvm.icmp "eq" %573, %567 : i64
      llvm.cond_br %696, ^bb26, ^bb27
    ^bb26:
      llvm.store %total_2, %561 {alignment = 8 : i64} : f64, !llvm.ptr<1>
      llvm.br ^bb27
    ^bb27:
      llvm.return
    }
  }) {tr_nvvm.arch = "sm_90"} : () -> ()
  "gpu.module"() <{sym_name = "tr.kernels.unaligned"}> ({
    llvm.func @tr_answer$2e$axis0(%429: !llvm.ptr<1> {tr_nvvm.word = ["data", 0 : i64, 0 : i64, 8 : i64]}, %430: i64 {tr_nvvm.word = ["extent", 0 : i64, 0 : i64, 1 : i64]}, %431: i64 {tr_nvvm.word = ["extent", 0 : i64, 1 : i64, 1 : i64]}, %432: i64 {tr_nvvm.word = ["stride", 0 : i64, 0 : i64, 8 : i64]}, %433: !llvm.ptr<1> {tr_nvvm.word = ["data", 1 : i64, 0 : i64, 8 : i64]}, %434: i64 {tr_nvvm.word = ["extent", 1 : i64, 0 : i64, 1 : i64]}, %435: !llvm.ptr<1> {tr_nvvm.word = ["data", 2 : i64, 0 : i64, 8 : i64]}, %436: i64 {tr_nvvm.word = ["extent", 2 : i64, 0 : i64, 1 : i64]}, %437: i32 {tr_nvvm.word = ["value", 3 : i64]}, %438: i8 {tr_nvvm.word = ["value", 4 : i64]}) attributes {tr_nvvm.group = array<i32: 8, 1, 1>} {
      %439 = llvm.mlir.constant(8) : i64
      %440 = llvm.mlir.constant(8) : i64
      %441 = llvm.mlir.constant(8) : i64
      %442 = llvm.trunc %438 : i8 to i1
      %443 = llvm.mlir.constant(0) : i64
      %444 = llvm.trunc %430 : i64 to i32
      %445 = llvm.zext %444 : i32 to i64
      %446 = llvm.trunc %431 : i64 to i32
      %447 = llvm.zext %446 : i32 to i64
      %448 = llvm.mlir.constant(0.000000e+00 : f64) : f64
      %449 = llvm.mlir.constant(1.000000e+00 : f64) : f64
      %450 = tr_nvvm.special "tid.x" below 8
      %451 = llvm.zext %450 : i32 to i64
      %452 = tr_nvvm.shared 64
      %453 = llvm.mlir.constant(8) : i64
      %454 = llvm.mlir.constant(1) : i64
      %455 = llvm.mlir.constant(8) : i64
      %456 = llvm.mlir.constant(8) : i64
      %457 = tr_nvvm.special "ctaid.x" below 2147483647
      %458 = llvm.zext %457 : i32 to i64
      %459 = llvm.trunc %458 : i64 to i32
      %460 = llvm.zext %459 : i32 to i64
      %461 = llvm.icmp "ult" %460, %445 : i64
      %462 = llvm.mlir.constant(1) : i64
      %463 = llvm.mlir.constant(-0.000000e+00 : f64) : f64
      %464 = llvm.mlir.constant(2) : i64
      %465 = llvm.mlir.constant(2 : i32) : i32
      %466 = llvm.mlir.constant(16) : i64
      %467 = llvm.mlir.constant(8) : i64
      %468 = llvm.mul %460, %432 : i64
      %469 = llvm.getelementptr %429[%468] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %470 = llvm.mlir.constant(8) : i64
      %471 = llvm.mul %451, %470 : i64
      %472 = llvm.getelementptr %452[%471] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %473 = llvm.mlir.constant(8) : i64
      %474 = llvm.mul %460, %473 : i64
      %475 = llvm.getelementptr %435[%474] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      llvm.cond_br %461, ^bb1, ^bb20
    ^bb1:
      %476 = llvm.ashr %447, %462 : i64
      %477 = llvm.mul %476, %464 : i64
      %478 = llvm.select %442, %477, %443 : i1, i64
      %479 = tr_llvm.splat %463 : vector<2xf64>
      %480 = llvm.trunc %451 : i64 to i32
      %481 = llvm.mul %480, %465 : i32
      %482 = llvm.zext %481 : i32 to i64
      %483 = llvm.mlir.constant(dense<[0, 1]> : vector<2xi64>) : vector<2xi64>
      %484 = llvm.icmp "slt" %482, %478 : i64
      llvm.cond_br %484, ^bb2, ^bb11(%479 : vector<2xf64>)
    ^bb2:
      %485 = llvm.sub %478, %482 : i64
      %486 = llvm.mlir.constant(1) : i64
      %487 = llvm.sub %485, %486 : i64
      %488 = llvm.mlir.constant(16) : i64
      %489 = llvm.udiv %487, %488 : i64
      %490 = llvm.mlir.constant(1) : i64
      %491 = llvm.add %489, %490 : i64
      %492 = llvm.mlir.constant(16) : i64
      %493 = llvm.mul %491, %492 : i64
      %494 = llvm.add %482, %493 : i64
      llvm.br ^bb3(%482, %479 : i64, vector<2xf64>)
    ^bb3(%495: i64, %496: vector<2xf64>):
      %497 = llvm.mlir.constant(8) : i64
      %498 = llvm.mul %495, %497 : i64
      %499 = llvm.getelementptr %469[%498] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %500 = llvm.ptrtoint %499 : !llvm.ptr<1> to i32
      %501 = llvm.mlir.constant(15 : i32) : i32
      %502 = llvm.and %500, %501 : i32
      %503 = llvm.mlir.constant(0 : i32) : i32
      %504 = llvm.icmp "eq" %502, %503 : i32
      llvm.cond_br %504, ^bb4, ^bb5 {tr_llvm.likely}
    ^bb4:
      %505 = llvm.load %499 {alignment = 16 : i64} : !llvm.ptr<1> -> vector<2xf64>
      llvm.br ^bb6(%505 : vector<2xf64>)
    ^bb5:
      %506 = llvm.getelementptr %499[8] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i8
      %507 = llvm.load %499 {alignment = 8 : i64} : !llvm.ptr<1> -> f64
      %508 = llvm.load %506 {alignment = 8 : i64} : !llvm.ptr<1> -> f64
      %509 = tr_llvm.splat %507 : vector<2xf64>
      %510 = llvm.mlir.constant(1) : i64
      %511 = llvm.insertelement %508, %509[%510 : i64] : vector<2xf64>
      llvm.br ^bb6(%511 : vector<2xf64>)
    ^bb6(%512: vector<2xf64>):
      %513 = llvm.getelementptr %433[%498] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %514 = llvm.ptrtoint %513 : !llvm.ptr<1> to i32
      %515 = llvm.mlir.constant(15 : i32) : i32
      %516 = llvm.and %514, %515 : i32
      %517 = llvm.mlir.constant(0 : i32) : i32
      %518 = llvm.icmp "eq" %516, %517 : i32
      llvm.cond_br %518, ^bb7, ^bb8 {tr_llvm.likely}
    ^bb7:
      %519 = llvm.load %513 {alignment = 16 : i64} : !llvm.ptr<1> -> vector<2xf64>
      llvm.br ^bb9(%519 : vector<2xf64>)
    ^bb8:
      %520 = llvm.getelementptr %513[8] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i8
      %521 = llvm.load %513 {alignment = 8 : i64} : !llvm.ptr<1> -> f64
      %522 = llvm.load %520 {alignment = 8 : i64} : !llvm.ptr<1> -> f64
      %523 = tr_llvm.splat %521 : vector<2xf64>
      %524 = llvm.mlir.constant(1) : i64
      %525 = llvm.insertelement %522, %523[%524 : i64] : vector<2xf64>
      llvm.br ^bb9(%525 : vector<2xf64>)
    ^bb9(%526: vector<2xf64>):
      %527 = llvm.fmul %512, %526 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
      %528 = llvm.fadd %496, %527 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
      %529 = llvm.add %495, %466 : i64
      %530 = llvm.icmp "ne" %529, %494 : i64
      llvm.cond_br %530, ^bb3(%529, %528 : i64, vector<2xf64>), ^bb10 {tr_llvm.latch}
    ^bb10:
      llvm.br ^bb11(%528 : vector<2xf64>)
    ^bb11(%531: vector<2xf64>):
      %532 = llvm.mlir.constant(0) : i64
      %533 = tr_llvm.extractelement %531[%532] : vector<2xf64>
      %534 = llvm.mlir.constant(1) : i64
      %535 = tr_llvm.extractelement %531[%534] : vector<2xf64>
      %536 = llvm.fadd %533, %535 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %537 = llvm.fadd %463, %536 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %538 = llvm.trunc %478 : i64 to i32
      %539 = llvm.add %538, %480 : i32
      %540 = llvm.zext %539 : i32 to i64
      %541 = llvm.icmp "slt" %540, %447 : i64
      llvm.cond_br %541, ^bb12, ^bb15(%537 : f64)
    ^bb12:
      %542 = llvm.sub %447, %540 : i64
      %543 = llvm.mlir.constant(1) : i64
      %544 = llvm.sub %542, %543 : i64
      %545 = llvm.mlir.constant(8) : i64
      %546 = llvm.udiv %544, %545 : i64
      %547 = llvm.mlir.constant(1) : i64
      %548 = llvm.add %546, %547 : i64
      %549 = llvm.mlir.constant(8) : i64
      %550 = llvm.mul %548, %549 : i64
      %551 = llvm.add %540, %550 : i64
      llvm.br ^bb13(%540, %537 : i64, f64)
    ^bb13(%552: i64, %553: f64):
      %554 = llvm.mlir.constant(8) : i64
      %555 = llvm.mul %552, %554 : i64
      %556 = llvm.getelementptr %469[%555] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %557 = llvm.load %556 {alignment = 8 : i64} : !llvm.ptr<1> -> f64
      %558 = llvm.getelementptr %433[%555] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %559 = llvm.load %558 {alignment = 8 : i64} : !llvm.ptr<1> -> f64
      %560 = llvm.fmul %557, %559 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %561 = llvm.fadd %553, %560 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %562 = llvm.add %552, %467 : i64
      %563 = llvm.icmp "ne" %562, %551 : i64
      llvm.cond_br %563, ^bb13(%562, %561 : i64, f64), ^bb14 {tr_llvm.latch}
    ^bb14:
      llvm.br ^bb15(%561 : f64)
    ^bb15(%564: f64):
      llvm.store %564, %472 {alignment = 8 : i64} : f64, !llvm.ptr<3>
      tr_nvvm.barrier
      %565 = llvm.load %452 {alignment = 8 : i64} : !llvm.ptr<3> -> f64
      llvm.br ^bb16(%462, %565 : i64, f64)
    ^bb16(%566: i64, %567: f64):
      %568 = llvm.mlir.constant(8) : i64
      %569 = llvm.mul %566, %568 : i64
      %570 = llvm.getelementptr %452[%569] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %571 = llvm.load %570 {alignment = 8 : i64} : !llvm.ptr<3> -> f64
      %572 = llvm.fadd %567, %571 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %573 = llvm.add %566, %462 : i64
      %574 = llvm.icmp "ne" %573, %467 : i64
      llvm.cond_br %574, ^bb16(%573, %572 : i64, f64), ^bb17 {tr_llvm.latch}
    ^bb17:
      %575 = llvm.fadd %448, %572 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %576 = llvm.fcmp "ogt" %575, %449 : f64
      %577 = llvm.fcmp "uno" %575, %575 : f64
      %578 = llvm.or %576, %577 : i1
      %579 = llvm.select %578, %575, %449 : i1, f64
      %580 = llvm.icmp "eq" %451, %443 : i64
      llvm.cond_br %580, ^bb18, ^bb19
    ^bb18:
      llvm.store %579, %475 {alignment = 8 : i64} : f64, !llvm.ptr<1>
      llvm.br ^bb19
    ^bb19:
      llvm.br ^bb20
    ^bb20:
      llvm.return
    }
    llvm.func @tr_answer$2e$i(%581: !llvm.ptr<1> {tr_nvvm.word = ["data", 0 : i64, 0 : i64, 8 : i64]}, %582: i64 {tr_nvvm.word = ["extent", 0 : i64, 0 : i64, 1 : i64]}, %583: !llvm.ptr<1> {tr_nvvm.word = ["data", 1 : i64, 0 : i64, 8 : i64]}, %584: i32 {tr_nvvm.word = ["value", 2 : i64]}, %scale_1: f64 {tr_nvvm.word = ["value", 3 : i64]}, %585: !llvm.ptr<1> {tr_nvvm.word = ["errors"]}) attributes {tr_nvvm.group = array<i32: 8, 1, 1>, tr_llvm.errors = [["ValueError.1", "{0} is too large", "d", "answer.py", 9 : i64]]} {
      %586 = llvm.mlir.constant(8) : i64
      %587 = llvm.mlir.constant(1) : i64
      %588 = llvm.mlir.constant(8) : i64
      %589 = llvm.mlir.constant(0) : i64
      %590 = llvm.zext %584 : i32 to i64
      %591 = llvm.mlir.constant(true) : i1
      %592 = llvm.mlir.constant(1.000000e+06 : f64) : f64
      %593 = llvm.mlir.constant(0.000000e+00 : f64) : f64
      %594 = tr_nvvm.special "tid.x" below 8
      %595 = llvm.zext %594 : i32 to i64
      %596 = tr_nvvm.shared 64
      %597 = llvm.mlir.constant(8) : i64
      %598 = llvm.mlir.constant(1) : i64
      %599 = llvm.mlir.constant(8) : i64
      %600 = llvm.mlir.constant(8) : i64
      %601 = llvm.mlir.constant(-0.000000e+00 : f64) : f64
      %602 = llvm.mlir.constant(2) : i64
      %603 = llvm.mlir.constant(1) : i64
      %604 = llvm.ashr %590, %603 : i64
      %605 = llvm.mul %604, %602 : i64
      %606 = tr_llvm.splat %601 : vector<2xf64>
      %607 = llvm.trunc %595 : i64 to i32
      %608 = llvm.mlir.constant(2 : i32) : i32
      %609 = llvm.mul %607, %608 : i32
      %610 = llvm.zext %609 : i32 to i64
      %611 = llvm.mlir.constant(16) : i64
      %612 = llvm.mlir.constant(dense<[0, 1]> : vector<2xi64>) : vector<2xi64>
      %613 = tr_llvm.splat %592 : vector<2xf64>
      %614 = tr_llvm.splat %591 : vector<2xi1>
      %615 = tr_llvm.splat %scale_1 : vector<2xf64>
      %616 = llvm.mlir.constant(true) : i1
      llvm.cond_br %616, ^bb1, ^bb21 {tr_llvm.catches}
    ^bb1:
      %617 = llvm.icmp "slt" %610, %605 : i64
      llvm.cond_br %617, ^bb2, ^bb12(%606 : vector<2xf64>)
    ^bb2:
      %618 = llvm.sub %605, %610 : i64
      %619 = llvm.mlir.constant(1) : i64
      %620 = llvm.sub %618, %619 : i64
      %621 = llvm.mlir.constant(16) : i64
      %622 = llvm.udiv %620, %621 : i64
      %623 = llvm.mlir.constant(1) : i64
      %624 = llvm.add %622, %623 : i64
      %625 = llvm.mlir.constant(16) : i64
      %626 = llvm.mul %624, %625 : i64
      %627 = llvm.add %610, %626 : i64
      llvm.br ^bb3(%610, %606 : i64, vector<2xf64>)
    ^bb3(%628: i64, %629: vector<2xf64>):
      %630 = llvm.mlir.constant(8) : i64
      %631 = llvm.mul %628, %630 : i64
      %632 = llvm.getelementptr %581[%631] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %633 = llvm.ptrtoint %632 : !llvm.ptr<1> to i32
      %634 = llvm.mlir.constant(15 : i32) : i32
      %635 = llvm.and %633, %634 : i32
      %636 = llvm.mlir.constant(0 : i32) : i32
      %637 = llvm.icmp "eq" %635, %636 : i32
      llvm.cond_br %637, ^bb4, ^bb5 {tr_llvm.likely}
    ^bb4:
      %638 = llvm.load %632 {alignment = 16 : i64} : !llvm.ptr<1> -> vector<2xf64>
      llvm.br ^bb6(%638 : vector<2xf64>)
    ^bb5:
      %639 = llvm.getelementptr %632[8] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i8
      %640 = llvm.load %632 {alignment = 8 : i64} : !llvm.ptr<1> -> f64
      %641 = llvm.load %639 {alignment = 8 : i64} : !llvm.ptr<1> -> f64
      %642 = tr_llvm.splat %640 : vector<2xf64>
      %643 = llvm.mlir.constant(1) : i64
      %644 = llvm.insertelement %641, %642[%643 : i64] : vector<2xf64>
      llvm.br ^bb6(%644 : vector<2xf64>)
    ^bb6(%645: vector<2xf64>):
      %646 = tr_llvm.fcmp 2, %645, %613 : vector<2xf64> -> vector<2xi1>
      %647 = llvm.xor %646, %614 : vector<2xi1>
      %648 = llvm.call_intrinsic "llvm.vector.reduce.and"(%647) : (vector<2xi1>) -> i1
      llvm.cond_br %648, ^bb10, ^bb7 {tr_llvm.likely}
    ^bb7:
      %649 = llvm.mlir.constant(true) : i1
      %650 = tr_llvm.splat %649 : vector<2xi1>
      %651 = llvm.xor %647, %650 : vector<2xi1>
      %652 = llvm.bitcast %651 : vector<2xi1> to i2
      %653 = llvm.mlir.constant(false) : i1
      %654 = llvm.call_intrinsic "llvm.cttz"(%652, %653) : (i2, i1) -> i2
      %655 = llvm.zext %654 : i2 to i64
      %656 = tr_llvm.extractelement %645[%655] : vector<2xf64>
      %657 = llvm.mlir.constant(0 : i32) : i32
      %658 = llvm.mlir.constant(1 : i32) : i32
      %659 = tr_nvvm.atomic "cas.b" "relaxed" "gpu" %585(%657, %658) : (!llvm.ptr<1>, i32, i32) -> i32
      %660 = llvm.mlir.constant(0 : i32) : i32
      %661 = llvm.icmp "eq" %659, %660 : i32
      llvm.cond_br %661, ^bb8, ^bb9
    ^bb8:
      %662 = llvm.getelementptr %585[8] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i8
      llvm.store %656, %662 {alignment = 8 : i64} : f64, !llvm.ptr<1>
      llvm.br ^bb9
    ^bb9:
      llvm.br ^bb21
    ^bb10:
      %663 = llvm.fmul %645, %615 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
      %664 = llvm.fadd %629, %663 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
      %665 = llvm.add %628, %611 : i64
      %666 = llvm.icmp "ne" %665, %627 : i64
      llvm.cond_br %666, ^bb3(%665, %664 : i64, vector<2xf64>), ^bb11 {tr_llvm.latch}
    ^bb11:
      llvm.br ^bb12(%664 : vector<2xf64>)
    ^bb12(%667: vector<2xf64>):
      %668 = llvm.mlir.constant(0) : i64
      %669 = tr_llvm.extractelement %667[%668] : vector<2xf64>
      %670 = llvm.mlir.constant(1) : i64
      %671 = tr_llvm.extractelement %667[%670] : vector<2xf64>
      %672 = llvm.fadd %669, %671 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %673 = llvm.fadd %601, %672 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %674 = llvm.trunc %605 : i64 to i32
      %675 = llvm.add %674, %607 : i32
      %676 = llvm.zext %675 : i32 to i64
      %677 = llvm.mlir.constant(8) : i64
      %678 = llvm.icmp "slt" %676, %590 : i64
      llvm.cond_br %678, ^bb13, ^bb20(%673 : f64)
    ^bb13:
      %679 = llvm.sub %590, %676 : i64
      %680 = llvm.mlir.constant(1) : i64
      %681 = llvm.sub %679, %680 : i64
      %682 = llvm.mlir.constant(8) : i64
      %683 = llvm.udiv %681, %682 : i64
      %684 = llvm.mlir.constant(1) : i64
      %685 = llvm.add %683, %684 : i64
      %686 = llvm.mlir.constant(8) : i64
      %687 = llvm.mul %685, %686 : i64
      %688 = llvm.add %676, %687 : i64
      llvm.br ^bb14(%676, %673 : i64, f64)
    ^bb14(%689: i64, %690: f64):
      %691 = llvm.mlir.constant(8) : i64
      %692 = llvm.mul %689, %691 : i64
      %693 = llvm.getelementptr %581[%692] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %694 = llvm.load %693 {alignment = 8 : i64} : !llvm.ptr<1> -> f64
      %695 = llvm.fcmp "ogt" %694, %592 : f64
      %696 = llvm.xor %695, %591 : i1
      llvm.cond_br %696, ^bb18, ^bb15 {tr_llvm.likely}
    ^bb15:
      %697 = llvm.mlir.constant(0 : i32) : i32
      %698 = llvm.mlir.constant(1 : i32) : i32
      %699 = tr_nvvm.atomic "cas.b" "relaxed" "gpu" %585(%697, %698) : (!llvm.ptr<1>, i32, i32) -> i32
      %700 = llvm.mlir.constant(0 : i32) : i32
      %701 = llvm.icmp "eq" %699, %700 : i32
      llvm.cond_br %701, ^bb16, ^bb17
    ^bb16:
      %702 = llvm.getelementptr %585[8] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i8
      llvm.store %694, %702 {alignment = 8 : i64} : f64, !llvm.ptr<1>
      llvm.br ^bb17
    ^bb17:
      llvm.br ^bb21
    ^bb18:
      %703 = llvm.fmul %694, %scale_1 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %total_1 = llvm.fadd %690, %703 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %704 = llvm.add %689, %677 : i64
      %705 = llvm.icmp "ne" %704, %688 : i64
      llvm.cond_br %705, ^bb14(%704, %total_1 : i64, f64), ^bb19 {tr_llvm.latch}
    ^bb19:
      llvm.br ^bb20(%total_1 : f64)
    ^bb20(%706: f64):
      %707 = llvm.mlir.constant(8) : i64
      %708 = llvm.mul %595, %707 : i64
      %709 = llvm.getelementptr %596[%708] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      llvm.store %706, %709 {alignment = 8 : i64} : f64, !llvm.ptr<3>
      %710 = llvm.mlir.constant(false) : i1
      llvm.br ^bb22(%710, %677 : i1, i64)
    ^bb21:
      %711 = llvm.mlir.constant(true) : i1
      %712 = llvm.mlir.undef : i64
      llvm.br ^bb22(%711, %712 : i1, i64)
    ^bb22(%713: i1, %714: i64):
      %715 = tr_nvvm.any %713
      %716 = llvm.mlir.constant(true) : i1
      %717 = llvm.xor %715, %716 : i1
      llvm.cond_br %717, ^bb24, ^bb23 {tr_llvm.likely}
    ^bb23:
      llvm.return
    ^bb24:
      %718 = llvm.load %596 {alignment = 8 : i64} : !llvm.ptr<3> -> f64
      %719 = llvm.icmp "slt" %603, %714 : i64
      llvm.cond_br %719, ^bb25, ^bb28(%718 : f64)
    ^bb25:
      llvm.br ^bb26(%603, %718 : i64, f64)
    ^bb26(%720: i64, %721: f64):
      %722 = llvm.mlir.constant(8) : i64
      %723 = llvm.mul %720, %722 : i64
      %724 = llvm.getelementptr %596[%723] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %725 = llvm.load %724 {alignment = 8 : i64} : !llvm.ptr<3> -> f64
      %726 = llvm.fadd %721, %725 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %727 = llvm.add %720, %603 : i64
      %728 = llvm.icmp "ne" %727, %714 : i64
      llvm.cond_br %728, ^bb26(%727, %726 : i64, f64), ^bb27 {tr_llvm.latch}
    ^bb27:
      llvm.br ^bb28(%726 : f64)
    ^bb28(%729: f64):
      %total_2 = llvm.fadd %593, %729 {fastmathFlags = #llvm.fastmath<contract>} : f64
      %730 = llvm.icmp "eq" %595, %589 : i64
      llvm.cond_br %730, ^bb29, ^bb30
    ^bb29:
      llvm.store %total_2, %583 {alignment = 8 : i64} : f64, !llvm.ptr<1>
      llvm.br ^bb30
    ^bb30:
      llvm.return
    }
  }) {tr_nvvm.arch = "sm_90"} : () -> ()
}
