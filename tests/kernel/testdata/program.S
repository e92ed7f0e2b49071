// A program with reserved space. It prints a sum.
	.text
	.globl main
	.type main, @function
main:	.cfi_startproc
	push %rbx
	.cfi_adjust_cfa_offset 8
	mov $10, %edi
	call sum
	lea format(%rip), %rdi
	mov %eax, %esi
	xor %eax, %eax
	call printf@PLT
	xor %eax, %eax
	pop %rbx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
	.size main, . - main

	.type sum, @function
sum:	.cfi_startproc
	xor %eax, %eax
1:	test $1, %edi
	jz 2f
	add %edi, %eax
2:	dec %edi
	jnz 1b
	ret
	.cfi_endproc
	.size sum, . - sum

	.balign 16, 0xcc
.Lroom:	.fill ROOM, 1, 0xcc
#include "reserved.h"

	.section .rodata
format:	.asciz "%d\n"
	.section .note.GNU-stack, ""
