; Blocks that a call returns, as NumPy arrays that own their data.
;
; NumPy frees and resizes such an array through the handler that the array names.

declare ptr @treadle.obtain(i64, i1)
declare void @treadle.discard(ptr)
declare ptr @memcpy(ptr, ptr, i64)
declare void @Py_IncRef(ptr)
declare void @Py_DecRef(ptr)
declare ptr @PyCapsule_New(ptr, ptr, ptr)
declare void @PyErr_BadInternalCall()
declare ptr @PyArray_NewFromDescr(ptr, ptr, i32, ptr, ptr, ptr, i32, ptr)
@PyArray_Type = external global i8

@handler = internal constant {[8 x i8], [119 x i8], i8, [5 x ptr]} {
  [8 x i8] c"treadle\00", [119 x i8] zeroinitializer, i8 1,
  [5 x ptr] [ptr null, ptr @on.malloc, ptr @on.calloc, ptr @on.realloc, ptr @on.free]
}
@capsule.name = internal constant [12 x i8] c"mem_handler\00"
@capsule = internal global ptr null

define void @start() nounwind {
  %capsule = call ptr @PyCapsule_New(ptr @handler, ptr @capsule.name, ptr null)
  store ptr %capsule, ptr @capsule
  ret void
}

define internal ptr @on.malloc(ptr %context, i64 %bytes) nounwind {
  %data = call ptr @treadle.obtain(i64 %bytes, i1 false)
  ret ptr %data
}

define internal ptr @on.calloc(ptr %context, i64 %count, i64 %size) nounwind {
  %bytes = mul i64 %count, %size
  %data = call ptr @treadle.obtain(i64 %bytes, i1 true)
  ret ptr %data
}

define internal ptr @on.realloc(ptr %context, ptr %old, i64 %bytes) nounwind {
start:
  %new = call ptr @treadle.obtain(i64 %bytes, i1 false)
  %failed = icmp eq ptr %new, null
  %first = icmp eq ptr %old, null
  %nothing = or i1 %failed, %first
  br i1 %nothing, label %done, label %move
move:
  %block = getelementptr i8, ptr %old, i64 -64
  %capacity.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %capacity = load i64, ptr %capacity.at
  %kept = call i64 @llvm.umin.i64(i64 %bytes, i64 %capacity)
  call ptr @memcpy(ptr %new, ptr %old, i64 %kept)
  call void @treadle.discard(ptr %old)
  br label %done
done:
  ret ptr %new
}

define internal void @on.free(ptr %context, ptr %data, i64 %bytes) nounwind {
start:
  %none = icmp eq ptr %data, null
  br i1 %none, label %done, label %discard
discard:
  call void @treadle.discard(ptr %data)
  br label %done
done:
  ret void
}

; A new reference to the array that owns `data`, which is made when first asked for; or null.
define ptr @treadle.adopt(ptr %call, ptr %dtype, i32 %rank, ptr %data, ptr %extents, ptr %strides)
    nounwind {
start:
  %list = getelementptr %Call, ptr %call, i32 0, i32 1
  %wanted = getelementptr i8, ptr %data, i64 -64
  br label %search
search:
  %link = phi ptr [%list, %start], [%block, %compare]
  %block = load ptr, ptr %link
  %last = icmp eq ptr %block, null
  br i1 %last, label %foreign, label %compare
compare:
  %found = icmp eq ptr %block, %wanted
  br i1 %found, label %ask, label %search
ask:
  %owner.at = getelementptr %Block, ptr %block, i32 0, i32 4
  %owner = load ptr, ptr %owner.at
  %orphan = icmp eq ptr %owner, null
  br i1 %orphan, label %make, label %share
make:
  call void @Py_IncRef(ptr %dtype)
  %array = call ptr @PyArray_NewFromDescr(ptr @PyArray_Type, ptr %dtype, i32 %rank, ptr %extents,
                                          ptr %strides, ptr %data, i32 $WRITEABLE, ptr null)
  %failed = icmp eq ptr %array, null
  br i1 %failed, label %fail, label %hand.over
hand.over:
  %capsule = load ptr, ptr @capsule
  call void @Py_IncRef(ptr %capsule)
  %allocator.at = getelementptr i8, ptr %array, i64 $ALLOCATOR
  store ptr %capsule, ptr %allocator.at
  %flags.at = getelementptr i8, ptr %array, i64 $FLAGS
  %flags = load i32, ptr %flags.at
  %owning = or i32 %flags, $OWNS_DATA
  store i32 %owning, ptr %flags.at
  store ptr %array, ptr %owner.at
  br label %share
share:
  %result = phi ptr [%owner, %ask], [%array, %hand.over]
  call void @Py_IncRef(ptr %result)
  ret ptr %result
foreign:
  call void @PyErr_BadInternalCall()
  br label %fail
fail:
  ret ptr null
}

; Ends a call: leaves adopted blocks to their arrays, and discards the rest.
define void @treadle.sweep(ptr %call) nounwind {
start:
  %list = getelementptr %Call, ptr %call, i32 0, i32 1
  %first = load ptr, ptr %list
  br label %test
test:
  %block = phi ptr [%first, %start], [%next, %discard], [%next, %leave]
  %last = icmp eq ptr %block, null
  br i1 %last, label %done, label %ask
ask:
  %next = load ptr, ptr %block
  %owner.at = getelementptr %Block, ptr %block, i32 0, i32 4
  %owner = load ptr, ptr %owner.at
  %orphan = icmp eq ptr %owner, null
  br i1 %orphan, label %discard, label %leave
discard:
  %data = getelementptr i8, ptr %block, i64 64
  call void @treadle.discard(ptr %data)
  br label %test
leave:
  call void @Py_DecRef(ptr %owner)
  br label %test
done:
  ret void
}
