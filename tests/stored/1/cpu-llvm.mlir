builtin.module attributes {tr_llvm.errors = [["ValueError", "matmul: shapes ({0},{1}) and ({2},) are not aligned\0A  answer.py:5\0A    y = np.maximum(a @ x, 1.0)", "qqq", "answer.py", 5 : i64], ["ValueError", "negative dimensions are not allowed", "", "answer.py", 5 : i64], ["ValueError", "array is too big", "", "answer.py", 5 : i64], ["MemoryError", "cannot allocate {0} bytes", "q", "answer.py", 5 : i64], ["ValueError.1", "{0} is too large", "d", "answer.py", 9 : i64]]} {
  llvm.func @answer(%0: !llvm.ptr {llvm.noalias}, %1: i64, %2: i64, %3: i64, %4: i64, %5: !llvm.ptr {llvm.noalias}, %6: i64, %7: i64, %scale: f64, %8: !llvm.ptr, %9: !llvm.ptr) -> i32 attributes {tr_loop.signature = "(a: float64[:, :], x: float64[:], scale: float) -> (float64[:], float64)", tr_loop.scheduled = "vectorize(fold1, 2); unroll_and_jam(axis0, 8); vectorize(i, 2); unroll_and_jam(i, 8)", tr_loop.facts = "bounds=17:32,17:32 strides=?,8 noalias; bounds=17:32 strides=8 noalias; -", tr_loop.defaults = "[0.5]"} {
    %10 = llvm.icmp "eq" %2, %6 : i64
    llvm.cond_br %10, ^bb2, ^bb1 {tr_llvm.likely}
  ^bb1:
    llvm.store %1, %9 {alignment = 1 : i64} : i64, !llvm.ptr
    %11 = llvm.getelementptr %9[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %2, %11 {alignment = 1 : i64} : i64, !llvm.ptr
    %12 = llvm.getelementptr %9[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %6, %12 {alignment = 1 : i64} : i64, !llvm.ptr
    %13 = llvm.mlir.constant(1 : i32) : i32
    llvm.return %13 : i32
  ^bb2:
    %14 = llvm.mlir.constant(0.000000e+00 : f64) : f64
    %15 = llvm.mlir.constant(0) : i64
    %16 = llvm.mlir.constant(1) : i64
    %17 = llvm.mlir.constant(1.000000e+00 : f64) : f64
    %18 = llvm.mlir.constant(1.000000e+06 : f64) : f64
    %19 = llvm.mlir.constant(true) : i1
    %20 = llvm.mlir.constant(0) : i64
    %21 = llvm.icmp "sge" %1, %20 : i64
    llvm.cond_br %21, ^bb4, ^bb3 {tr_llvm.likely}
  ^bb3:
    %22 = llvm.mlir.constant(2 : i32) : i32
    llvm.return %22 : i32
  ^bb4:
    %23 = llvm.mlir.constant(8.000000e+00 : f64) : f64
    %24 = llvm.sitofp %1 : i64 to f64
    %25 = llvm.fmul %23, %24 : f64
    %26 = llvm.mlir.constant(281474976710656) : i64
    %27 = llvm.icmp "slt" %1, %26 : i64
    %28 = llvm.mlir.constant(0x42F0000000000000 : f64) : f64
    %29 = llvm.fcmp "ult" %25, %28 : f64
    %30 = llvm.and %27, %29 : i1
    llvm.cond_br %30, ^bb6, ^bb5 {tr_llvm.likely}
  ^bb5:
    %31 = llvm.mlir.constant(3 : i32) : i32
    llvm.return %31 : i32
  ^bb6:
    %32 = llvm.mlir.constant(8) : i64
    %33 = llvm.mul %32, %1 : i64
    %34 = llvm.mlir.constant(false) : i1
    %35 = tr_llvm.external_call "treadle.allocate_result"(%9, %33, %34) : (!llvm.ptr, i64, i1) -> !llvm.ptr
    %36 = llvm.ptrtoint %35 : !llvm.ptr to i64
    %37 = llvm.mlir.constant(0) : i64
    %38 = llvm.icmp "ne" %36, %37 : i64
    llvm.cond_br %38, ^bb8, ^bb7 {tr_llvm.likely}
  ^bb7:
    llvm.store %33, %9 {alignment = 1 : i64} : i64, !llvm.ptr
    %39 = llvm.mlir.constant(4 : i32) : i32
    llvm.return %39 : i32
  ^bb8:
    %40 = llvm.mlir.constant(8) : i64
    %41 = llvm.mlir.constant(8) : i64
    %42 = llvm.mlir.constant(7) : i64
    %43 = llvm.and %1, %42 : i64
    %44 = llvm.sub %1, %43 : i64
    %45 = llvm.mlir.constant(2) : i64
    %46 = llvm.mlir.constant(3) : i64
    %47 = llvm.mlir.constant(4) : i64
    %48 = llvm.mlir.constant(-0.000000e+00 : f64) : f64
    %49 = tr_llvm.splat %48 : vector<2xf64>
    %50 = llvm.and %2, %16 : i64
    %51 = llvm.sub %2, %50 : i64
    %52 = llvm.mlir.constant(dense<[0, 1]> : vector<2xi64>) : vector<2xi64>
    %53 = llvm.mlir.constant(2) : i64
    %54 = llvm.mul %3, %53 : i64
    %55 = llvm.mlir.constant(3) : i64
    %56 = llvm.mul %3, %55 : i64
    %57 = llvm.mlir.constant(4) : i64
    %58 = llvm.mul %3, %57 : i64
    %59 = llvm.mlir.constant(5) : i64
    %60 = llvm.mul %3, %59 : i64
    %61 = llvm.mlir.constant(6) : i64
    %62 = llvm.mul %3, %61 : i64
    %63 = llvm.mlir.constant(7) : i64
    %64 = llvm.mul %3, %63 : i64
    %65 = llvm.icmp "slt" %15, %44 : i64
    llvm.cond_br %65, ^bb9, ^bb20
  ^bb9:
    %66 = llvm.sub %44, %15 : i64
    %67 = llvm.mlir.constant(1) : i64
    %68 = llvm.sub %66, %67 : i64
    %69 = llvm.mlir.constant(8) : i64
    %70 = llvm.udiv %68, %69 : i64
    %71 = llvm.mlir.constant(1) : i64
    %72 = llvm.add %70, %71 : i64
    %73 = llvm.mlir.constant(8) : i64
    %74 = llvm.mul %72, %73 : i64
    %75 = llvm.add %15, %74 : i64
    llvm.br ^bb10(%15 : i64)
  ^bb10(%axis0: i64):
    %76 = llvm.mul %axis0, %3 : i64
    %77 = llvm.getelementptr %0[%76] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %78 = llvm.getelementptr %77[%3] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %79 = llvm.getelementptr %77[%54] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %80 = llvm.getelementptr %77[%56] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %81 = llvm.getelementptr %77[%58] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %82 = llvm.getelementptr %77[%60] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %83 = llvm.getelementptr %77[%62] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %84 = llvm.getelementptr %77[%64] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %85 = llvm.icmp "slt" %15, %51 : i64
    llvm.cond_br %85, ^bb11, ^bb14(%49, %49, %49, %49, %49, %49, %49, %49 : vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>)
  ^bb11:
    %86 = llvm.sub %51, %15 : i64
    %87 = llvm.mlir.constant(1) : i64
    %88 = llvm.sub %86, %87 : i64
    %89 = llvm.mlir.constant(2) : i64
    %90 = llvm.udiv %88, %89 : i64
    %91 = llvm.mlir.constant(1) : i64
    %92 = llvm.add %90, %91 : i64
    %93 = llvm.mlir.constant(2) : i64
    %94 = llvm.mul %92, %93 : i64
    %95 = llvm.add %15, %94 : i64
    llvm.br ^bb12(%15, %49, %49, %49, %49, %49, %49, %49, %49 : i64, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>)
  ^bb12(%96: i64, %97: vector<2xf64>, %98: vector<2xf64>, %99: vector<2xf64>, %100: vector<2xf64>, %101: vector<2xf64>, %102: vector<2xf64>, %103: vector<2xf64>, %104: vector<2xf64>):
    %105 = llvm.mlir.constant(8) : i64
    %106 = llvm.mul %96, %105 : i64
    %107 = llvm.getelementptr %77[%106] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %108 = llvm.load %107 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %109 = llvm.getelementptr %5[%106] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %110 = llvm.load %109 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %111 = llvm.fmul %108, %110 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %112 = llvm.fadd %97, %111 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %113 = llvm.getelementptr %78[%106] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %114 = llvm.load %113 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %115 = llvm.fmul %114, %110 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %116 = llvm.fadd %98, %115 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %117 = llvm.getelementptr %79[%106] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %118 = llvm.load %117 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %119 = llvm.fmul %118, %110 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %120 = llvm.fadd %99, %119 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %121 = llvm.getelementptr %80[%106] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %122 = llvm.load %121 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %123 = llvm.fmul %122, %110 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %124 = llvm.fadd %100, %123 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %125 = llvm.getelementptr %81[%106] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %126 = llvm.load %125 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %127 = llvm.fmul %126, %110 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %128 = llvm.fadd %101, %127 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %129 = llvm.getelementptr %82[%106] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %130 = llvm.load %129 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %131 = llvm.fmul %130, %110 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %132 = llvm.fadd %102, %131 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %133 = llvm.getelementptr %83[%106] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %134 = llvm.load %133 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %135 = llvm.fmul %134, %110 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %136 = llvm.fadd %103, %135 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %137 = llvm.getelementptr %84[%106] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %138 = llvm.load %137 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %139 = llvm.fmul %138, %110 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %140 = llvm.fadd %104, %139 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %141 = llvm.add %96, %45 : i64
    %142 = llvm.icmp "ne" %141, %95 : i64
    llvm.cond_br %142, ^bb12(%141, %112, %116, %120, %124, %128, %132, %136, %140 : i64, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>), ^bb13 {tr_llvm.latch}
  ^bb13:
    llvm.br ^bb14(%112, %116, %120, %124, %128, %132, %136, %140 : vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>)
  ^bb14(%143: vector<2xf64>, %144: vector<2xf64>, %145: vector<2xf64>, %146: vector<2xf64>, %147: vector<2xf64>, %148: vector<2xf64>, %149: vector<2xf64>, %150: vector<2xf64>):
    %151 = llvm.mlir.constant(0) : i64
    %152 = tr_llvm.extractelement %143[%151] : vector<2xf64>
    %153 = llvm.mlir.constant(1) : i64
    %154 = tr_llvm.extractelement %143[%153] : vector<2xf64>
    %155 = llvm.fadd %152, %154 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %156 = llvm.fadd %14, %155 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %157 = llvm.mlir.constant(0) : i64
    %158 = tr_llvm.extractelement %144[%157] : vector<2xf64>
    %159 = llvm.mlir.constant(1) : i64
    %160 = tr_llvm.extractelement %144[%159] : vector<2xf64>
    %161 = llvm.fadd %158, %160 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %162 = llvm.fadd %14, %161 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %163 = llvm.mlir.constant(0) : i64
    %164 = tr_llvm.extractelement %145[%163] : vector<2xf64>
    %165 = llvm.mlir.constant(1) : i64
    %166 = tr_llvm.extractelement %145[%165] : vector<2xf64>
    %167 = llvm.fadd %164, %166 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %168 = llvm.fadd %14, %167 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %169 = llvm.mlir.constant(0) : i64
    %170 = tr_llvm.extractelement %146[%169] : vector<2xf64>
    %171 = llvm.mlir.constant(1) : i64
    %172 = tr_llvm.extractelement %146[%171] : vector<2xf64>
    %173 = llvm.fadd %170, %172 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %174 = llvm.fadd %14, %173 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %175 = llvm.mlir.constant(0) : i64
    %176 = tr_llvm.extractelement %147[%175] : vector<2xf64>
    %177 = llvm.mlir.constant(1) : i64
    %178 = tr_llvm.extractelement %147[%177] : vector<2xf64>
    %179 = llvm.fadd %176, %178 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %180 = llvm.fadd %14, %179 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %181 = llvm.mlir.constant(0) : i64
    %182 = tr_llvm.extractelement %148[%181] : vector<2xf64>
    %183 = llvm.mlir.constant(1) : i64
    %184 = tr_llvm.extractelement %148[%183] : vector<2xf64>
    %185 = llvm.fadd %182, %184 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %186 = llvm.fadd %14, %185 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %187 = llvm.mlir.constant(0) : i64
    %188 = tr_llvm.extractelement %149[%187] : vector<2xf64>
    %189 = llvm.mlir.constant(1) : i64
    %190 = tr_llvm.extractelement %149[%189] : vector<2xf64>
    %191 = llvm.fadd %188, %190 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %192 = llvm.fadd %14, %191 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %193 = llvm.mlir.constant(0) : i64
    %194 = tr_llvm.extractelement %150[%193] : vector<2xf64>
    %195 = llvm.mlir.constant(1) : i64
    %196 = tr_llvm.extractelement %150[%195] : vector<2xf64>
    %197 = llvm.fadd %194, %196 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %198 = llvm.fadd %14, %197 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %199 = llvm.icmp "slt" %51, %2 : i64
    llvm.cond_br %199, ^bb15, ^bb18(%156, %162, %168, %174, %180, %186, %192, %198 : f64, f64, f64, f64, f64, f64, f64, f64)
  ^bb15:
    llvm.br ^bb16(%51, %156, %162, %168, %174, %180, %186, %192, %198 : i64, f64, f64, f64, f64, f64, f64, f64, f64)
  ^bb16(%200: i64, %201: f64, %202: f64, %203: f64, %204: f64, %205: f64, %206: f64, %207: f64, %208: f64):
    %209 = llvm.mlir.constant(8) : i64
    %210 = llvm.mul %200, %209 : i64
    %211 = llvm.getelementptr %77[%210] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %212 = llvm.load %211 {alignment = 1 : i64} : !llvm.ptr -> f64
    %213 = llvm.getelementptr %5[%210] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %214 = llvm.load %213 {alignment = 1 : i64} : !llvm.ptr -> f64
    %215 = llvm.fmul %212, %214 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %216 = llvm.fadd %201, %215 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %217 = llvm.getelementptr %78[%210] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %218 = llvm.load %217 {alignment = 1 : i64} : !llvm.ptr -> f64
    %219 = llvm.fmul %218, %214 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %220 = llvm.fadd %202, %219 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %221 = llvm.getelementptr %79[%210] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %222 = llvm.load %221 {alignment = 1 : i64} : !llvm.ptr -> f64
    %223 = llvm.fmul %222, %214 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %224 = llvm.fadd %203, %223 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %225 = llvm.getelementptr %80[%210] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %226 = llvm.load %225 {alignment = 1 : i64} : !llvm.ptr -> f64
    %227 = llvm.fmul %226, %214 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %228 = llvm.fadd %204, %227 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %229 = llvm.getelementptr %81[%210] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %230 = llvm.load %229 {alignment = 1 : i64} : !llvm.ptr -> f64
    %231 = llvm.fmul %230, %214 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %232 = llvm.fadd %205, %231 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %233 = llvm.getelementptr %82[%210] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %234 = llvm.load %233 {alignment = 1 : i64} : !llvm.ptr -> f64
    %235 = llvm.fmul %234, %214 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %236 = llvm.fadd %206, %235 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %237 = llvm.getelementptr %83[%210] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %238 = llvm.load %237 {alignment = 1 : i64} : !llvm.ptr -> f64
    %239 = llvm.fmul %238, %214 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %240 = llvm.fadd %207, %239 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %241 = llvm.getelementptr %84[%210] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %242 = llvm.load %241 {alignment = 1 : i64} : !llvm.ptr -> f64
    %243 = llvm.fmul %242, %214 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %244 = llvm.fadd %208, %243 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %245 = llvm.add %200, %16 : i64
    %246 = llvm.icmp "ne" %245, %2 : i64
    llvm.cond_br %246, ^bb16(%245, %216, %220, %224, %228, %232, %236, %240, %244 : i64, f64, f64, f64, f64, f64, f64, f64, f64), ^bb17 {tr_llvm.latch}
  ^bb17:
    llvm.br ^bb18(%216, %220, %224, %228, %232, %236, %240, %244 : f64, f64, f64, f64, f64, f64, f64, f64)
  ^bb18(%247: f64, %248: f64, %249: f64, %250: f64, %251: f64, %252: f64, %253: f64, %254: f64):
    %255 = llvm.fcmp "ogt" %247, %17 : f64
    %256 = llvm.fcmp "uno" %247, %247 : f64
    %257 = llvm.or %255, %256 : i1
    %258 = llvm.select %257, %247, %17 : i1, f64
    %259 = llvm.mlir.constant(8) : i64
    %260 = llvm.mul %axis0, %259 : i64
    %261 = llvm.getelementptr %35[%260] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.store %258, %261 {alignment = 1 : i64} : f64, !llvm.ptr
    %262 = llvm.fcmp "ogt" %248, %17 : f64
    %263 = llvm.fcmp "uno" %248, %248 : f64
    %264 = llvm.or %262, %263 : i1
    %265 = llvm.select %264, %248, %17 : i1, f64
    %266 = llvm.getelementptr %261[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %265, %266 {alignment = 1 : i64} : f64, !llvm.ptr
    %267 = llvm.fcmp "ogt" %249, %17 : f64
    %268 = llvm.fcmp "uno" %249, %249 : f64
    %269 = llvm.or %267, %268 : i1
    %270 = llvm.select %269, %249, %17 : i1, f64
    %271 = llvm.getelementptr %261[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %270, %271 {alignment = 1 : i64} : f64, !llvm.ptr
    %272 = llvm.fcmp "ogt" %250, %17 : f64
    %273 = llvm.fcmp "uno" %250, %250 : f64
    %274 = llvm.or %272, %273 : i1
    %275 = llvm.select %274, %250, %17 : i1, f64
    %276 = llvm.getelementptr %261[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %275, %276 {alignment = 1 : i64} : f64, !llvm.ptr
    %277 = llvm.fcmp "ogt" %251, %17 : f64
    %278 = llvm.fcmp "uno" %251, %251 : f64
    %279 = llvm.or %277, %278 : i1
    %280 = llvm.select %279, %251, %17 : i1, f64
    %281 = llvm.getelementptr %261[32] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %280, %281 {alignment = 1 : i64} : f64, !llvm.ptr
    %282 = llvm.fcmp "ogt" %252, %17 : f64
    %283 = llvm.fcmp "uno" %252, %252 : f64
    %284 = llvm.or %282, %283 : i1
    %285 = llvm.select %284, %252, %17 : i1, f64
    %286 = llvm.getelementptr %261[40] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %285, %286 {alignment = 1 : i64} : f64, !llvm.ptr
    %287 = llvm.fcmp "ogt" %253, %17 : f64
    %288 = llvm.fcmp "uno" %253, %253 : f64
    %289 = llvm.or %287, %288 : i1
    %290 = llvm.select %289, %253, %17 : i1, f64
    %291 = llvm.getelementptr %261[48] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %290, %291 {alignment = 1 : i64} : f64, !llvm.ptr
    %292 = llvm.fcmp "ogt" %254, %17 : f64
    %293 = llvm.fcmp "uno" %254, %254 : f64
    %294 = llvm.or %292, %293 : i1
    %295 = llvm.select %294, %254, %17 : i1, f64
    %296 = llvm.getelementptr %261[56] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %295, %296 {alignment = 1 : i64} : f64, !llvm.ptr
    %297 = llvm.add %axis0, %41 : i64
    %298 = llvm.icmp "ne" %297, %75 : i64
    llvm.cond_br %298, ^bb10(%297 : i64), ^bb19 {tr_llvm.latch}
  ^bb19:
    llvm.br ^bb20
  ^bb20:
    %299 = llvm.and %43, %46 : i64
    %300 = llvm.sub %43, %299 : i64
    %301 = llvm.add %44, %300 : i64
    %302 = llvm.icmp "slt" %44, %301 : i64
    llvm.cond_br %302, ^bb21, ^bb32
  ^bb21:
    %303 = llvm.sub %301, %44 : i64
    %304 = llvm.mlir.constant(1) : i64
    %305 = llvm.sub %303, %304 : i64
    %306 = llvm.mlir.constant(4) : i64
    %307 = llvm.udiv %305, %306 : i64
    %308 = llvm.mlir.constant(1) : i64
    %309 = llvm.add %307, %308 : i64
    %310 = llvm.mlir.constant(4) : i64
    %311 = llvm.mul %309, %310 : i64
    %312 = llvm.add %44, %311 : i64
    llvm.br ^bb22(%44 : i64)
  ^bb22(%axis0_1: i64):
    %313 = llvm.mul %axis0_1, %3 : i64
    %314 = llvm.getelementptr %0[%313] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %315 = llvm.getelementptr %314[%3] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %316 = llvm.getelementptr %314[%54] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %317 = llvm.getelementptr %314[%56] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %318 = llvm.icmp "slt" %15, %51 : i64
    llvm.cond_br %318, ^bb23, ^bb26(%49, %49, %49, %49 : vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>)
  ^bb23:
    %319 = llvm.sub %51, %15 : i64
    %320 = llvm.mlir.constant(1) : i64
    %321 = llvm.sub %319, %320 : i64
    %322 = llvm.mlir.constant(2) : i64
    %323 = llvm.udiv %321, %322 : i64
    %324 = llvm.mlir.constant(1) : i64
    %325 = llvm.add %323, %324 : i64
    %326 = llvm.mlir.constant(2) : i64
    %327 = llvm.mul %325, %326 : i64
    %328 = llvm.add %15, %327 : i64
    llvm.br ^bb24(%15, %49, %49, %49, %49 : i64, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>)
  ^bb24(%329: i64, %330: vector<2xf64>, %331: vector<2xf64>, %332: vector<2xf64>, %333: vector<2xf64>):
    %334 = llvm.mlir.constant(8) : i64
    %335 = llvm.mul %329, %334 : i64
    %336 = llvm.getelementptr %314[%335] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %337 = llvm.load %336 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %338 = llvm.getelementptr %5[%335] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %339 = llvm.load %338 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %340 = llvm.fmul %337, %339 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %341 = llvm.fadd %330, %340 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %342 = llvm.getelementptr %315[%335] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %343 = llvm.load %342 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %344 = llvm.fmul %343, %339 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %345 = llvm.fadd %331, %344 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %346 = llvm.getelementptr %316[%335] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %347 = llvm.load %346 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %348 = llvm.fmul %347, %339 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %349 = llvm.fadd %332, %348 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %350 = llvm.getelementptr %317[%335] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %351 = llvm.load %350 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %352 = llvm.fmul %351, %339 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %353 = llvm.fadd %333, %352 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %354 = llvm.add %329, %45 : i64
    %355 = llvm.icmp "ne" %354, %328 : i64
    llvm.cond_br %355, ^bb24(%354, %341, %345, %349, %353 : i64, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>), ^bb25 {tr_llvm.latch}
  ^bb25:
    llvm.br ^bb26(%341, %345, %349, %353 : vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>)
  ^bb26(%356: vector<2xf64>, %357: vector<2xf64>, %358: vector<2xf64>, %359: vector<2xf64>):
    %360 = llvm.mlir.constant(0) : i64
    %361 = tr_llvm.extractelement %356[%360] : vector<2xf64>
    %362 = llvm.mlir.constant(1) : i64
    %363 = tr_llvm.extractelement %356[%362] : vector<2xf64>
    %364 = llvm.fadd %361, %363 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %365 = llvm.fadd %14, %364 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %366 = llvm.mlir.constant(0) : i64
    %367 = tr_llvm.extractelement %357[%366] : vector<2xf64>
    %368 = llvm.mlir.constant(1) : i64
    %369 = tr_llvm.extractelement %357[%368] : vector<2xf64>
    %370 = llvm.fadd %367, %369 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %371 = llvm.fadd %14, %370 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %372 = llvm.mlir.constant(0) : i64
    %373 = tr_llvm.extractelement %358[%372] : vector<2xf64>
    %374 = llvm.mlir.constant(1) : i64
    %375 = tr_llvm.extractelement %358[%374] : vector<2xf64>
    %376 = llvm.fadd %373, %375 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %377 = llvm.fadd %14, %376 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %378 = llvm.mlir.constant(0) : i64
    %379 = tr_llvm.extractelement %359[%378] : vector<2xf64>
    %380 = llvm.mlir.constant(1) : i64
    %381 = tr_llvm.extractelement %359[%380] : vector<2xf64>
    %382 = llvm.fadd %379, %381 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %383 = llvm.fadd %14, %382 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %384 = llvm.icmp "slt" %51, %2 : i64
    llvm.cond_br %384, ^bb27, ^bb30(%365, %371, %377, %383 : f64, f64, f64, f64)
  ^bb27:
    llvm.br ^bb28(%51, %365, %371, %377, %383 : i64, f64, f64, f64, f64)
  ^bb28(%385: i64, %386: f64, %387: f64, %388: f64, %389: f64):
    %390 = llvm.mlir.constant(8) : i64
    %391 = llvm.mul %385, %390 : i64
    %392 = llvm.getelementptr %314[%391] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %393 = llvm.load %392 {alignment = 1 : i64} : !llvm.ptr -> f64
    %394 = llvm.getelementptr %5[%391] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %395 = llvm.load %394 {alignment = 1 : i64} : !llvm.ptr -> f64
    %396 = llvm.fmul %393, %395 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %397 = llvm.fadd %386, %396 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %398 = llvm.getelementptr %315[%391] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %399 = llvm.load %398 {alignment = 1 : i64} : !llvm.ptr -> f64
    %400 = llvm.fmul %399, %395 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %401 = llvm.fadd %387, %400 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %402 = llvm.getelementptr %316[%391] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %403 = llvm.load %402 {alignment = 1 : i64} : !llvm.ptr -> f64
    %404 = llvm.fmul %403, %395 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %405 = llvm.fadd %388, %404 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %406 = llvm.getelementptr %317[%391] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %407 = llvm.load %406 {alignment = 1 : i64} : !llvm.ptr -> f64
    %408 = llvm.fmul %407, %395 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %409 = llvm.fadd %389, %408 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %410 = llvm.add %385, %16 : i64
    %411 = llvm.icmp "ne" %410, %2 : i64
    llvm.cond_br %411, ^bb28(%410, %397, %401, %405, %409 : i64, f64, f64, f64, f64), ^bb29 {tr_llvm.latch}
  ^bb29:
    llvm.br ^bb30(%397, %401, %405, %409 : f64, f64, f64, f64)
  ^bb30(%412: f64, %413: f64, %414: f64, %415: f64):
    %416 = llvm.fcmp "ogt" %412, %17 : f64
    %417 = llvm.fcmp "uno" %412, %412 : f64
    %418 = llvm.or %416, %417 : i1
    %419 = llvm.select %418, %412, %17 : i1, f64
    %420 = llvm.mlir.constant(8) : i64
    %421 = llvm.mul %axis0_1, %420 : i64
    %422 = llvm.getelementptr %35[%421] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.store %419, %422 {alignment = 1 : i64} : f64, !llvm.ptr
    %423 = llvm.fcmp "ogt" %413, %17 : f64
    %424 = llvm.fcmp "uno" %413, %413 : f64
    %425 = llvm.or %423, %424 : i1
    %426 = llvm.select %425, %413, %17 : i1, f64
    %427 = llvm.getelementptr %422[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %426, %427 {alignment = 1 : i64} : f64, !llvm.ptr
    %428 = llvm.fcmp "ogt" %414, %17 : f64
    %429 = llvm.fcmp "uno" %414, %414 : f64
    %430 = llvm.or %428, %429 : i1
    %431 = llvm.select %430, %414, %17 : i1, f64
    %432 = llvm.getelementptr %422[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %431, %432 {alignment = 1 : i64} : f64, !llvm.ptr
    %433 = llvm.fcmp "ogt" %415, %17 : f64
    %434 = llvm.fcmp "uno" %415, %415 : f64
    %435 = llvm.or %433, %434 : i1
    %436 = llvm.select %435, %415, %17 : i1, f64
    %437 = llvm.getelementptr %422[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %436, %437 {alignment = 1 : i64} : f64, !llvm.ptr
    %438 = llvm.add %axis0_1, %47 : i64
    %439 = llvm.icmp "ne" %438, %312 : i64
    llvm.cond_br %439, ^bb22(%438 : i64), ^bb31 {tr_llvm.latch}
  ^bb31:
    llvm.br ^bb32
  ^bb32:
    %440 = llvm.and %299, %16 : i64
    %441 = llvm.sub %299, %440 : i64
    %442 = llvm.add %301, %441 : i64
    %443 = llvm.icmp "slt" %301, %442 : i64
    llvm.cond_br %443, ^bb33, ^bb44
  ^bb33:
    %444 = llvm.sub %442, %301 : i64
    %445 = llvm.mlir.constant(1) : i64
    %446 = llvm.sub %444, %445 : i64
    %447 = llvm.mlir.constant(2) : i64
    %448 = llvm.udiv %446, %447 : i64
    %449 = llvm.mlir.constant(1) : i64
    %450 = llvm.add %448, %449 : i64
    %451 = llvm.mlir.constant(2) : i64
    %452 = llvm.mul %450, %451 : i64
    %453 = llvm.add %301, %452 : i64
    llvm.br ^bb34(%301 : i64)
  ^bb34(%axis0_2: i64):
    %454 = llvm.mul %axis0_2, %3 : i64
    %455 = llvm.getelementptr %0[%454] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %456 = llvm.getelementptr %455[%3] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %457 = llvm.icmp "slt" %15, %51 : i64
    llvm.cond_br %457, ^bb35, ^bb38(%49, %49 : vector<2xf64>, vector<2xf64>)
  ^bb35:
    %458 = llvm.sub %51, %15 : i64
    %459 = llvm.mlir.constant(1) : i64
    %460 = llvm.sub %458, %459 : i64
    %461 = llvm.mlir.constant(2) : i64
    %462 = llvm.udiv %460, %461 : i64
    %463 = llvm.mlir.constant(1) : i64
    %464 = llvm.add %462, %463 : i64
    %465 = llvm.mlir.constant(2) : i64
    %466 = llvm.mul %464, %465 : i64
    %467 = llvm.add %15, %466 : i64
    llvm.br ^bb36(%15, %49, %49 : i64, vector<2xf64>, vector<2xf64>)
  ^bb36(%468: i64, %469: vector<2xf64>, %470: vector<2xf64>):
    %471 = llvm.mlir.constant(8) : i64
    %472 = llvm.mul %468, %471 : i64
    %473 = llvm.getelementptr %455[%472] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %474 = llvm.load %473 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %475 = llvm.getelementptr %5[%472] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %476 = llvm.load %475 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %477 = llvm.fmul %474, %476 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %478 = llvm.fadd %469, %477 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %479 = llvm.getelementptr %456[%472] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %480 = llvm.load %479 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %481 = llvm.fmul %480, %476 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %482 = llvm.fadd %470, %481 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %483 = llvm.add %468, %45 : i64
    %484 = llvm.icmp "ne" %483, %467 : i64
    llvm.cond_br %484, ^bb36(%483, %478, %482 : i64, vector<2xf64>, vector<2xf64>), ^bb37 {tr_llvm.latch}
  ^bb37:
    llvm.br ^bb38(%478, %482 : vector<2xf64>, vector<2xf64>)
  ^bb38(%485: vector<2xf64>, %486: vector<2xf64>):
    %487 = llvm.mlir.constant(0) : i64
    %488 = tr_llvm.extractelement %485[%487] : vector<2xf64>
    %489 = llvm.mlir.constant(1) : i64
    %490 = tr_llvm.extractelement %485[%489] : vector<2xf64>
    %491 = llvm.fadd %488, %490 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %492 = llvm.fadd %14, %491 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %493 = llvm.mlir.constant(0) : i64
    %494 = tr_llvm.extractelement %486[%493] : vector<2xf64>
    %495 = llvm.mlir.constant(1) : i64
    %496 = tr_llvm.extractelement %486[%495] : vector<2xf64>
    %497 = llvm.fadd %494, %496 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %498 = llvm.fadd %14, %497 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %499 = llvm.icmp "slt" %51, %2 : i64
    llvm.cond_br %499, ^bb39, ^bb42(%492, %498 : f64, f64)
  ^bb39:
    llvm.br ^bb40(%51, %492, %498 : i64, f64, f64)
  ^bb40(%500: i64, %501: f64, %502: f64):
    %503 = llvm.mlir.constant(8) : i64
    %504 = llvm.mul %500, %503 : i64
    %505 = llvm.getelementptr %455[%504] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %506 = llvm.load %505 {alignment = 1 : i64} : !llvm.ptr -> f64
    %507 = llvm.getelementptr %5[%504] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %508 = llvm.load %507 {alignment = 1 : i64} : !llvm.ptr -> f64
    %509 = llvm.fmul %506, %508 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %510 = llvm.fadd %501, %509 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %511 = llvm.getelementptr %456[%504] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %512 = llvm.load %511 {alignment = 1 : i64} : !llvm.ptr -> f64
    %513 = llvm.fmul %512, %508 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %514 = llvm.fadd %502, %513 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %515 = llvm.add %500, %16 : i64
    %516 = llvm.icmp "ne" %515, %2 : i64
    llvm.cond_br %516, ^bb40(%515, %510, %514 : i64, f64, f64), ^bb41 {tr_llvm.latch}
  ^bb41:
    llvm.br ^bb42(%510, %514 : f64, f64)
  ^bb42(%517: f64, %518: f64):
    %519 = llvm.fcmp "ogt" %517, %17 : f64
    %520 = llvm.fcmp "uno" %517, %517 : f64
    %521 = llvm.or %519, %520 : i1
    %522 = llvm.select %521, %517, %17 : i1, f64
    %523 = llvm.mlir.constant(8) : i64
    %524 = llvm.mul %axis0_2, %523 : i64
    %525 = llvm.getelementptr %35[%524] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.store %522, %525 {alignment = 1 : i64} : f64, !llvm.ptr
    %526 = llvm.fcmp "ogt" %518, %17 : f64
    %527 = llvm.fcmp "uno" %518, %518 : f64
    %528 = llvm.or %526, %527 : i1
    %529 = llvm.select %528, %518, %17 : i1, f64
    %530 = llvm.getelementptr %525[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %529, %530 {alignment = 1 : i64} : f64, !llvm.ptr
    %531 = llvm.add %axis0_2, %45 : i64
    %532 = llvm.icmp "ne" %531, %453 : i64
    llvm.cond_br %532, ^bb34(%531 : i64), ^bb43 {tr_llvm.latch}
  ^bb43:
    llvm.br ^bb44
  ^bb44:
    %533 = llvm.icmp "slt" %442, %1 : i64
    llvm.cond_br %533, ^bb45, ^bb56
  ^bb45:
    llvm.br ^bb46(%442 : i64)
  ^bb46(%axis0_3: i64):
    %534 = llvm.mul %axis0_3, %3 : i64
    %535 = llvm.getelementptr %0[%534] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %536 = llvm.icmp "slt" %15, %51 : i64
    llvm.cond_br %536, ^bb47, ^bb50(%49 : vector<2xf64>)
  ^bb47:
    %537 = llvm.sub %51, %15 : i64
    %538 = llvm.mlir.constant(1) : i64
    %539 = llvm.sub %537, %538 : i64
    %540 = llvm.mlir.constant(2) : i64
    %541 = llvm.udiv %539, %540 : i64
    %542 = llvm.mlir.constant(1) : i64
    %543 = llvm.add %541, %542 : i64
    %544 = llvm.mlir.constant(2) : i64
    %545 = llvm.mul %543, %544 : i64
    %546 = llvm.add %15, %545 : i64
    llvm.br ^bb48(%15, %49 : i64, vector<2xf64>)
  ^bb48(%547: i64, %548: vector<2xf64>):
    %549 = llvm.mlir.constant(8) : i64
    %550 = llvm.mul %547, %549 : i64
    %551 = llvm.getelementptr %535[%550] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %552 = llvm.load %551 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %553 = llvm.getelementptr %5[%550] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %554 = llvm.load %553 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %555 = llvm.fmul %552, %554 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %556 = llvm.fadd %548, %555 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %557 = llvm.add %547, %45 : i64
    %558 = llvm.icmp "ne" %557, %546 : i64
    llvm.cond_br %558, ^bb48(%557, %556 : i64, vector<2xf64>), ^bb49 {tr_llvm.latch}
  ^bb49:
    llvm.br ^bb50(%556 : vector<2xf64>)
  ^bb50(%559: vector<2xf64>):
    %560 = llvm.mlir.constant(0) : i64
    %561 = tr_llvm.extractelement %559[%560] : vector<2xf64>
    %562 = llvm.mlir.constant(1) : i64
    %563 = tr_llvm.extractelement %559[%562] : vector<2xf64>
    %564 = llvm.fadd %561, %563 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %565 = llvm.fadd %14, %564 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %566 = llvm.icmp "slt" %51, %2 : i64
    llvm.cond_br %566, ^bb51, ^bb54(%565 : f64)
  ^bb51:
    llvm.br ^bb52(%51, %565 : i64, f64)
  ^bb52(%567: i64, %568: f64):
    %569 = llvm.mlir.constant(8) : i64
    %570 = llvm.mul %567, %569 : i64
    %571 = llvm.getelementptr %535[%570] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %572 = llvm.load %571 {alignment = 1 : i64} : !llvm.ptr -> f64
    %573 = llvm.getelementptr %5[%570] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %574 = llvm.load %573 {alignment = 1 : i64} : !llvm.ptr -> f64
    %575 = llvm.fmul %572, %574 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %576 = llvm.fadd %568, %575 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %577 = llvm.add %567, %16 : i64
    %578 = llvm.icmp "ne" %577, %2 : i64
    llvm.cond_br %578, ^bb52(%577, %576 : i64, f64), ^bb53 {tr_llvm.latch}
  ^bb53:
    llvm.br ^bb54(%576 : f64)
  ^bb54(%579: f64):
    %580 = llvm.fcmp "ogt" %579, %17 : f64
    %581 = llvm.fcmp "uno" %579, %579 : f64
    %582 = llvm.or %580, %581 : i1
    %583 = llvm.select %582, %579, %17 : i1, f64
    %584 = llvm.mlir.constant(8) : i64
    %585 = llvm.mul %axis0_3, %584 : i64
    %586 = llvm.getelementptr %35[%585] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.store %583, %586 {alignment = 1 : i64} : f64, !llvm.ptr
    %587 = llvm.add %axis0_3, %16 : i64
    %588 = llvm.icmp "ne" %587, %1 : i64
    llvm.cond_br %588, ^bb46(%587 : i64), ^bb55 {tr_llvm.latch}
  ^bb55:
    llvm.br ^bb56
  ^bb56:
    %589 = llvm.mlir.constant(16) : i64
    %590 = llvm.mlir.constant(15) : i64
    %591 = llvm.and %1, %590 : i64
    %592 = llvm.sub %1, %591 : i64
    %593 = tr_llvm.splat %18 : vector<2xf64>
    %594 = tr_llvm.splat %19 : vector<2xi1>
    %595 = tr_llvm.splat %scale : vector<2xf64>
    %596 = llvm.icmp "slt" %15, %592 : i64
    llvm.cond_br %596, ^bb57, ^bb76(%49, %49, %49, %49, %49, %49, %49, %49 : vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>)
  ^bb57:
    %597 = llvm.sub %592, %15 : i64
    %598 = llvm.mlir.constant(1) : i64
    %599 = llvm.sub %597, %598 : i64
    %600 = llvm.mlir.constant(16) : i64
    %601 = llvm.udiv %599, %600 : i64
    %602 = llvm.mlir.constant(1) : i64
    %603 = llvm.add %601, %602 : i64
    %604 = llvm.mlir.constant(16) : i64
    %605 = llvm.mul %603, %604 : i64
    %606 = llvm.add %15, %605 : i64
    llvm.br ^bb58(%15, %49, %49, %49, %49, %49, %49, %49, %49 : i64, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>)
  ^bb58(%i: i64, %607: vector<2xf64>, %608: vector<2xf64>, %609: vector<2xf64>, %610: vector<2xf64>, %611: vector<2xf64>, %612: vector<2xf64>, %613: vector<2xf64>, %614: vector<2xf64>):
    %615 = llvm.mlir.constant(8) : i64
    %616 = llvm.mul %i, %615 : i64
    %617 = llvm.getelementptr %35[%616] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %618 = llvm.load %617 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %619 = llvm.getelementptr %617[16] : (!llvm.ptr) -> !llvm.ptr, i8
    %620 = llvm.load %619 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %621 = llvm.getelementptr %617[32] : (!llvm.ptr) -> !llvm.ptr, i8
    %622 = llvm.load %621 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %623 = llvm.getelementptr %617[48] : (!llvm.ptr) -> !llvm.ptr, i8
    %624 = llvm.load %623 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %625 = llvm.getelementptr %617[64] : (!llvm.ptr) -> !llvm.ptr, i8
    %626 = llvm.load %625 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %627 = llvm.getelementptr %617[80] : (!llvm.ptr) -> !llvm.ptr, i8
    %628 = llvm.load %627 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %629 = llvm.getelementptr %617[96] : (!llvm.ptr) -> !llvm.ptr, i8
    %630 = llvm.load %629 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %631 = llvm.getelementptr %617[112] : (!llvm.ptr) -> !llvm.ptr, i8
    %632 = llvm.load %631 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %633 = tr_llvm.fcmp 2, %618, %593 : vector<2xf64> -> vector<2xi1>
    %634 = tr_llvm.fcmp 2, %620, %593 : vector<2xf64> -> vector<2xi1>
    %635 = tr_llvm.fcmp 2, %622, %593 : vector<2xf64> -> vector<2xi1>
    %636 = tr_llvm.fcmp 2, %624, %593 : vector<2xf64> -> vector<2xi1>
    %637 = tr_llvm.fcmp 2, %626, %593 : vector<2xf64> -> vector<2xi1>
    %638 = tr_llvm.fcmp 2, %628, %593 : vector<2xf64> -> vector<2xi1>
    %639 = tr_llvm.fcmp 2, %630, %593 : vector<2xf64> -> vector<2xi1>
    %640 = tr_llvm.fcmp 2, %632, %593 : vector<2xf64> -> vector<2xi1>
    %641 = llvm.xor %633, %594 : vector<2xi1>
    %642 = llvm.sext %641 : vector<2xi1> to vector<2xi64>
    %643 = llvm.bitcast %642 : vector<2xi64> to vector<4xf32>
    %644 = llvm.call_intrinsic "llvm.arithmetic.fence"(%643) : (vector<4xf32>) -> vector<4xf32>
    %645 = llvm.bitcast %644 : vector<4xf32> to vector<2xi64>
    %646 = llvm.xor %634, %594 : vector<2xi1>
    %647 = llvm.sext %646 : vector<2xi1> to vector<2xi64>
    %648 = llvm.bitcast %647 : vector<2xi64> to vector<4xf32>
    %649 = llvm.call_intrinsic "llvm.arithmetic.fence"(%648) : (vector<4xf32>) -> vector<4xf32>
    %650 = llvm.bitcast %649 : vector<4xf32> to vector<2xi64>
    %651 = llvm.xor %635, %594 : vector<2xi1>
    %652 = llvm.sext %651 : vector<2xi1> to vector<2xi64>
    %653 = llvm.bitcast %652 : vector<2xi64> to vector<4xf32>
    %654 = llvm.call_intrinsic "llvm.arithmetic.fence"(%653) : (vector<4xf32>) -> vector<4xf32>
    %655 = llvm.bitcast %654 : vector<4xf32> to vector<2xi64>
    %656 = llvm.xor %636, %594 : vector<2xi1>
    %657 = llvm.sext %656 : vector<2xi1> to vector<2xi64>
    %658 = llvm.bitcast %657 : vector<2xi64> to vector<4xf32>
    %659 = llvm.call_intrinsic "llvm.arithmetic.fence"(%658) : (vector<4xf32>) -> vector<4xf32>
    %660 = llvm.bitcast %659 : vector<4xf32> to vector<2xi64>
    %661 = llvm.xor %637, %594 : vector<2xi1>
    %662 = llvm.sext %661 : vector<2xi1> to vector<2xi64>
    %663 = llvm.bitcast %662 : vector<2xi64> to vector<4xf32>
    %664 = llvm.call_intrinsic "llvm.arithmetic.fence"(%663) : (vector<4xf32>) -> vector<4xf32>
    %665 = llvm.bitcast %664 : vector<4xf32> to vector<2xi64>
    %666 = llvm.xor %638, %594 : vector<2xi1>
    %667 = llvm.sext %666 : vector<2xi1> to vector<2xi64>
    %668 = llvm.bitcast %667 : vector<2xi64> to vector<4xf32>
    %669 = llvm.call_intrinsic "llvm.arithmetic.fence"(%668) : (vector<4xf32>) -> vector<4xf32>
    %670 = llvm.bitcast %669 : vector<4xf32> to vector<2xi64>
    %671 = llvm.xor %639, %594 : vector<2xi1>
    %672 = llvm.sext %671 : vector<2xi1> to vector<2xi64>
    %673 = llvm.bitcast %672 : vector<2xi64> to vector<4xf32>
    %674 = llvm.call_intrinsic "llvm.arithmetic.fence"(%673) : (vector<4xf32>) -> vector<4xf32>
    %675 = llvm.bitcast %674 : vector<4xf32> to vector<2xi64>
    %676 = llvm.xor %640, %594 : vector<2xi1>
    %677 = llvm.sext %676 : vector<2xi1> to vector<2xi64>
    %678 = llvm.bitcast %677 : vector<2xi64> to vector<4xf32>
    %679 = llvm.call_intrinsic "llvm.arithmetic.fence"(%678) : (vector<4xf32>) -> vector<4xf32>
    %680 = llvm.bitcast %679 : vector<4xf32> to vector<2xi64>
    %681 = llvm.call_intrinsic "llvm.vector.reduce.and"(%641) : (vector<2xi1>) -> i1
    llvm.cond_br %681, ^bb60, ^bb59 {tr_llvm.likely}
  ^bb59:
    %682 = llvm.mlir.constant(true) : i1
    %683 = tr_llvm.splat %682 : vector<2xi1>
    %684 = llvm.mlir.constant(0) : i64
    %685 = tr_llvm.splat %684 : vector<2xi64>
    %686 = llvm.icmp "slt" %645, %685 : vector<2xi64>
    %687 = llvm.xor %686, %683 : vector<2xi1>
    %688 = llvm.bitcast %687 : vector<2xi1> to i2
    %689 = llvm.mlir.constant(false) : i1
    %690 = llvm.call_intrinsic "llvm.cttz"(%688, %689) : (i2, i1) -> i2
    %691 = llvm.zext %690 : i2 to i64
    %692 = tr_llvm.extractelement %618[%691] : vector<2xf64>
    llvm.store %692, %9 {alignment = 1 : i64} : f64, !llvm.ptr
    %693 = llvm.mlir.constant(5 : i32) : i32
    llvm.return %693 : i32
  ^bb60:
    %694 = llvm.mlir.constant(0) : i64
    %695 = tr_llvm.splat %694 : vector<2xi64>
    %696 = llvm.icmp "slt" %650, %695 : vector<2xi64>
    %697 = llvm.call_intrinsic "llvm.vector.reduce.and"(%696) : (vector<2xi1>) -> i1
    llvm.cond_br %697, ^bb62, ^bb61 {tr_llvm.likely}
  ^bb61:
    %698 = llvm.mlir.constant(true) : i1
    %699 = tr_llvm.splat %698 : vector<2xi1>
    %700 = llvm.mlir.constant(0) : i64
    %701 = tr_llvm.splat %700 : vector<2xi64>
    %702 = llvm.icmp "slt" %650, %701 : vector<2xi64>
    %703 = llvm.xor %702, %699 : vector<2xi1>
    %704 = llvm.bitcast %703 : vector<2xi1> to i2
    %705 = llvm.mlir.constant(false) : i1
    %706 = llvm.call_intrinsic "llvm.cttz"(%704, %705) : (i2, i1) -> i2
    %707 = llvm.zext %706 : i2 to i64
    %708 = tr_llvm.extractelement %620[%707] : vector<2xf64>
    llvm.store %708, %9 {alignment = 1 : i64} : f64, !llvm.ptr
    %709 = llvm.mlir.constant(5 : i32) : i32
    llvm.return %709 : i32
  ^bb62:
    %710 = llvm.mlir.constant(0) : i64
    %711 = tr_llvm.splat %710 : vector<2xi64>
    %712 = llvm.icmp "slt" %655, %711 : vector<2xi64>
    %713 = llvm.call_intrinsic "llvm.vector.reduce.and"(%712) : (vector<2xi1>) -> i1
    llvm.cond_br %713, ^bb64, ^bb63 {tr_llvm.likely}
  ^bb63:
    %714 = llvm.mlir.constant(true) : i1
    %715 = tr_llvm.splat %714 : vector<2xi1>
    %716 = llvm.mlir.constant(0) : i64
    %717 = tr_llvm.splat %716 : vector<2xi64>
    %718 = llvm.icmp "slt" %655, %717 : vector<2xi64>
    %719 = llvm.xor %718, %715 : vector<2xi1>
    %720 = llvm.bitcast %719 : vector<2xi1> to i2
    %721 = llvm.mlir.constant(false) : i1
    %722 = llvm.call_intrinsic "llvm.cttz"(%720, %721) : (i2, i1) -> i2
    %723 = llvm.zext %722 : i2 to i64
    %724 = tr_llvm.extractelement %622[%723] : vector<2xf64>
    llvm.store %724, %9 {alignment = 1 : i64} : f64, !llvm.ptr
    %725 = llvm.mlir.constant(5 : i32) : i32
    llvm.return %725 : i32
  ^bb64:
    %726 = llvm.mlir.constant(0) : i64
    %727 = tr_llvm.splat %726 : vector<2xi64>
    %728 = llvm.icmp "slt" %660, %727 : vector<2xi64>
    %729 = llvm.call_intrinsic "llvm.vector.reduce.and"(%728) : (vector<2xi1>) -> i1
    llvm.cond_br %729, ^bb66, ^bb65 {tr_llvm.likely}
  ^bb65:
    %730 = llvm.mlir.constant(true) : i1
    %731 = tr_llvm.splat %730 : vector<2xi1>
    %732 = llvm.mlir.constant(0) : i64
    %733 = tr_llvm.splat %732 : vector<2xi64>
    %734 = llvm.icmp "slt" %660, %733 : vector<2xi64>
    %735 = llvm.xor %734, %731 : vector<2xi1>
    %736 = llvm.bitcast %735 : vector<2xi1> to i2
    %737 = llvm.mlir.constant(false) : i1
    %738 = llvm.call_intrinsic "llvm.cttz"(%736, %737) : (i2, i1) -> i2
    %739 = llvm.zext %738 : i2 to i64
    %740 = tr_llvm.extractelement %624[%739] : vector<2xf64>
    llvm.store %740, %9 {alignment = 1 : i64} : f64, !llvm.ptr
    %741 = llvm.mlir.constant(5 : i32) : i32
    llvm.return %741 : i32
  ^bb66:
    %742 = llvm.mlir.constant(0) : i64
    %743 = tr_llvm.splat %742 : vector<2xi64>
    %744 = llvm.icmp "slt" %665, %743 : vector<2xi64>
    %745 = llvm.call_intrinsic "llvm.vector.reduce.and"(%744) : (vector<2xi1>) -> i1
    llvm.cond_br %745, ^bb68, ^bb67 {tr_llvm.likely}
  ^bb67:
    %746 = llvm.mlir.constant(true) : i1
    %747 = tr_llvm.splat %746 : vector<2xi1>
    %748 = llvm.mlir.constant(0) : i64
    %749 = tr_llvm.splat %748 : vector<2xi64>
    %750 = llvm.icmp "slt" %665, %749 : vector<2xi64>
    %751 = llvm.xor %750, %747 : vector<2xi1>
    %752 = llvm.bitcast %751 : vector<2xi1> to i2
    %753 = llvm.mlir.constant(false) : i1
    %754 = llvm.call_intrinsic "llvm.cttz"(%752, %753) : (i2, i1) -> i2
    %755 = llvm.zext %754 : i2 to i64
    %756 = tr_llvm.extractelement %626[%755] : vector<2xf64>
    llvm.store %756, %9 {alignment = 1 : i64} : f64, !llvm.ptr
    %757 = llvm.mlir.constant(5 : i32) : i32
    llvm.return %757 : i32
  ^bb68:
    %758 = llvm.mlir.constant(0) : i64
    %759 = tr_llvm.splat %758 : vector<2xi64>
    %760 = llvm.icmp "slt" %670, %759 : vector<2xi64>
    %761 = llvm.call_intrinsic "llvm.vector.reduce.and"(%760) : (vector<2xi1>) -> i1
    llvm.cond_br %761, ^bb70, ^bb69 {tr_llvm.likely}
  ^bb69:
    %762 = llvm.mlir.constant(true) : i1
    %763 = tr_llvm.splat %762 : vector<2xi1>
    %764 = llvm.mlir.constant(0) : i64
    %765 = tr_llvm.splat %764 : vector<2xi64>
    %766 = llvm.icmp "slt" %670, %765 : vector<2xi64>
    %767 = llvm.xor %766, %763 : vector<2xi1>
    %768 = llvm.bitcast %767 : vector<2xi1> to i2
    %769 = llvm.mlir.constant(false) : i1
    %770 = llvm.call_intrinsic "llvm.cttz"(%768, %769) : (i2, i1) -> i2
    %771 = llvm.zext %770 : i2 to i64
    %772 = tr_llvm.extractelement %628[%771] : vector<2xf64>
    llvm.store %772, %9 {alignment = 1 : i64} : f64, !llvm.ptr
    %773 = llvm.mlir.constant(5 : i32) : i32
    llvm.return %773 : i32
  ^bb70:
    %774 = llvm.mlir.constant(0) : i64
    %775 = tr_llvm.splat %774 : vector<2xi64>
    %776 = llvm.icmp "slt" %675, %775 : vector<2xi64>
    %777 = llvm.call_intrinsic "llvm.vector.reduce.and"(%776) : (vector<2xi1>) -> i1
    llvm.cond_br %777, ^bb72, ^bb71 {tr_llvm.likely}
  ^bb71:
    %778 = llvm.mlir.constant(true) : i1
    %779 = tr_llvm.splat %778 : vector<2xi1>
    %780 = llvm.mlir.constant(0) : i64
    %781 = tr_llvm.splat %780 : vector<2xi64>
    %782 = llvm.icmp "slt" %675, %781 : vector<2xi64>
    %783 = llvm.xor %782, %779 : vector<2xi1>
    %784 = llvm.bitcast %783 : vector<2xi1> to i2
    %785 = llvm.mlir.constant(false) : i1
    %786 = llvm.call_intrinsic "llvm.cttz"(%784, %785) : (i2, i1) -> i2
    %787 = llvm.zext %786 : i2 to i64
    %788 = tr_llvm.extractelement %630[%787] : vector<2xf64>
    llvm.store %788, %9 {alignment = 1 : i64} : f64, !llvm.ptr
    %789 = llvm.mlir.constant(5 : i32) : i32
    llvm.return %789 : i32
  ^bb72:
    %790 = llvm.mlir.constant(0) : i64
    %791 = tr_llvm.splat %790 : vector<2xi64>
    %792 = llvm.icmp "slt" %680, %791 : vector<2xi64>
    %793 = llvm.call_intrinsic "llvm.vector.reduce.and"(%792) : (vector<2xi1>) -> i1
    llvm.cond_br %793, ^bb74, ^bb73 {tr_llvm.likely}
  ^bb73:
    %794 = llvm.mlir.constant(true) : i1
    %795 = tr_llvm.splat %794 : vector<2xi1>
    %796 = llvm.mlir.constant(0) : i64
    %797 = tr_llvm.splat %796 : vector<2xi64>
    %798 = llvm.icmp "slt" %680, %797 : vector<2xi64>
    %799 = llvm.xor %798, %795 : vector<2xi1>
    %800 = llvm.bitcast %799 : vector<2xi1> to i2
    %801 = llvm.mlir.constant(false) : i1
    %802 = llvm.call_intrinsic "llvm.cttz"(%800, %801) : (i2, i1) -> i2
    %803 = llvm.zext %802 : i2 to i64
    %804 = tr_llvm.extractelement %632[%803] : vector<2xf64>
    llvm.store %804, %9 {alignment = 1 : i64} : f64, !llvm.ptr
    %805 = llvm.mlir.constant(5 : i32) : i32
    llvm.return %805 : i32
  ^bb74:
    %806 = llvm.fmul %618, %595 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %807 = llvm.fmul %620, %595 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %808 = llvm.fmul %622, %595 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %809 = llvm.fmul %624, %595 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %810 = llvm.fmul %626, %595 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %811 = llvm.fmul %628, %595 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %812 = llvm.fmul %630, %595 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %813 = llvm.fmul %632, %595 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %814 = llvm.fadd %607, %806 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %815 = llvm.fadd %608, %807 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %816 = llvm.fadd %609, %808 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %817 = llvm.fadd %610, %809 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %818 = llvm.fadd %611, %810 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %819 = llvm.fadd %612, %811 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %820 = llvm.fadd %613, %812 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %821 = llvm.fadd %614, %813 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %822 = llvm.add %i, %589 : i64
    %823 = llvm.icmp "ne" %822, %606 : i64
    llvm.cond_br %823, ^bb58(%822, %814, %815, %816, %817, %818, %819, %820, %821 : i64, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>), ^bb75 {tr_llvm.latch}
  ^bb75:
    llvm.br ^bb76(%814, %815, %816, %817, %818, %819, %820, %821 : vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>, vector<2xf64>)
  ^bb76(%824: vector<2xf64>, %825: vector<2xf64>, %826: vector<2xf64>, %827: vector<2xf64>, %828: vector<2xf64>, %829: vector<2xf64>, %830: vector<2xf64>, %831: vector<2xf64>):
    %832 = llvm.fadd %824, %825 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %833 = llvm.fadd %826, %827 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %834 = llvm.fadd %832, %833 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %835 = llvm.fadd %828, %829 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %836 = llvm.fadd %830, %831 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %837 = llvm.fadd %835, %836 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %838 = llvm.fadd %834, %837 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %839 = llvm.and %591, %16 : i64
    %840 = llvm.sub %591, %839 : i64
    %841 = llvm.add %592, %840 : i64
    %842 = llvm.icmp "slt" %592, %841 : i64
    llvm.cond_br %842, ^bb77, ^bb82(%838 : vector<2xf64>)
  ^bb77:
    %843 = llvm.sub %841, %592 : i64
    %844 = llvm.mlir.constant(1) : i64
    %845 = llvm.sub %843, %844 : i64
    %846 = llvm.mlir.constant(2) : i64
    %847 = llvm.udiv %845, %846 : i64
    %848 = llvm.mlir.constant(1) : i64
    %849 = llvm.add %847, %848 : i64
    %850 = llvm.mlir.constant(2) : i64
    %851 = llvm.mul %849, %850 : i64
    %852 = llvm.add %592, %851 : i64
    llvm.br ^bb78(%592, %838 : i64, vector<2xf64>)
  ^bb78(%i_1: i64, %853: vector<2xf64>):
    %854 = llvm.mlir.constant(8) : i64
    %855 = llvm.mul %i_1, %854 : i64
    %856 = llvm.getelementptr %35[%855] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %857 = llvm.load %856 {alignment = 1 : i64} : !llvm.ptr -> vector<2xf64>
    %858 = tr_llvm.fcmp 2, %857, %593 : vector<2xf64> -> vector<2xi1>
    %859 = llvm.xor %858, %594 : vector<2xi1>
    %860 = llvm.sext %859 : vector<2xi1> to vector<2xi64>
    %861 = llvm.bitcast %860 : vector<2xi64> to vector<4xf32>
    %862 = llvm.call_intrinsic "llvm.arithmetic.fence"(%861) : (vector<4xf32>) -> vector<4xf32>
    %863 = llvm.bitcast %862 : vector<4xf32> to vector<2xi64>
    %864 = llvm.call_intrinsic "llvm.vector.reduce.and"(%859) : (vector<2xi1>) -> i1
    llvm.cond_br %864, ^bb80, ^bb79 {tr_llvm.likely}
  ^bb79:
    %865 = llvm.mlir.constant(true) : i1
    %866 = tr_llvm.splat %865 : vector<2xi1>
    %867 = llvm.mlir.constant(0) : i64
    %868 = tr_llvm.splat %867 : vector<2xi64>
    %869 = llvm.icmp "slt" %863, %868 : vector<2xi64>
    %870 = llvm.xor %869, %866 : vector<2xi1>
    %871 = llvm.bitcast %870 : vector<2xi1> to i2
    %872 = llvm.mlir.constant(false) : i1
    %873 = llvm.call_intrinsic "llvm.cttz"(%871, %872) : (i2, i1) -> i2
    %874 = llvm.zext %873 : i2 to i64
    %875 = tr_llvm.extractelement %857[%874] : vector<2xf64>
    llvm.store %875, %9 {alignment = 1 : i64} : f64, !llvm.ptr
    %876 = llvm.mlir.constant(5 : i32) : i32
    llvm.return %876 : i32
  ^bb80:
    %877 = llvm.fmul %857, %595 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %878 = llvm.fadd %853, %877 {fastmathFlags = #llvm.fastmath<contract>} : vector<2xf64>
    %879 = llvm.add %i_1, %45 : i64
    %880 = llvm.icmp "ne" %879, %852 : i64
    llvm.cond_br %880, ^bb78(%879, %878 : i64, vector<2xf64>), ^bb81 {tr_llvm.latch}
  ^bb81:
    llvm.br ^bb82(%878 : vector<2xf64>)
  ^bb82(%881: vector<2xf64>):
    %882 = llvm.mlir.constant(0) : i64
    %883 = tr_llvm.extractelement %881[%882] : vector<2xf64>
    %884 = llvm.mlir.constant(1) : i64
    %885 = tr_llvm.extractelement %881[%884] : vector<2xf64>
    %886 = llvm.fadd %883, %885 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %887 = llvm.fadd %14, %886 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %888 = llvm.icmp "slt" %841, %1 : i64
    llvm.cond_br %888, ^bb83, ^bb88(%887 : f64)
  ^bb83:
    llvm.br ^bb84(%841, %887 : i64, f64)
  ^bb84(%i_2: i64, %total: f64):
    %889 = llvm.mlir.constant(8) : i64
    %890 = llvm.mul %i_2, %889 : i64
    %891 = llvm.getelementptr %35[%890] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %892 = llvm.load %891 {alignment = 1 : i64} : !llvm.ptr -> f64
    %893 = llvm.fcmp "ogt" %892, %18 : f64
    %894 = llvm.xor %893, %19 : i1
    llvm.cond_br %894, ^bb86, ^bb85 {tr_llvm.likely}
  ^bb85:
    llvm.store %892, %9 {alignment = 1 : i64} : f64, !llvm.ptr
    %895 = llvm.mlir.constant(5 : i32) : i32
    llvm.return %895 : i32
  ^bb86:
    %896 = llvm.fmul %892, %scale {fastmathFlags = #llvm.fastmath<contract>} : f64
    %total_1 = llvm.fadd %total, %896 {fastmathFlags = #llvm.fastmath<contract>} : f64
    %897 = llvm.add %i_2, %16 : i64
    %898 = llvm.icmp "ne" %897, %1 : i64
    llvm.cond_br %898, ^bb84(%897, %total_1 : i64, f64), ^bb87 {tr_llvm.latch}
  ^bb87:
    llvm.br ^bb88(%total_1 : f64)
  ^bb88(%total_2: f64):
    %899 = llvm.mlir.constant(8) : i64
    llvm.store %35, %8 {alignment = 1 : i64} : !llvm.ptr, !llvm.ptr
    %900 = llvm.getelementptr %8[8] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %1, %900 {alignment = 1 : i64} : i64, !llvm.ptr
    %901 = llvm.getelementptr %8[16] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %899, %901 {alignment = 1 : i64} : i64, !llvm.ptr
    %902 = llvm.getelementptr %8[24] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %total_2, %902 {alignment = 1 : i64} : f64, !llvm.ptr
    %903 = llvm.mlir.constant(0 : i32) : i32
    llvm.return %903 : i32
  }
}
