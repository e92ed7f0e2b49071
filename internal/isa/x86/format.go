package x86

import (
	"fmt"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// Format returns the instruction at the start of code in GNU syntax, or as a
// .byte directive if its name is not known. A RIP-relative operand's address
// follows as a comment.
func (a Arch) Format(code []byte, at addr.In) string {
	if len(code) == 0 {
		return ""
	}
	var inst isa.Inst
	a.Decode(code, at, &inst)
	code = code[:inst.Len]
	if inst.Flow == isa.LandingMark {
		return "endbr64"
	}
	text := byteDirective(code)
	if full, ok := disassemble(code, &inst); ok {
		text = strings.TrimSpace(x86asm.GNUSyntax(full, uint64(at), nil))
		if _, direct := full.Args[0].(x86asm.Rel); direct {
			// x86asm prints a distance, not a target, at address 0.
			return text[:strings.LastIndexByte(text, ' ')+1] + inst.Target.String()
		}
	}
	if inst.Field != isa.NoField {
		text += " # " + inst.Target.String()
	}
	return text
}

func byteDirective(code []byte) string {
	return ".byte " + strings.ReplaceAll(fmt.Sprintf("% #x", code), " ", ",")
}

// disassemble asks x86asm for the operands of an instruction that Decode has
// measured, corrects its known mistakes, and fails where they are beyond that.
func disassemble(code []byte, inst *isa.Inst) (x86asm.Inst, bool) {
	code = code[:inst.Len]
	if inst.Flow == isa.Invalid || misnamed(code) {
		return x86asm.Inst{}, false
	}
	full, err := x86asm.Decode(code, 64)
	if err != nil || full.Op == 0 || full.Len != len(code) {
		return x86asm.Inst{}, false
	}
	for i, arg := range full.Args {
		if mem, ok := arg.(x86asm.Mem); ok {
			if inst.Field != isa.NoField {
				mem.Base = x86asm.RIP // lost under VEX and EVEX
			}
			if inst.DispSize != 8 {
				mem.Disp = int64(int32(mem.Disp)) // disp32 comes zero-extended
			}
			full.Args[i] = mem
		}
	}
	return full, true
}

// misnamed reports whether x86asm may take the instruction for another one.
func misnamed(code []byte) bool {
	var w window
	copy(w[:], code)
	d := decoder{w: &w}
	d.readPrefixes()
	selected := d.prefixes&(prefixOperandSize|prefixRep|prefixRepne) != 0
	switch lead, op := d.next(), d.next(); {
	case lead == 0x62:
		return op&7 > 3 // the maps of AVX512-FP16
	case lead == 0x0f && op == 0xae:
		fsgsbase := d.prefixes&prefixRep != 0 && d.next()&0xe0 == 0xc0
		return selected && !fsgsbase
	case lead == 0x0f && op == 0x01:
		return selected
	}
	return false
}
