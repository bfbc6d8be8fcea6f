; The allocator.
;
; A block's data is 64-byte aligned and follows a header. Each call keeps a list of its live blocks,
; so that nothing leaks when compiled code leaves early. Fresh pages cost more than most kernels,
; so the last few large blocks to be freed wait in a cache. During a runner's call, blocks come
; from its stock instead.

declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare ptr @memset(ptr, i32, i64)
declare i32 @madvise(ptr, i64, i32)
declare i32 @getpagesize()
declare i32 @clock_gettime(i32, ptr)
declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i64)
declare i32 @pthread_setspecific(i64, ptr)

@stock.key = internal global i64 0
@worker.key = internal global i64 0
@page.mask = internal global i64 0

; 0, 1 the time, in seconds and nanoseconds    2 bytes
%Note = type {i64, i64, i64}
@treadle.log = global ptr null  ; of notes, while a profile is open
@log.length = internal global i64 0

@cache = internal global ptr null
@cache.lock = internal global i32 0

; Once, before anything else here. It returns 0 unless the process has no thread keys left.
define i32 @memory.start() nounwind {
  %page = call i32 @getpagesize()
  %bytes = zext i32 %page to i64
  %mask = sub i64 %bytes, 1
  store i64 %mask, ptr @page.mask
  %first = call i32 @pthread_key_create(ptr @stock.key, ptr null)
  %second = call i32 @pthread_key_create(ptr @worker.key, ptr null)
  %error = or i32 %first, %second
  ret i32 %error
}

; The stock of the runner whose call this thread works for, or null.
define ptr @treadle.stock() nounwind {
  %key = load i64, ptr @stock.key
  %stock = call ptr @pthread_getspecific(i64 %key)
  ret ptr %stock
}

define void @treadle.use_stock(ptr %stock) nounwind {
  %key = load i64, ptr @stock.key
  call i32 @pthread_setspecific(i64 %key, ptr %stock)
  ret void
}

; This thread's seat in the pool, which chooses its slice of an arena. Other threads have 0.
define i64 @treadle.worker(ptr %call) nounwind {
  %key = load i64, ptr @worker.key
  %seat = call ptr @pthread_getspecific(i64 %key)
  %number = ptrtoint ptr %seat to i64
  ret i64 %number
}

define void @treadle.become_worker(ptr %seat) nounwind {
  %key = load i64, ptr @worker.key
  call i32 @pthread_setspecific(i64 %key, ptr %seat)
  ret void
}

define void @treadle.note(i64 %bytes) nounwind {
start:
  %log = load atomic ptr, ptr @treadle.log monotonic, align 8
  %off = icmp eq ptr %log, null
  br i1 %off, label %done, label %count
count:
  %row = atomicrmw add ptr @log.length, i64 1 monotonic
  %full = icmp uge i64 %row, $LOGGED_ALLOCATIONS
  br i1 %full, label %done, label %write
write:
  %note = getelementptr %Note, ptr %log, i64 %row
  %bytes.at = getelementptr %Note, ptr %note, i32 0, i32 2
  store i64 %bytes, ptr %bytes.at
  call i32 @clock_gettime(i32 $CLOCK, ptr %note)
  br label %done
done:
  ret void
}

define i64 @treadle.restart_log() nounwind {
  %length = atomicrmw xchg ptr @log.length, i64 0 acq_rel
  ret i64 %length
}

; Zeroes bytes. The pages of a vast array are given up instead, as few of them may ever be touched.
define void @treadle.clear(ptr %data, i64 %bytes) nounwind {
start:
  %vast = icmp ugt i64 %bytes, $CACHED_BYTES
  %lazy = and i1 %vast, $FORGETS_PAGES
  br i1 %lazy, label %forget, label %wipe
forget:
  %address = ptrtoint ptr %data to i64
  %negated = sub i64 0, %address
  %mask = load i64, ptr @page.mask
  %head = and i64 %negated, %mask
  %rest = sub i64 %bytes, %head
  %tail = and i64 %rest, %mask
  %length = sub i64 %rest, %tail
  %pages = getelementptr i8, ptr %data, i64 %head
  %error = call i32 @madvise(ptr %pages, i64 %length, i32 $FORGET_ADVICE)
  %forgotten = icmp eq i32 %error, 0
  br i1 %forgotten, label %edges, label %wipe
edges:
  call ptr @memset(ptr %data, i32 0, i64 %head)
  %end = getelementptr i8, ptr %pages, i64 %length
  call ptr @memset(ptr %end, i32 0, i64 %tail)
  ret void
wipe:
  call ptr @memset(ptr %data, i32 0, i64 %bytes)
  ret void
}

; Nobody waits for the cache, so neither a busy thread nor os.fork can block an allocation.
define internal i1 @cache.enter() nounwind {
  %held = atomicrmw xchg ptr @cache.lock, i32 1 acquire
  %entered = icmp eq i32 %held, 0
  ret i1 %entered
}

; Removes the newest block that holds `bytes` and wastes at most a quarter as much again.
define internal ptr @cache.take(i64 %bytes) nounwind {
start:
  %slack = lshr i64 %bytes, 2
  %entered = call i1 @cache.enter()
  br i1 %entered, label %search, label %busy
search:
  %link = phi ptr [@cache, %start], [%block, %measure]
  %block = load ptr, ptr %link
  %last = icmp eq ptr %block, null
  br i1 %last, label %leave, label %measure
measure:
  %capacity.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %capacity = load i64, ptr %capacity.at
  %waste = sub i64 %capacity, %bytes
  %fits = icmp ule i64 %waste, %slack
  br i1 %fits, label %remove, label %search
remove:
  %next = load ptr, ptr %block
  store ptr %next, ptr %link
  br label %leave
leave:
  store atomic i32 0, ptr @cache.lock release, align 4
  ret ptr %block
busy:
  ret ptr null
}

; With the lock held, frees each block that would take the cache past its limits.
define internal void @cache.trim() nounwind {
start:
  br label %walk
walk:
  %link = phi ptr [@cache, %start], [%block, %weigh], [%link, %evict]
  %count = phi i64 [0, %start], [%count.with, %weigh], [%count, %evict]
  %bytes = phi i64 [0, %start], [%bytes.with, %weigh], [%bytes, %evict]
  %block = load ptr, ptr %link
  %last = icmp eq ptr %block, null
  br i1 %last, label %done, label %weigh
weigh:
  %capacity.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %capacity = load i64, ptr %capacity.at
  %count.with = add i64 %count, 1
  %bytes.with = add i64 %bytes, %capacity
  %many = icmp ugt i64 %count.with, $CACHED_BLOCKS
  %heavy = icmp ugt i64 %bytes.with, $CACHED_BYTES
  %over = or i1 %many, %heavy
  br i1 %over, label %evict, label %walk
evict:
  %next = load ptr, ptr %block
  store ptr %next, ptr %link
  call void @block.free(ptr %block)
  br label %walk
done:
  ret void
}

define internal void @block.free(ptr %block) nounwind {
  %base.at = getelementptr %Block, ptr %block, i32 0, i32 2
  %base = load ptr, ptr %base.at
  call void @free(ptr %base)
  ret void
}

; The data of a new block from the system, or null.
define ptr @treadle.fresh(i64 %bytes, i1 %zeroed) nounwind {
start:
  %padded = add i64 %bytes, 128
  br i1 %zeroed, label %clean, label %dirty
clean:
  %zeros = call ptr @calloc(i64 %padded, i64 1)
  br label %obtained
dirty:
  %junk = call ptr @malloc(i64 %padded)
  br label %obtained
obtained:
  %base = phi ptr [%zeros, %clean], [%junk, %dirty]
  %none = icmp eq ptr %base, null
  br i1 %none, label %fail, label %align
align:
  %address = ptrtoint ptr %base to i64
  %negated = sub i64 0, %address
  %gap = and i64 %negated, 63
  %block = getelementptr i8, ptr %base, i64 %gap
  %base.at = getelementptr %Block, ptr %block, i32 0, i32 2
  store ptr %base, ptr %base.at
  %capacity.at = getelementptr %Block, ptr %block, i32 0, i32 3
  store i64 %bytes, ptr %capacity.at
  %source.at = getelementptr %Block, ptr %block, i32 0, i32 5
  store ptr null, ptr %source.at
  %data = getelementptr i8, ptr %block, i64 64
  %huge = icmp uge i64 %bytes, $HUGE_BYTES
  br i1 %huge, label %advise, label %done
advise:
  %mask = load i64, ptr @page.mask
  %page.gap = and i64 %negated, %mask
  %page = getelementptr i8, ptr %base, i64 %page.gap
  %length = sub i64 %bytes, %page.gap
  call i32 @madvise(ptr %page, i64 %length, i32 $HUGE_ADVICE)
  br label %done
done:
  ret ptr %data
fail:
  ret ptr null
}

; The data of a block that is on no list, or null.
define ptr @treadle.obtain(i64 %bytes, i1 %zeroed) nounwind {
start:
  %absurd = icmp slt i64 %bytes, 0
  br i1 %absurd, label %fail, label %choose
choose:
  %large = icmp uge i64 %bytes, $LARGE_BYTES
  br i1 %large, label %ask, label %fresh
ask:
  %cached = call ptr @cache.take(i64 %bytes)
  %missed = icmp eq ptr %cached, null
  br i1 %missed, label %fresh, label %reuse
reuse:
  %reused = getelementptr i8, ptr %cached, i64 64
  br i1 %zeroed, label %wipe, label %ready
wipe:
  call ptr @memset(ptr %reused, i32 0, i64 %bytes)
  br label %ready
ready:
  ret ptr %reused
fresh:
  %data = call ptr @treadle.fresh(i64 %bytes, i1 %zeroed)
  ret ptr %data
fail:
  ret ptr null
}

; Gives up a block that is on no list.
define void @treadle.discard(ptr %data) nounwind {
start:
  %block = getelementptr i8, ptr %data, i64 -64
  %source.at = getelementptr %Block, ptr %block, i32 0, i32 5
  %stock = load ptr, ptr %source.at
  %plain = icmp eq ptr %stock, null
  br i1 %plain, label %measure, label %give.back
give.back:
  %keep.at = getelementptr %Source, ptr %stock, i32 0, i32 1
  %keeper = load ptr, ptr %keep.at
  call void %keeper(ptr %stock, ptr %block)
  ret void
measure:
  %capacity.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %capacity = load i64, ptr %capacity.at
  %large = icmp uge i64 %capacity, $LARGE_BYTES
  br i1 %large, label %ask, label %drop
ask:
  %entered = call i1 @cache.enter()
  br i1 %entered, label %keep, label %drop
keep:
  %next = load ptr, ptr @cache
  store ptr %next, ptr %block
  store ptr %block, ptr @cache
  call void @cache.trim()
  store atomic i32 0, ptr @cache.lock release, align 4
  ret void
drop:
  call void @block.free(ptr %block)
  ret void
}

define internal ptr @supply(i64 %bytes, i1 %zeroed, i1 %result) nounwind {
start:
  %stock = call ptr @treadle.stock()
  %plain = icmp eq ptr %stock, null
  br i1 %plain, label %obtain, label %take
take:
  %taker = load ptr, ptr %stock
  %taken = call ptr %taker(ptr %stock, i64 %bytes, i1 %zeroed, i1 %result)
  ret ptr %taken
obtain:
  %data = call ptr @treadle.obtain(i64 %bytes, i1 %zeroed)
  %none = icmp eq ptr %data, null
  br i1 %none, label %done, label %note
note:
  call void @treadle.note(i64 %bytes)
  br label %done
done:
  ret ptr %data
}

define internal ptr @allocate(ptr %call, i64 %bytes, i1 %zeroed, i1 %result) nounwind {
start:
  %data = call ptr @supply(i64 %bytes, i1 %zeroed, i1 %result)
  %none = icmp eq ptr %data, null
  br i1 %none, label %done, label %push
push:
  %block = getelementptr i8, ptr %data, i64 -64
  %list = getelementptr %Call, ptr %call, i32 0, i32 1
  %next = load ptr, ptr %list
  store ptr %block, ptr %list
  store ptr %next, ptr %block
  %link.at = getelementptr %Block, ptr %block, i32 0, i32 1
  store ptr %list, ptr %link.at
  %owner.at = getelementptr %Block, ptr %block, i32 0, i32 4
  store ptr null, ptr %owner.at
  %alone = icmp eq ptr %next, null
  br i1 %alone, label %done, label %join
join:
  %next.link.at = getelementptr %Block, ptr %next, i32 0, i32 1
  store ptr %block, ptr %next.link.at
  br label %done
done:
  ret ptr %data
}

define ptr @treadle.allocate(ptr %call, i64 %bytes, i1 %zeroed) nounwind {
  %data = call ptr @allocate(ptr %call, i64 %bytes, i1 %zeroed, i1 false)
  ret ptr %data
}

define ptr @treadle.allocate_result(ptr %call, i64 %bytes, i1 %zeroed) nounwind {
  %data = call ptr @allocate(ptr %call, i64 %bytes, i1 %zeroed, i1 true)
  ret ptr %data
}

define ptr @treadle.carve(ptr %call, ptr %place, i64 %bytes, i1 %zeroed) nounwind {
start:
  %homeless = icmp eq ptr %place, null
  br i1 %homeless, label %allocate, label %prepare
prepare:
  br i1 %zeroed, label %wipe, label %ready
wipe:
  call void @treadle.clear(ptr %place, i64 %bytes)
  br label %ready
ready:
  ret ptr %place
allocate:
  %data = call ptr @allocate(ptr %call, i64 %bytes, i1 %zeroed, i1 false)
  ret ptr %data
}

define void @treadle.vacate(ptr %call, ptr %place, ptr %data) nounwind {
start:
  %placed = icmp eq ptr %place, %data
  br i1 %placed, label %done, label %release
release:
  call void @treadle.release(ptr %call, ptr %data)
  br label %done
done:
  ret void
}

define void @treadle.release(ptr %call, ptr %data) nounwind {
start:
  %block = getelementptr i8, ptr %data, i64 -64
  %next = load ptr, ptr %block
  %link.at = getelementptr %Block, ptr %block, i32 0, i32 1
  %link = load ptr, ptr %link.at
  store ptr %next, ptr %link
  %last = icmp eq ptr %next, null
  br i1 %last, label %done, label %join
join:
  %next.link.at = getelementptr %Block, ptr %next, i32 0, i32 1
  store ptr %link, ptr %next.link.at
  br label %done
done:
  call void @treadle.discard(ptr %data)
  ret void
}

define void @treadle.release_all(ptr %call) nounwind {
start:
  %list = getelementptr %Call, ptr %call, i32 0, i32 1
  br label %test
test:
  %block = load ptr, ptr %list
  %empty = icmp eq ptr %block, null
  br i1 %empty, label %done, label %release
release:
  %data = getelementptr i8, ptr %block, i64 64
  call void @treadle.release(ptr %call, ptr %data)
  br label %test
done:
  ret void
}
