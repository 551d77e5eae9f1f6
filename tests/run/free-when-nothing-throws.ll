; The way on which nothing throws has no instruction for the handlers, and two calls share one landing pad.
; emit: asm
declare i32 @__gxx_personality_v0(...)
declare i32 @work(i32)
declare void @tidy() nounwind

define i32 @twice(i32 %x) personality ptr @__gxx_personality_v0 {
  %a = invoke i32 @work(i32 %x) to label %next unwind label %pad
next:
  %b = invoke i32 @work(i32 %a) to label %done unwind label %pad
done:
  ret i32 %b
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @tidy()
  resume { ptr, i32 } %e
}
