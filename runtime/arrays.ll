; Blocks that a call returns, as NumPy arrays that own their data, and views.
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

; The block of this call that `data` points into, or null.
define internal ptr @block.around(ptr %call, ptr %data) nounwind {
start:
  %list = getelementptr %Call, ptr %call, i32 0, i32 1
  %address = ptrtoint ptr %data to i64
  br label %search
search:
  %link = phi ptr [%list, %start], [%block, %compare]
  %block = load ptr, ptr %link
  %last = icmp eq ptr %block, null
  br i1 %last, label %done, label %compare
compare:
  %first = getelementptr i8, ptr %block, i64 64
  %origin = ptrtoint ptr %first to i64
  %offset = sub i64 %address, %origin
  %capacity.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %capacity = load i64, ptr %capacity.at
  %found = icmp ule i64 %offset, %capacity
  br i1 %found, label %done, label %search
done:
  ret ptr %block
}

; A borrowed reference to the array that owns a block, which is made when first asked for; or null.
define internal ptr @block.owner(ptr %block, ptr %dtype, i32 %rank, ptr %extents, ptr %strides)
    nounwind {
start:
  %owner.at = getelementptr %Block, ptr %block, i32 0, i32 4
  %owner = load ptr, ptr %owner.at
  %orphan = icmp eq ptr %owner, null
  br i1 %orphan, label %make, label %known
make:
  %data = getelementptr i8, ptr %block, i64 64
  call void @Py_IncRef(ptr %dtype)
  %array = call ptr @PyArray_NewFromDescr(ptr @PyArray_Type, ptr %dtype, i32 %rank, ptr %extents,
                                          ptr %strides, ptr %data, i32 $WRITEABLE, ptr null)
  %failed = icmp eq ptr %array, null
  br i1 %failed, label %known, label %hand.over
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
  ret ptr %array
known:
  ret ptr %owner
}

; A new reference to an array of a result, or null.
;
; If `raw` is null the result is a whole block, and owns it. Otherwise it is a view, either of a
; block, which an array of that dtype then owns, or else of the argument `lender`.
define ptr @treadle.adopt(ptr %call, ptr %dtype, i32 %rank, ptr %data, ptr %extents, ptr %strides,
                          ptr %raw, ptr %lender, i32 %flags) nounwind {
start:
  %block = call ptr @block.around(ptr %call, ptr %data)
  %lent = icmp eq ptr %block, null
  br i1 %lent, label %foreign, label %ours
foreign:
  %lost = icmp eq ptr %lender, null
  br i1 %lost, label %complain, label %view
ours:
  %whole = icmp eq ptr %raw, null
  br i1 %whole, label %own, label %part
own:
  %owner = call ptr @block.owner(ptr %block, ptr %dtype, i32 %rank, ptr %extents, ptr %strides)
  %unowned = icmp eq ptr %owner, null
  br i1 %unowned, label %fail, label %compare
compare:
  %type.at = getelementptr i8, ptr %owner, i64 $DTYPE
  %type = load ptr, ptr %type.at
  %same = icmp eq ptr %type, %dtype
  br i1 %same, label %share, label %view
share:
  call void @Py_IncRef(ptr %owner)
  ret ptr %owner
part:
  %capacity.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %holder = call ptr @block.owner(ptr %block, ptr %raw, i32 1, ptr %capacity.at, ptr null)
  %unheld = icmp eq ptr %holder, null
  br i1 %unheld, label %fail, label %view
view:
  %base = phi ptr [%lender, %foreign], [%owner, %compare], [%holder, %part]
  call void @Py_IncRef(ptr %dtype)
  %array = call ptr @PyArray_NewFromDescr(ptr @PyArray_Type, ptr %dtype, i32 %rank, ptr %extents,
                                          ptr %strides, ptr %data, i32 %flags, ptr null)
  %failed = icmp eq ptr %array, null
  br i1 %failed, label %fail, label %attach
attach:
  %kept = call ptr @keeper(ptr %base)
  call void @Py_IncRef(ptr %kept)
  %base.at = getelementptr i8, ptr %array, i64 $BASE
  store ptr %kept, ptr %base.at
  ret ptr %array
complain:
  call void @PyErr_BadInternalCall()
  br label %fail
fail:
  ret ptr null
}

; The base for a view of an array. As in NumPy, a view of a view has the first one's base.
define internal ptr @keeper(ptr %array) nounwind {
start:
  %base.at = getelementptr i8, ptr %array, i64 $BASE
  %base = load ptr, ptr %base.at
  %none = icmp eq ptr %base, null
  br i1 %none, label %itself, label %ask
ask:
  %class.at = getelementptr i8, ptr %base, i64 $TYPE
  %class = load ptr, ptr %class.at
  %plain = icmp eq ptr %class, @PyArray_Type
  %flags.at = getelementptr i8, ptr %array, i64 $FLAGS
  %flags = load i32, ptr %flags.at
  %owning = and i32 %flags, $OWNS_DATA
  %borrows = icmp eq i32 %owning, 0
  %onward = and i1 %plain, %borrows
  br i1 %onward, label %further, label %itself
further:
  ret ptr %base
itself:
  ret ptr %array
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
