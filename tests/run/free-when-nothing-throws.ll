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
; ---- expect ----
	.section .text,"ax",@progbits
	.balign 16
	.globl twice
	.type twice, @function
twice:
	.cfi_startproc
	.cfi_personality 0x9b, .L0_pointer
	.cfi_lsda 0x1b, .L3_2c
.L3_0:
	sub $8, %rsp
	.cfi_def_cfa_offset 16
	call work@PLT
	mov %eax, %edi
	call work@PLT
.L3_10:
	add $8, %rsp
	.cfi_def_cfa_offset 8
	ret
	.cfi_def_cfa_offset 16
.L3_15:
	mov %rax, %rdi
	mov %rdi, (%rsp)
	call tidy@PLT
	mov (%rsp), %rdi
	call _Unwind_Resume@PLT
.L3_2a:
	ud2
	.cfi_endproc
.L3_2c:
	.ascii "\377\233"
	.uleb128 .L3_2c_filters-.L3_2c_header
.L3_2c_header:
	.byte 1
	.uleb128 .L3_2c_actions-.L3_2c_sites
.L3_2c_sites:
	.uleb128 .L3_0-.L3_0, .L3_10-.L3_0, .L3_15-.L3_0, 0
	.uleb128 .L3_10-.L3_0, .L3_2a-.L3_10, .L3_0-.L3_0, 0
.L3_2c_actions:
.L3_2c_filters:
	.size twice, .-twice

	.section .data.rel.ro,"aw",@progbits
	.balign 8
.L0_pointer:
	.quad __gxx_personality_v0

	.section .note.GNU-stack,"",@progbits
