package verify

import (
	"path/filepath"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// Two words before a table lead into another function, as the ends of strings may.
const tableBehindText = `
.type other, @function
other: .cfi_startproc
	test %edi, %edi
	jz .Lnear
	js .Lfar
	ret
.Lnear: inc %eax
	ret
.Lfar: dec %eax
	ret
.cfi_endproc
.size other, . - other

.globl main
.type main, @function
main: .cfi_startproc
	and $1, %edi
	lea .Ltable(%rip), %rdx
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	jmp *%rax
.Leven: jmp other
.Lodd: xor %eax, %eax
	ret
.cfi_endproc
.size main, . - main

.section .rodata
.p2align 2
	.long .Lfar - .Ltable
	.ascii "some more of the"
	.long .Lnear - .Ltable
.Ltable: .long .Leven - .Ltable, .Lodd - .Ltable
.section .note.GNU-stack, ""
`

func TestTextIsNotTakenForMoreOfAJumpTable(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source, in, out := filepath.Join(dir, "table.s"), filepath.Join(dir, "in"), filepath.Join(dir, "out")
	harness.WriteFile(t, source, []byte(tableBehindText))
	harness.Must(t, "gcc", "-pie", "-o", in, source)
	gobolt.Must(t, "optimize", in, "-o", out, "--shuffle", "1", "--verify")
	harness.Must(t, out)
	if harness.ReadELF(t, out).Section(".rodata.gobolt") == nil {
		t.Error("the table was not copied")
	}
}
