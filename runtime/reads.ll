; What entry stubs call to make a function's reads again: see stub/reads.py.

declare ptr @PyDict_GetItem(ptr, ptr)
declare i32 @PyContextVar_Get(ptr, ptr, ptr)
declare ptr @PyCapsule_GetPointer(ptr, ptr)
declare ptr @PyCapsule_GetName(ptr)
declare ptr @PyErr_Occurred()
declare i32 @PyErr_ExceptionMatches(ptr)
declare void @PyErr_Clear()
declare void @Py_DecRef(ptr)
@PyExc_Exception = external global ptr

; A borrowed reference to a dict's item, or null. Its position among the entries goes to `%hint`,
; or -1 if the key there is only an equal string, and then it is not searched for again.
define ptr @treadle.look_up(ptr %dict, ptr %key, ptr %hint) nounwind {
start:
  %value = call ptr @PyDict_GetItem(ptr %dict, ptr %key)
  %keys.at = getelementptr i8, ptr %dict, i64 $DICT_KEYS
  %keys = load ptr, ptr %keys.at
  %kind.at = getelementptr i8, ptr %keys, i64 $KEYS_KIND
  %kind = load i8, ptr %kind.at
  %strings = icmp eq i8 %kind, $STRING_KEYS
  %old = load i64, ptr %hint
  %hopeful = icmp sge i64 %old, 0
  %present = icmp ne ptr %value, null
  %possible = and i1 %strings, %present
  %worthwhile = and i1 %possible, %hopeful
  br i1 %worthwhile, label %search, label %end
search:
  store i64 -1, ptr %hint
  %count.at = getelementptr i8, ptr %keys, i64 $KEYS_COUNT
  %count = load i64, ptr %count.at
  %log.at = getelementptr i8, ptr %keys, i64 $KEYS_LOG_BYTES
  %log = load i8, ptr %log.at
  %log.wide = zext i8 %log to i64
  %bytes = shl i64 1, %log.wide
  %index = getelementptr i8, ptr %keys, i64 $KEYS_INDEX
  %entries = getelementptr i8, ptr %index, i64 %bytes
  br label %test
test:
  %n = phi i64 [0, %search], [%next, %compare]
  %done = icmp eq i64 %n, %count
  br i1 %done, label %end, label %compare
compare:
  %next = add i64 %n, 1
  %pair = getelementptr {ptr, ptr}, ptr %entries, i64 %n
  %there = load ptr, ptr %pair
  %hit = icmp eq ptr %there, %key
  br i1 %hit, label %note, label %test
note:
  store i64 %n, ptr %hint
  br label %end
end:
  ret ptr %value
}

; Whether a dict lacks an interned string. It probes as CPython does, which is quicker than asking.
; If so, and its keys have a version, `%hint` gets that plus 1: a stub need not ask while it lasts.
define i1 @treadle.lacks(ptr %dict, ptr %key, ptr %hint) nounwind {
start:
  %keys.at = getelementptr i8, ptr %dict, i64 $DICT_KEYS
  %keys = load ptr, ptr %keys.at
  %kind.at = getelementptr i8, ptr %keys, i64 $KEYS_KIND
  %kind = load i8, ptr %kind.at
  %size.at = getelementptr i8, ptr %keys, i64 $KEYS_LOG_SIZE
  %size.log = load i8, ptr %size.at
  %strings = icmp eq i8 %kind, $STRING_KEYS
  %modest = icmp ult i8 %size.log, 16
  %usual = and i1 %strings, %modest
  br i1 %usual, label %begin, label %ask
begin:
  %hash.at = getelementptr i8, ptr %key, i64 $STRING_HASH
  %hash = load i64, ptr %hash.at
  %log = zext i8 %size.log to i64
  %size = shl i64 1, %log
  %mask = sub i64 %size, 1
  %wide = icmp uge i8 %size.log, 8
  %index = getelementptr i8, ptr %keys, i64 $KEYS_INDEX
  %doubled = add i64 %size, %size
  %bytes = select i1 %wide, i64 %doubled, i64 %size
  %entries = getelementptr i8, ptr %index, i64 %bytes
  br label %probe
probe:
  %spot = phi i64 [%hash, %begin], [%spot.next, %onward]
  %perturb = phi i64 [%hash, %begin], [%perturb.next, %onward]
  %i = and i64 %spot, %mask
  br i1 %wide, label %two.bytes, label %one.byte
one.byte:
  %byte.at = getelementptr i8, ptr %index, i64 %i
  %byte = load i8, ptr %byte.at
  %small = sext i8 %byte to i64
  br label %judge
two.bytes:
  %short.at = getelementptr i16, ptr %index, i64 %i
  %short = load i16, ptr %short.at
  %large = sext i16 %short to i64
  br label %judge
judge:
  %n = phi i64 [%small, %one.byte], [%large, %two.bytes]
  %empty = icmp eq i64 %n, -1
  br i1 %empty, label %yes, label %taken
taken:
  %deleted = icmp slt i64 %n, 0
  br i1 %deleted, label %onward, label %compare
compare:
  %pair = getelementptr {ptr, ptr}, ptr %entries, i64 %n
  %other = load ptr, ptr %pair
  %other.at = getelementptr i8, ptr %other, i64 $STRING_HASH
  %other.hash = load i64, ptr %other.at
  %alike = icmp eq i64 %other.hash, %hash
  br i1 %alike, label %ask, label %onward
onward:
  %perturb.next = lshr i64 %perturb, 5
  %five = mul i64 %i, 5
  %moved = add i64 %five, %perturb.next
  %spot.next = add i64 %moved, 1
  br label %probe
yes:
  %version.at = getelementptr i8, ptr %keys, i64 $KEYS_VERSION
  %version = load i32, ptr %version.at
  %version.wide = zext i32 %version to i64
  %version.next = add i64 %version.wide, 1
  %numbered = icmp ne i32 %version, 0
  %note = select i1 %numbered, i64 %version.next, i64 0
  store i64 %note, ptr %hint
  ret i1 true
ask:
  %value = call ptr @PyDict_GetItem(ptr %dict, ptr %key)
  %absent = icmp eq ptr %value, null
  ret i1 %absent
}

; Whether NumPy raises for none of some events, which are the lowest of their three bits each.
define i1 @treadle.is_quiet(ptr %variable, ptr %default, i32 %events) nounwind {
start:
  %result = alloca ptr
  %status = call i32 @PyContextVar_Get(ptr %variable, ptr null, ptr %result)
  %failed = icmp ne i32 %status, 0
  br i1 %failed, label %no, label %got
got:  ; the context, or the variable, still holds it
  %capsule = load ptr, ptr %result
  %references = load i32, ptr %capsule
  %mortal = icmp sgt i32 %references, 0
  %one = zext i1 %mortal to i32
  %fewer = sub i32 %references, %one
  store i32 %fewer, ptr %capsule
  %usual = icmp eq ptr %capsule, %default
  br i1 %usual, label %yes, label %open
open:  ; "raise" is 2, "call" is 3 and "log" is 5
  %name = call ptr @PyCapsule_GetName(ptr %capsule)
  %settings = call ptr @PyCapsule_GetPointer(ptr %capsule, ptr %name)
  %modes = load i32, ptr %settings
  %twos = lshr i32 %modes, 1
  %fours = lshr i32 %modes, 2
  %fives = and i32 %fours, %modes
  %loud = or i32 %twos, %fives
  %clashes = and i32 %loud, %events
  %quiet = icmp eq i32 %clashes, 0
  ret i1 %quiet
yes:
  ret i1 true
no:
  ret i1 false
}

; Drops each reference in some slots, any of which may be null.
define void @treadle.forget(ptr %slots, i64 %count) nounwind {
start:
  br label %visit
visit:
  %n = phi i64 [0, %start], [%next, %onward]
  %place = getelementptr ptr, ptr %slots, i64 %n
  %object = load ptr, ptr %place
  %none = icmp eq ptr %object, null
  br i1 %none, label %onward, label %drop
drop:
  %references = load i32, ptr %object
  %shared = icmp sgt i32 %references, 1
  br i1 %shared, label %lessen, label %last
lessen:
  %fewer = sub i32 %references, 1
  store i32 %fewer, ptr %object
  br label %onward
last:
  call void @Py_DecRef(ptr %object)
  br label %onward
onward:
  %next = add i64 %n, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %end, label %visit
end:
  ret void
}

; Clears the error of a read, which Python will make again. False if it is one such as Ctrl-C.
define i1 @treadle.recover() nounwind {
start:
  %error = call ptr @PyErr_Occurred()
  %clean = icmp eq ptr %error, null
  br i1 %clean, label %yes, label %judge
judge:
  %ordinary = load ptr, ptr @PyExc_Exception
  %matches = call i32 @PyErr_ExceptionMatches(ptr %ordinary)
  %urgent = icmp eq i32 %matches, 0
  br i1 %urgent, label %no, label %clear
clear:
  call void @PyErr_Clear()
  br label %yes
yes:
  ret i1 true
no:
  ret i1 false
}
