; The allocator.
;
; A block's data is 64-byte aligned and follows a header. Each call keeps a list of its live blocks,
; so that nothing leaks when compiled code leaves early. Fresh pages cost more than most kernels,
; so the last few large blocks to be freed wait in a cache.

declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare ptr @memset(ptr, i32, i64)
declare i32 @madvise(ptr, i64, i32)

@cache = internal global ptr null
@cache.lock = internal global i32 0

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
  %data = getelementptr i8, ptr %block, i64 64
  %huge = icmp uge i64 %bytes, $HUGE_BYTES
  br i1 %huge, label %advise, label %done
advise:
  %page.gap = and i64 %negated, $PAGE_MASK
  %page = getelementptr i8, ptr %base, i64 %page.gap
  %length = sub i64 %bytes, %page.gap
  call i32 @madvise(ptr %page, i64 %length, i32 $HUGE_ADVICE)
  br label %done
done:
  ret ptr %data
fail:
  ret ptr null
}

; Gives up a block that is on no list.
define void @treadle.discard(ptr %data) nounwind {
start:
  %block = getelementptr i8, ptr %data, i64 -64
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

define ptr @treadle.allocate(ptr %call, i64 %bytes, i1 %zeroed) nounwind {
start:
  %data = call ptr @treadle.obtain(i64 %bytes, i1 %zeroed)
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
