; The CPU quota of this process's control groups, where Linux usually mounts them.

declare ptr @fopen(ptr, ptr)
declare i32 @fclose(ptr)
declare ptr @fgets(ptr, i32, ptr)
declare i32 @fscanf(ptr, ptr, ...)
declare i32 @snprintf(ptr, i64, ptr, ...)
declare ptr @strchr(ptr, i32)
declare ptr @strrchr(ptr, i32)
declare i64 @strcspn(ptr, ptr)
declare ptr @strstr(ptr, ptr)

@groups = private constant [18 x i8] c"/proc/self/cgroup\00"
@v2 = private constant [25 x i8] c"/sys/fs/cgroup%s/cpu.max\00"
@v1.quota = private constant [38 x i8] c"/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us\00"
@v1.period = private constant [39 x i8] c"/sys/fs/cgroup/cpu%s/cpu.cfs_period_us\00"
@reading = private constant [3 x i8] c"re\00"
@numbers = private constant [10 x i8] c"%lld %lld\00"
@newline = private constant [2 x i8] c"\0A\00"
@no.controller = private constant [4 x i8] c"::/\00"
@cpu.alone = private constant [6 x i8] c":cpu:\00"
@cpu.first = private constant [6 x i8] c":cpu,\00"
@cpu.last = private constant [6 x i8] c",cpu:\00"
@cpu.between = private constant [6 x i8] c",cpu,\00"

; In processors, rounded up: the least of any group that holds this process.
define i64 @treadle.quota() nounwind {
start:
  %line = alloca [1024 x i8]
  %file = call ptr @fopen(ptr @groups, ptr @reading)
  %absent = icmp eq ptr %file, null
  br i1 %absent, label %none, label %next
next:
  %least = phi i64 [$MOST_THREADS, %start], [%least, %look], [%lower, %climb]
  %read = call ptr @fgets(ptr %line, i32 1024, ptr %file)
  %ended = icmp eq ptr %read, null
  br i1 %ended, label %done, label %look
look:
  %length = call i64 @strcspn(ptr %line, ptr @newline)
  %end = getelementptr i8, ptr %line, i64 %length
  store i8 0, ptr %end
  %group = call ptr @strchr(ptr %line, i32 47)
  %has.group = icmp ne ptr %group, null
  %matters = call i1 @limits.cpu(ptr %line)
  %usable = and i1 %has.group, %matters
  br i1 %usable, label %climb, label %next
climb:
  %so.far = phi i64 [%least, %look], [%lower, %shorten]
  %own = call i64 @quota.of(ptr %group)
  %lower = call i64 @llvm.smin(i64 %so.far, i64 %own)
  %slash = call ptr @strrchr(ptr %group, i32 47)
  %top = icmp eq ptr %slash, null
  br i1 %top, label %next, label %shorten
shorten:
  store i8 0, ptr %slash
  br label %climb
done:
  call i32 @fclose(ptr %file)
  ret i64 %least
none:
  ret i64 $MOST_THREADS
}

; Whether a line such as `0::/path` or `3:cpu,cpuacct:/path` is for version 2, or lists `cpu`.
define internal i1 @limits.cpu(ptr %line) nounwind {
  %no.controller = call i1 @contains(ptr %line, ptr @no.controller)
  %cpu.alone = call i1 @contains(ptr %line, ptr @cpu.alone)
  %cpu.first = call i1 @contains(ptr %line, ptr @cpu.first)
  %cpu.last = call i1 @contains(ptr %line, ptr @cpu.last)
  %cpu.between = call i1 @contains(ptr %line, ptr @cpu.between)
  %a = or i1 %no.controller, %cpu.alone
  %b = or i1 %a, %cpu.first
  %c = or i1 %b, %cpu.last
  %any = or i1 %c, %cpu.between
  ret i1 %any
}

define internal i1 @contains(ptr %text, ptr %part) nounwind {
  %at = call ptr @strstr(ptr %text, ptr %part)
  %found = icmp ne ptr %at, null
  ret i1 %found
}

; With no limit, a group's quota is `max`, or -1.
define internal i64 @quota.of(ptr %group) nounwind {
start:
  %figures = alloca [3 x i64]
  store [3 x i64] zeroinitializer, ptr %figures
  %period.at = getelementptr i64, ptr %figures, i64 1
  call void @scan(ptr @v2, ptr %group, ptr %figures)
  call void @scan(ptr @v1.quota, ptr %group, ptr %figures)
  call void @scan(ptr @v1.period, ptr %group, ptr %period.at)
  %quota = load i64, ptr %figures
  %period = load i64, ptr %period.at
  %smaller = call i64 @llvm.smin(i64 %quota, i64 %period)
  %limited = icmp sgt i64 %smaller, 0
  br i1 %limited, label %divide, label %free
divide:
  %under = sub i64 %quota, 1
  %whole = udiv i64 %under, %period
  %processors = add i64 %whole, 1
  ret i64 %processors
free:
  ret i64 $MOST_THREADS
}

; Reads up to two numbers from one of a group's files, if it is there.
define internal void @scan(ptr %format, ptr %group, ptr %first) nounwind {
start:
  %path = alloca [1100 x i8]
  call i32 (ptr, i64, ptr, ...) @snprintf(ptr %path, i64 1100, ptr %format, ptr %group)
  %file = call ptr @fopen(ptr %path, ptr @reading)
  %absent = icmp eq ptr %file, null
  br i1 %absent, label %done, label %read
read:
  %second = getelementptr i64, ptr %first, i64 1
  call i32 (ptr, ptr, ...) @fscanf(ptr %file, ptr @numbers, ptr %first, ptr %second)
  call i32 @fclose(ptr %file)
  br label %done
done:
  ret void
}
