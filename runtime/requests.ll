; The way from a host program to its GPU: a table of Python functions, each of which takes slots.
;
; The table is that of the innermost call in this thread. If a function raises, even at a Ctrl-C
; before its first line, the exception stays set until the entry stub returns.

declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare i32 @PyContextVar_Get(ptr, ptr, ptr)
declare ptr @PyTuple_GetItem(ptr, i64)
declare ptr @PyBytes_FromStringAndSize(ptr, i64)
declare ptr @PyObject_CallFunctionObjArgs(ptr, ...)
declare i64 @PyLong_AsLongLong(ptr)
declare void @Py_DecRef(ptr)
@treadle.table = external global i8

; A new reference to what the n-th function gives for the slots and, unless it is null, `more`.
define ptr @treadle.ask(i64 %n, ptr %slots, i64 %count, ptr %more) nounwind {
start:
  %found = alloca ptr
  %size = shl i64 %count, 3
  %bytes = call ptr @PyBytes_FromStringAndSize(ptr %slots, i64 %size)
  %failed = icmp eq ptr %bytes, null
  br i1 %failed, label %fail, label %ask
ask:
  call i32 @PyContextVar_Get(ptr @treadle.table, ptr null, ptr %found)
  %table = load ptr, ptr %found
  %function = call ptr @PyTuple_GetItem(ptr %table, i64 %n)
  %answer = call ptr (ptr, ...) @PyObject_CallFunctionObjArgs(ptr %function, ptr %bytes, ptr %more,
                                                              ptr null)
  call void @Py_DecRef(ptr %table)
  call void @Py_DecRef(ptr %bytes)
  ret ptr %answer
fail:
  ret ptr null
}

define i64 @treadle.request(ptr %call, i64 %n, ptr %slots, i64 %count) nounwind {
start:
  %state = call i32 @PyGILState_Ensure()
  %answer = call ptr @treadle.ask(i64 %n, ptr %slots, i64 %count, ptr null)
  %failed = icmp eq ptr %answer, null
  br i1 %failed, label %done, label %read
read:
  %number = call i64 @PyLong_AsLongLong(ptr %answer)
  call void @Py_DecRef(ptr %answer)
  br label %done
done:
  %result = phi i64 [-1, %start], [%number, %read]
  call void @PyGILState_Release(i32 %state)
  ret i64 %result
}
