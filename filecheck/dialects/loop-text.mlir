// RUN: XDSL_ROUNDTRIP

func.func @f(%n: i64, %ok: i1) {
  // CHECK: tr_loop.for "\CE\BB" %i
  tr_loop.for "λ" %i = %n to %n step %n {
    // CHECK-NEXT: tr_loop.check %ok else "Gr\C3\B6\C3\9Fe" "\22\C3\A9\22"
    tr_loop.check %ok else "Größe" "\"é\""
  }
  func.return
}
