package profiles

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// tracedText is one run as pre-aggregated text, in each of its styles.
type tracedText struct{ separate, joined, samples string }

// trace has Valgrind list every instruction that the program runs.
func (c textCase) trace() tracedText {
	log, f := c.file(""), harness.ReadELF(c, c.program.Main())
	harness.Must(c, "valgrind", "--tool=lackey", "--trace-mem=yes", "--log-file="+log, c.program.Main())
	var bias uint64
	if f.Type == elf.ET_DYN {
		bias = 0x108000 // where Valgrind loads a PIE
	}
	type step struct {
		name   string
		op     x86asm.Op
		inText bool
	}
	steps, file := map[uint64]step{}, harness.ReadFile(c, c.program.Main())
	describe := func(at uint64) step {
		if _, known := steps[at]; known {
			return steps[at]
		}
		s := step{name: fmt.Sprintf("X:%x", at)}
		for _, code := range f.Sections {
			if offset := at - bias - code.Addr; code.Flags&elf.SHF_EXECINSTR != 0 && offset < code.Size {
				inst, _ := x86asm.Decode(file[code.Offset+offset:], 64)
				s = step{fmt.Sprintf("%x", at-bias), inst.Op, code.Name == ".text"}
			}
		}
		steps[at] = s
		return s
	}

	separate, joined, samples := map[string]int{}, map[string]int{}, map[string]int{}
	var previous, next uint64
	var from, to step // of the latest taken branch
	for line := range strings.Lines(c.read(log)) {
		fields, isInstruction := strings.CutPrefix(strings.TrimSpace(line), "I  ")
		if !isInstruction {
			continue
		}
		address, length, _ := strings.Cut(fields, ",")
		at, _ := strconv.ParseUint(address, 16, 64)
		size, _ := strconv.ParseUint(length, 10, 64)
		if last := describe(previous); at != previous && (at != next || last.op == x86asm.JMP) {
			if from.name != "" && (from.name[0] != 'X' || to.name[0] != 'X') {
				runType, joinedType := "F", "T"
				if from.name[0] == 'X' {
					runType = "f"
				} else if from.op == x86asm.RET {
					joinedType = "R"
				}
				separate["B "+from.name+" "+to.name+" %[1]d %[1]d"]++
				separate[runType+" "+to.name+" "+last.name+" %d"]++
				joined[joinedType+" "+from.name+" "+to.name+" "+last.name+" %d"]++
			}
			from, to = last, describe(at)
		}
		if s := describe(at); s.inText {
			samples["S "+s.name+" %d"]++
		}
		previous, next = at, at+size
	}
	format := func(records map[string]int) string {
		var text strings.Builder
		for _, record := range slices.Sorted(maps.Keys(records)) {
			fmt.Fprintf(&text, record+"\n", records[record])
		}
		return text.String()
	}
	return tracedText{format(separate), format(joined), "E cycles:u\n" + format(samples)}
}
