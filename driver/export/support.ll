; What the allocator and the thread pool get from Python, for code that runs without it.

declare i64 @sysconf(i32)
declare extern_weak i32 @sched_getaffinity(i32, i64, ptr)
declare i32 @pthread_atfork(ptr, ptr, ptr)
declare i32 @pthread_once(ptr, ptr)
declare extern_weak i32 @dladdr(ptr, ptr)
declare extern_weak ptr @dlopen(ptr, i32)
declare void @forget()
declare i32 @memory.start()
declare i64 @treadle.quota()

@once = internal global [2 x i64] [i64 $ONCE_INIT, i64 0]
@start.error = internal global i32 0
@processors = internal global i64 0
@treadle.limit = constant i64 $MOST_THREADS
@treadle.main_thread = constant i64 0  ; which no thread is, so that none handles signals

define i32 @treadle.enter_python() nounwind {
  ret i32 0
}

define i32 @treadle.handle_signals() nounwind {
  ret i32 0
}

define void @treadle.leave_python(i32 %state) nounwind {
  ret void
}

; Prepares the runtime at the first call. False if the process has no thread keys left.
define i1 @treadle.start() nounwind {
  call i32 @pthread_once(ptr @once, ptr @start)
  %error = load i32, ptr @start.error
  %ready = icmp eq i32 %error, 0
  ret i1 %ready
}

define internal void @start() nounwind {
start:
  %count = call i64 @count.processors()
  store i64 %count, ptr @processors
  br i1 $USES_RUNTIME, label %prepare, label %done
prepare:
  %error = call i32 @memory.start()
  store i32 %error, ptr @start.error
  call i32 @pthread_atfork(ptr null, ptr null, ptr @forget)
  br label %done
done:
  ret void
}

; Those that this process may run on, within its quota.
define internal i64 @count.processors() nounwind {
start:
  %mask = alloca <16 x i64>
  br i1 $LINUX, label %ask, label %online
ask:
  %quota = call i64 @treadle.quota()
  %error = call i32 @sched_getaffinity(i32 0, i64 128, ptr %mask)
  %bits = load <16 x i64>, ptr %mask
  %counts = call <16 x i64> @llvm.ctpop(<16 x i64> %bits)
  %allowed = call i64 @llvm.vector.reduce.add(<16 x i64> %counts)
  %told = icmp eq i32 %error, 0
  br i1 %told, label %done, label %online
online:
  %limit = phi i64 [$MOST_THREADS, %start], [%quota, %ask]
  %name = select i1 $LINUX, i32 84, i32 58  ; _SC_NPROCESSORS_ONLN, on Linux and on macOS
  %all = call i64 @sysconf(i32 %name)
  br label %done
done:
  %found = phi i64 [%allowed, %ask], [%all, %online]
  %most = phi i64 [%quota, %ask], [%limit, %online]
  %bounded = call i64 @llvm.smin(i64 %found, i64 %most)
  %some = call i64 @llvm.smax(i64 %bounded, i64 1)
  ret i64 %some
}

; The pool asks just before it starts workers. They outlive `dlclose`, so their code must too.
define i64 @treadle.processors() nounwind {
start:
  %library = alloca [4 x ptr]
  %is.dynamic = icmp ne ptr @dlopen, null
  %can.find = icmp ne ptr @dladdr, null
  %can.hold = and i1 %is.dynamic, %can.find
  br i1 %can.hold, label %find, label %done
find:
  %found = call i32 @dladdr(ptr @once, ptr %library)
  %lost = icmp eq i32 %found, 0
  br i1 %lost, label %done, label %hold
hold:
  %file = load ptr, ptr %library
  %flags = select i1 $LINUX, i32 5, i32 17  ; RTLD_LAZY | RTLD_NOLOAD
  call ptr @dlopen(ptr %file, i32 %flags)
  br label %done
done:
  %count = load i64, ptr @processors
  ret i64 %count
}

; How many ways to share the work, when a caller asks for `%wanted`.
define i64 @treadle.share(i64 %wanted) nounwind {
  %processors = load i64, ptr @processors
  %open = icmp sle i64 %wanted, 0
  %chosen = select i1 %open, i64 %processors, i64 %wanted
  %bounded = call i64 @llvm.smin(i64 %chosen, i64 $MOST_THREADS)
  ret i64 %bounded
}
