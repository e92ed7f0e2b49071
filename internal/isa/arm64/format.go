package arm64

import (
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// hintNames are those that arm64asm knows only by number, or not at all.
var hintNames = map[word]string{
	btiC: "bti c", btiC + 0x40: "bti j", btiC + 0x80: "bti jc", paciasp: "paciasp", pacibsp: "pacibsp",
	0xd50323bf: "autiasp", 0xd50323ff: "autibsp", 0xd65f0bff: "retaa", 0xd65f0fff: "retab",
	pacm: "pacm", paciasppc: "paciasppc", pacibsppc: "pacibsppc", pacnbiasppc: "pacnbiasppc", pacnbibsppc: "pacnbibsppc",
}

// Format returns the instruction at the start of code in GNU syntax, or as a directive if its name is not known.
func (a Arch) Format(code []byte, at addr.In) string {
	if len(code) < instSize {
		return fmt.Sprintf(".byte %# x", code)
	}
	w := wordAt(code, 0)
	if name, has := hintNames[w]; has {
		return name
	}
	if w.hasSignerDistance() {
		names := [...]string{"retaasppc", "retabsppc", "autiasppc", "autibsppc"}
		return fmt.Sprintf("%s %#x", names[w.bits(31, 1)<<1|w.bits(21, 1)], uint64(w.signer(at)))
	}
	full, err := arm64asm.Decode(code)
	if err != nil {
		return fmt.Sprintf(".inst %#08x", uint32(w))
	}
	text := strings.TrimSpace(arm64asm.GNUSyntax(full))
	var inst isa.Inst
	a.Decode(code, at, &inst)
	if inst.Field != isa.NoField {
		// arm64asm prints a distance.
		text = fmt.Sprintf("%s%#x", text[:strings.LastIndexByte(text, ' ')+1], uint64(inst.Target))
	}
	return text
}
