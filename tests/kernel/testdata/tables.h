// Assembler macros that make entries of the kernel's tables, as Linux 6.12 lays them out.

// site TABLE, INSTRUCTION lists an instruction in a table of plain distances.
.macro site table, instruction:vararg
.Lsite\@:
	\instruction
	.pushsection \table, "a"
	.long .Lsite\@ - .
	.popsection
.endm

// orc DEPTH says that the caller's stack pointer is DEPTH above ours from here on. 0 says nothing.
.macro orc depth
.Lorc\@:
	.pushsection .orc_unwind_ip, "a"
	.long .Lorc\@ - .
	.section .orc_unwind, "a"
	.short \depth, 0
	.if \depth
	.byte 5, 2
	.else
	.byte 0, 0
	.endif
	.popsection
.endm

.macro bare name
	.globl \name
	.type \name, @function
\name:	orc 8
.endm

.macro function name
	.balign 16, 0x90
	.type __pfx_\name, @function
__pfx_\name:
	.fill 16, 1, 0x90
	.size __pfx_\name, 16
	bare \name
	site .ibt_endbr_seal, endbr64
.Lmcount\@:
	site .call_sites, call __fentry__
	.pushsection __mcount_loc, "a"
	.quad .Lmcount\@
	.popsection
.endm

.macro end name
	.size \name, . - \name
	orc 0
.endm

.macro return
	site .return_sites, jmp __x86_return_thunk
.endm

.macro may_fault fixup, type, instruction:vararg
	site __ex_table, \instruction
	.pushsection __ex_table, "a"
	.long \fixup - ., \type
	.popsection
.endm

.macro static_call flags, instruction:vararg
	site .static_call_sites, \instruction
	.pushsection .static_call_sites, "a"
	.long __SCK__hook + \flags - .
	.popsection
.endm

.macro jump_label target, flags, instruction:vararg
	site __jump_table, \instruction
	.pushsection __jump_table, "a"
	.long \target - .
	.quad key + \flags - .
	.popsection
.endm

// alternative SITE, END, FEATURE, REPLACEMENT offers other code for SITE..END.
.macro alternative start, stop, feature, replacement:vararg
	.pushsection .altinstr_replacement, "ax"
.Lnew\@:
	\replacement
.Lnew_end\@:
	.section .altinstructions, "a"
	.long \start - ., .Lnew\@ - .
	.short \feature
#ifndef OLD_ALTERNATIVES
	.short 0
#endif
	.byte \stop - \start, .Lnew_end\@ - .Lnew\@
	.popsection
.endm

.macro bug line, flags
	site __bug_table, ud2
	.pushsection __bug_table, "a"
	.long file_name - .
	.short \line, \flags
	.popsection
.endm

.macro export table, name
	.pushsection __ksymtab_strings, "a"
.Lname\@:
	.asciz "\name"
	.section \table, "a"
	.long \name - ., .Lname\@ - ., 0
	.popsection
.endm

// blocks makes several blocks at two depths of the stack, too far apart for a short jump.
.macro blocks
	push %rbx
	orc 16
	.irp n, 1, 2, 3, 4
	cmp $\n, %edi
	jne .Lnext\@_\n
	.rept 6
	add $0x1000 * \n + serial, %rax
	.endr
	.set serial, serial + 1
	site .call_sites, call leaf
.Lnext\@_\n:
	.endr
	pop %rbx
	orc 8
.endm
.set serial, 0
