// A file that has each table of a kernel, and never runs. Its code is in the
// order of its addresses, so the tables that must be sorted are.
#include "tables.h"

	.text
	.globl _text, _stext
_text:
_stext:
	bare startup_64
	mov $start_kernel, %rax
	jmp *%rax
	end startup_64

#ifdef FULL_LAYOUT
	// One of each reference that must follow when the text grows.
	bare pvh_start_xen
	.code32
	lea key - pvh_start_xen(%ebp), %eax
	mov $key - 0xffffffff80000000, %eax
	ljmp $8, $0
	.code64
	call start_kernel
	ud2
	end pvh_start_xen

	.pushsection .init.text, 1, "ax"
	function borders
	movabs $_etext - 1, %rax
	mov $orc_lookup, %rcx
	mov $orc_lookup_end, %rdx
	mov $__per_cpu_load, %rsi
	incl %gs:per_cpu(%rip)
	return
	end borders
	.section .data..percpu, "aw"
per_cpu: .quad leaf, key
	.section .note.Xen, "a", @note
	.long 4, 8, 1
	.asciz "Xen"
	.quad start_kernel
	.popsection
#endif

	function leaf
	lea 1(%rdi), %eax
	return
	end leaf

	function faults
	blocks
#ifdef INSIDE_INSTRUCTION
	.pushsection __ex_table, "a"
	.long 1f + 1 - ., 3f - ., 3
	.popsection
#endif
1:	may_fault 3f, 3, mov (%rsi), %rax
	test %eax, %eax
	je 2f
	may_fault 2f, 20, mov 8(%rsi), %rax
2:	may_fault 4f, 1, mov %rax, (%rdx)
	return
3:	mov $-14, %eax
	return
4:	xor %ecx, %ecx
	jmp 3b
	end faults
#ifdef ODD_EXCEPTIONS
	.pushsection __ex_table, "a"
	.long 0
	.popsection
#endif

	function static_calls
	blocks
	static_call 0, call __SCT__hook
	test %eax, %eax
	static_call 1, jne __SCT__hook
	cmp $7, %esi
	jb 1f
	static_call 1, jmp __SCT__hook
1:	site .retpoline_sites, call __x86_indirect_thunk_rax
	return
	end static_calls

	function jump_labels
	jump_label 1f, 0, xchg %ax, %ax
	inc %esi
1:	jump_label 2f, 1, jmp 2f
	dec %edx
2:	jump_label 4f, 0, .byte 0x0f, 0x1f, 0x44, 0, 0
	blocks
3:	return
4:	neg %rax
	jmp 3b
	end jump_labels

	function alternatives
	blocks
1:	.fill 3, 1, 0x90
2:	alternative 1b, 2b, 10, lfence
	alternative 1b, 2b, 11, stac
	test %esi, %esi
	je .Lhas
.Ltest:	jmp .Ltest_feature
.Ltested:
	alternative .Ltest, .Ltested, 117, jmp .Llacks
	alternative .Ltest, .Ltested, 12
.Lhas:	mov $1, %eax
	return
.Llacks:
	mov $2, %eax
	return
	end alternatives
#ifdef ODD_ALTERNATIVES
	.pushsection .altinstructions, "a"
	.fill 28, 1, 0x55
	.popsection
#endif

	function odds_and_ends
	blocks
	site .smp_locks, lock incl key(%rip)
	js 2f
	movabs $0x0123456789abcdef, %rax
	.pushsection runtime_ptr_table, "a"
	.long 1f - 8 - .
	.popsection
1:	cmp %rax, %rdi
	ja 3f
	mov $jump_labels, %rax
	return
2:	bug 10, 1
	not %rdi
	jmp 1b
3:	bug 20, 0
	end odds_and_ends

#ifdef OUTLINED
	// As GCC leaves a function whose only use is a tail call from a cold part.
	function starts
	test %edi, %edi
	{disp32} jne starts.cold
1:	return
	end starts

	.balign 16, 0x90
	.type starts.part.0, @function
starts.part.0:
	orc 8
	blocks
	{disp32} jmp .Lin_thunk
	end starts.part.0

	.balign 16, 0x90
	.type starts.cold, @function
starts.cold:
	orc 8
	test %esi, %esi
	{disp32} je 1b
	{disp32} jmp starts.part.0
	end starts.cold

	.balign 16, 0xcc
	bare retbleed_untrain_ret
	lfence
.Lin_thunk:
	ret
	int3
	end retbleed_untrain_ret
#endif

	.irp name, quirk, unprobed, plain1, plain2, plain3, plain4, plain5, plain6
	function \name
	blocks
	return
	end \name
	.endr

	.balign 16, 0x90
	.globl __sched_text_start, __sched_text_end
__sched_text_start:
	.irp name, schedule, yield
	function \name
	blocks
	return
	end \name
	.endr
	.balign 16, 0x90
__sched_text_end:

	.irp name, __fentry__, __x86_return_thunk
	.balign 16, 0xcc
	bare \name
	ret
	int3
	end \name
	.endr
	.balign 16, 0xcc
	bare __x86_indirect_thunk_rax
	jmp *%rax
	end __x86_indirect_thunk_rax
	.balign 16, 0xcc
	bare __SCT__hook
	{disp32} jmp leaf
	.byte 0x0f, 0xb9, 0xcc
	end __SCT__hook

	.balign 16, 0xcc
.Lroom:	.fill ROOM, 1, 0xcc
#include "reserved.h"

	.section .init.text, "ax"
	.globl _sinittext, _einittext
_sinittext:
	.irp name, start_kernel, console_init
	function \name
	blocks
	site .call_sites, call faults
	return
	end \name
	.endr
_einittext:

	.section .altinstr_aux, "ax"
.Ltest_feature:
	orc 8
	testb $1, key(%rip)
	jnz .Lhas
	jmp .Llacks
	orc 0

	.section .rodata
	.globl linux_banner
linux_banner:
	.asciz "Linux version 6.12.0\n"
file_name:
	.asciz "small.S"
#include "kallsyms.h"

	.data
	.balign 8
key:	.quad 0, 0
__SCK__hook:
	.quad leaf, 0
operations:
	.quad faults, static_calls, alternatives, odds_and_ends, plain1

	export __ksymtab, faults
	export __ksymtab, key
#ifdef FULL_LAYOUT
	export __ksymtab, per_cpu
#endif
	export __ksymtab_gpl, jump_labels
	.section .static_call_tramp_key, "a"
	.long __SCT__hook - ., __SCK__hook - .
	.section .initcall, "a"
	.long start_kernel - ., plain2 - .
	.section .con_initcall, "a"
	.long console_init - .
	.section .pci_fixup, "a"
	.long 0x12378086, 0, 0, quirk - .
	.section _kprobe_blacklist, "a"
	.quad unprobed
	.section .orc_header, "a"
	.long 0xbf325dfe, 0x3bd61b58, 0xc6a5a92c, 0x25a6a55b, 0x24feb3ea
#ifdef ODD_ORC
	.long 0
#endif
#ifdef SCRATCH
	.section .init.scratch, "aw"
workarea:
	.zero 8192
	.data
	.quad workarea
#endif
	.bss
	.zero 4096
