; The host's memory that a runner owns. stock.py gives the rules.

declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare i32 @sched_yield()
declare ptr @treadle.fresh(i64, i1)
declare void @treadle.clear(ptr, i64)
declare void @treadle.note(i64)
declare ptr @treadle.stock()
declare void @treadle.use_stock(ptr)
declare ptr @PyObject_Vectorcall(ptr, ptr, i64, ptr)

; 0, 1 as in %Source    2 lock    3 closed    4 one for the runner, and one for each block
; 5 the idle blocks for temporaries, and those for results
%Stock = type {ptr, ptr, i64, i64, i64, [2 x ptr]}

define ptr @stock.new() nounwind {
start:
  %stock = call ptr @calloc(i64 1, i64 56)
  %none = icmp eq ptr %stock, null
  br i1 %none, label %done, label %fill
fill:
  store ptr @take, ptr %stock
  %keep.at = getelementptr %Stock, ptr %stock, i32 0, i32 1
  store ptr @keep, ptr %keep.at
  %holders.at = getelementptr %Stock, ptr %stock, i32 0, i32 4
  store i64 1, ptr %holders.at
  br label %done
done:
  ret ptr %stock
}

define void @stock.drop(ptr %stock) nounwind {
start:
  %holders.at = getelementptr %Stock, ptr %stock, i32 0, i32 4
  %holders = atomicrmw sub ptr %holders.at, i64 1 acq_rel
  %last = icmp eq i64 %holders, 1
  br i1 %last, label %free, label %done
free:
  call void @free(ptr %stock)
  br label %done
done:
  ret void
}

define ptr @stock.current() nounwind {
  %stock = call ptr @treadle.stock()
  ret ptr %stock
}

; A runner's entry as a link: it passes the call on, with its stock in use on this thread.
; The link's one object is a NumPy integer, the address of that stock.
define ptr @stock.entry(ptr %self, ptr %arguments, i64 %count, ptr %keywords) nounwind {
  %next.at = getelementptr i8, ptr %self, i64 $NEXT
  %next = load ptr, ptr %next.at
  %objects.at = getelementptr i8, ptr %self, i64 $OBJECTS
  %objects = load ptr, ptr %objects.at
  %boxed.at = getelementptr i8, ptr %objects, i64 $ITEMS
  %boxed = load ptr, ptr %boxed.at
  %address.at = getelementptr i8, ptr %boxed, i64 $VALUE
  %stock = load ptr, ptr %address.at
  %outer = call ptr @treadle.stock()
  call void @treadle.use_stock(ptr %stock)
  %result = call ptr @PyObject_Vectorcall(ptr %next, ptr %arguments, i64 %count, ptr %keywords)
  call void @treadle.use_stock(ptr %outer)
  ret ptr %result
}

define internal void @lock(ptr %stock) nounwind {
start:
  %lock = getelementptr %Stock, ptr %stock, i32 0, i32 2
  br label %try
try:
  %held = atomicrmw xchg ptr %lock, i64 1 acquire
  %mine = icmp eq i64 %held, 0
  br i1 %mine, label %done, label %wait
wait:
  call i32 @sched_yield()
  br label %try
done:
  ret void
}

; The child of os.fork calls this too: one store changes a list, so it is whole at every moment.
define void @stock.unlock(ptr %stock) nounwind {
  %lock = getelementptr %Stock, ptr %stock, i32 0, i32 2
  store atomic i64 0, ptr %lock release, align 8
  ret void
}

define internal void @destroy(ptr %stock, ptr %block) nounwind {
  %base.at = getelementptr %Block, ptr %block, i32 0, i32 2
  %base = load ptr, ptr %base.at
  call void @free(ptr %base)
  call void @stock.drop(ptr %stock)
  ret void
}

; Frees the idle blocks of one kind.
define internal void @empty(ptr %stock, i64 %kind) nounwind {
start:
  %list = getelementptr %Stock, ptr %stock, i32 0, i32 5, i64 %kind
  call void @lock(ptr %stock)
  %first = load ptr, ptr %list
  store ptr null, ptr %list
  call void @stock.unlock(ptr %stock)
  br label %test
test:
  %block = phi ptr [%first, %start], [%next, %free]
  %last = icmp eq ptr %block, null
  br i1 %last, label %done, label %free
free:
  %next = load ptr, ptr %block
  call void @destroy(ptr %stock, ptr %block)
  br label %test
done:
  ret void
}

define void @stock.close(ptr %stock) nounwind {
  %closed.at = getelementptr %Stock, ptr %stock, i32 0, i32 3
  call void @lock(ptr %stock)
  store i64 1, ptr %closed.at
  call void @stock.unlock(ptr %stock)
  call void @empty(ptr %stock, i64 0)
  call void @empty(ptr %stock, i64 1)
  ret void
}

define internal i1 @serves(i64 %capacity, i64 %bytes, i1 %result) nounwind {
  %spare = sub i64 %capacity, %bytes
  %scaled = mul i64 %bytes, $SPARE_TIMES
  %modest = add i64 %scaled, $SPARE_BYTES
  %most = select i1 %result, i64 %modest, i64 9223372036854775807
  %serves = icmp ule i64 %spare, %most
  ret i1 %serves
}

; Removes the smallest block that serves `bytes`, or else the largest that such a block would serve.
; The list is in order of capacity.
define internal ptr @claim(ptr %list, i64 %bytes, i1 %result) nounwind {
start:
  br label %walk
walk:
  %link = phi ptr [%list, %start], [%block, %smaller]
  %outgrown = phi ptr [null, %start], [%largest, %smaller]
  %block = load ptr, ptr %link
  %last = icmp eq ptr %block, null
  br i1 %last, label %missed, label %measure
measure:
  %capacity.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %capacity = load i64, ptr %capacity.at
  %small = icmp ult i64 %capacity, %bytes
  br i1 %small, label %smaller, label %larger
smaller:
  %replaceable = call i1 @serves(i64 %bytes, i64 %capacity, i1 %result)
  %largest = select i1 %replaceable, ptr %link, ptr null
  br label %walk
larger:
  %fits = call i1 @serves(i64 %capacity, i64 %bytes, i1 %result)
  br i1 %fits, label %remove, label %missed
missed:
  %none = icmp eq ptr %outgrown, null
  br i1 %none, label %nothing, label %remove
remove:
  %at = phi ptr [%link, %larger], [%outgrown, %missed]
  %claimed = load ptr, ptr %at
  %next = load ptr, ptr %claimed
  store ptr %next, ptr %at
  ret ptr %claimed
nothing:
  ret ptr null
}

define internal ptr @take(ptr %stock, i64 %bytes, i1 %zeroed, i1 %result) nounwind {
start:
  %kind = zext i1 %result to i64
  %list = getelementptr %Stock, ptr %stock, i32 0, i32 5, i64 %kind
  call void @lock(ptr %stock)
  %idle = call ptr @claim(ptr %list, i64 %bytes, i1 %result)
  call void @stock.unlock(ptr %stock)
  %none = icmp eq ptr %idle, null
  br i1 %none, label %grow, label %measure
measure:
  %capacity.at = getelementptr %Block, ptr %idle, i32 0, i32 3
  %capacity = load i64, ptr %capacity.at
  %small = icmp ult i64 %capacity, %bytes
  br i1 %small, label %replace, label %reuse
reuse:
  %reused = getelementptr i8, ptr %idle, i64 64
  %dirty = select i1 %zeroed, i64 %bytes, i64 0
  call void @treadle.clear(ptr %reused, i64 %dirty)
  ret ptr %reused
replace:
  call void @destroy(ptr %stock, ptr %idle)
  br label %grow
grow:
  %again = phi i1 [false, %start], [false, %replace], [true, %make.room]
  %data = call ptr @treadle.fresh(i64 %bytes, i1 %zeroed)
  %refused = icmp eq ptr %data, null
  br i1 %refused, label %full, label %own
full:
  br i1 %again, label %fail, label %make.room
make.room:
  call void @empty(ptr %stock, i64 0)
  call void @empty(ptr %stock, i64 1)
  br label %grow
own:
  call void @treadle.note(i64 %bytes)
  %block = getelementptr i8, ptr %data, i64 -64
  %source.at = getelementptr %Block, ptr %block, i32 0, i32 5
  store ptr %stock, ptr %source.at
  %list.at = getelementptr %Block, ptr %block, i32 0, i32 6
  store ptr %list, ptr %list.at
  %holders.at = getelementptr %Stock, ptr %stock, i32 0, i32 4
  atomicrmw add ptr %holders.at, i64 1 monotonic
  ret ptr %data
fail:
  ret ptr null
}

define internal void @keep(ptr %stock, ptr %block) nounwind {
start:
  %list.at = getelementptr %Block, ptr %block, i32 0, i32 6
  %list = load ptr, ptr %list.at
  %capacity.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %capacity = load i64, ptr %capacity.at
  %closed.at = getelementptr %Stock, ptr %stock, i32 0, i32 3
  call void @lock(ptr %stock)
  %closed = load i64, ptr %closed.at
  %open = icmp eq i64 %closed, 0
  br i1 %open, label %walk, label %free
walk:
  %link = phi ptr [%list, %start], [%next, %measure]
  %next = load ptr, ptr %link
  %last = icmp eq ptr %next, null
  br i1 %last, label %insert, label %measure
measure:
  %other.at = getelementptr %Block, ptr %next, i32 0, i32 3
  %other = load i64, ptr %other.at
  %smaller = icmp ult i64 %other, %capacity
  br i1 %smaller, label %walk, label %insert
insert:
  store ptr %next, ptr %block
  store ptr %block, ptr %link
  call void @stock.unlock(ptr %stock)
  ret void
free:
  call void @stock.unlock(ptr %stock)
  call void @destroy(ptr %stock, ptr %block)
  ret void
}
