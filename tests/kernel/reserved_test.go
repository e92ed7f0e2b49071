package kernel

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

const reservedStart, reservedEnd = "__bolt_reserved_start", "__bolt_reserved_end"

func reserving(relocated bool) small {
	return small{relocated, ampleRoom, []string{"RESERVED_START=0", fmt.Sprint("RESERVED_END=", ampleRoom)}}
}

// linkProgram builds testdata/program.S in place of the kernel.
func (s small) linkProgram(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "program")
	harness.Must(t, slices.Concat([]string{"gcc", "testdata/program.S", "-o", path}, s.flags())...)
	return path
}

func usesReservedSpace(t *testing.T, in, out string) bool {
	before, after := parseImage(t, harness.ReadFile(t, in)), parseImage(t, harness.ReadFile(t, out))
	reserved := before.between(reservedStart, reservedEnd)
	return !slices.Equal(before.bytesIn(reserved), after.bytesIn(reserved)) &&
		slices.ContainsFunc(after.symbols, func(s elf.Symbol) bool { return isFunction(s) && reserved.has(s.Value) })
}

func TestKernelUsesReservedSpace(t *testing.T) {
	withAndWithout(t, func(t *testing.T, relocated bool) {
		in := reserving(relocated).link(t)
		out, _ := shuffle(t, in, 1)
		mustMatch(t, in, out)
		if !usesReservedSpace(t, in, out) {
			t.Error("no code is in the reserved space")
		}
	})
}

func TestProgramUsesReservedSpace(t *testing.T) {
	in := reserving(true).linkProgram(t)
	out, _ := shuffle(t, in, 1)
	if got, want := harness.Must(t, out).Stdout, harness.Must(t, in).Stdout; got != want {
		t.Errorf("printed %q, want %q", got, want)
	}
	if !usesReservedSpace(t, in, out) {
		t.Error("no code is in the reserved space")
	}
}

func TestBadReservedSpace(t *testing.T) {
	for text, defines := range map[string][]string{
		"no " + reservedEnd:   {"RESERVED_START=0"},
		"no " + reservedStart: {"RESERVED_END=64"},
		"is empty":            {"RESERVED_START=64", "RESERVED_END=64"},
		"is reversed":         {"RESERVED_START=64", "RESERVED_END=0"},
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			mustRefuse(t, small{true, ampleRoom, defines}.link(t), text)
			mustRefuse(t, small{false, ampleRoom, defines}.link(t), text)
			mustRefuse(t, small{true, ampleRoom, defines}.linkProgram(t), text)
		})
	}
}
