package x86

import (
	"math/rand/v2"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/gobolt/gobolt/internal/isa"
)

func TestCommonFormsAgreeWithTheDisassembler(t *testing.T) {
	random, compared := rand.NewChaCha8([32]byte{}), 0
	code := make([]byte, maxInstLen)
	for i := range 1 << 20 {
		random.Read(code)
		if i%2 == 0 {
			code[0] = 0x40 | code[0]&0xf
		}
		var got x86asm.Inst
		if !decodeCommon(code, &got) {
			continue
		}
		compared++
		var inst isa.Inst
		Arch{}.Decode(code, 0, &inst)
		want, ok := disassemble(code, &inst)
		if !ok || got.Op != want.Op || got.Args != want.Args || got.MemBytes != want.MemBytes {
			t.Fatalf("% x: got %v %#v of %d bytes, want %v %#v of %d", code, got.Op, got.Args, got.MemBytes, want.Op, want.Args, want.MemBytes)
		}
	}
	if compared < 100_000 {
		t.Errorf("only %d instructions had a common form", compared)
	}
}
