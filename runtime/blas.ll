; The way from compiled code to NumPy's BLAS: a Python function that takes slots, as a request does.

declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare ptr @PyBytes_FromStringAndSize(ptr, i64)
declare ptr @PyObject_CallOneArg(ptr, ptr)
declare void @Py_DecRef(ptr)
@treadle.multiply = external global i8

define i64 @treadle.gemm(ptr %call, ptr %slots, i64 %count) nounwind {
start:
  %state = call i32 @PyGILState_Ensure()
  %size = shl i64 %count, 3
  %bytes = call ptr @PyBytes_FromStringAndSize(ptr %slots, i64 %size)
  %empty = icmp eq ptr %bytes, null
  br i1 %empty, label %done, label %ask
ask:
  %answer = call ptr @PyObject_CallOneArg(ptr @treadle.multiply, ptr %bytes)
  call void @Py_DecRef(ptr %bytes)
  call void @Py_DecRef(ptr %answer)
  %raised = icmp eq ptr %answer, null
  br label %done
done:
  %failed = phi i1 [true, %start], [%raised, %ask]
  call void @PyGILState_Release(i32 %state)
  %result = sext i1 %failed to i64
  ret i64 %result
}
