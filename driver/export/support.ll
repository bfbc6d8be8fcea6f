; What the thread pool gets from Python, for code that runs without it.

declare i64 @sysconf(i32)
declare extern_weak i32 @sched_getaffinity(i32, i64, ptr)
declare i32 @pthread_atfork(ptr, ptr, ptr)
declare void @forget()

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

; Those that this process may run on. The first call also prepares the pool for a fork.
define i64 @treadle.processors() nounwind {
start:
  %mask = alloca <16 x i64>
  %known = load atomic i64, ptr @processors monotonic, align 8
  %first = icmp eq i64 %known, 0
  br i1 %first, label %prepare, label %done
prepare:
  call i32 @pthread_atfork(ptr null, ptr null, ptr @forget)
  br i1 $LINUX, label %ask, label %online
ask:
  %error = call i32 @sched_getaffinity(i32 0, i64 128, ptr %mask)
  %bits = load <16 x i64>, ptr %mask
  %counts = call <16 x i64> @llvm.ctpop(<16 x i64> %bits)
  %allowed = call i64 @llvm.vector.reduce.add(<16 x i64> %counts)
  %told = icmp eq i32 %error, 0
  br i1 %told, label %keep, label %online
online:
  %name = select i1 $LINUX, i32 84, i32 58  ; _SC_NPROCESSORS_ONLN, on Linux and on macOS
  %all = call i64 @sysconf(i32 %name)
  br label %keep
keep:
  %found = phi i64 [%allowed, %ask], [%all, %online]
  %some = call i64 @llvm.smax(i64 %found, i64 1)
  store atomic i64 %some, ptr @processors monotonic, align 8
  br label %done
done:
  %count = phi i64 [%known, %start], [%some, %keep]
  ret i64 %count
}

; How many ways to share the work, when a caller asks for `%wanted`.
define i64 @treadle.share(i64 %wanted) nounwind {
  %processors = call i64 @treadle.processors()
  %open = icmp sle i64 %wanted, 0
  %chosen = select i1 %open, i64 %processors, i64 %wanted
  %bounded = call i64 @llvm.smin(i64 %chosen, i64 $MOST_THREADS)
  ret i64 %bounded
}
