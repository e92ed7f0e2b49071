package golang

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// writeNumbers gives the sample the same numbers as variables, in records, as read-only constants and in a string.
func writeNumbers(t *testing.T, dir string, numbers []uint64) {
	var list, records, text []byte
	for _, n := range numbers {
		list = fmt.Appendf(list, "%d, ", n)
		records = fmt.Appendf(records, "{%d, \"r\"}, ", n)
		text = binary.LittleEndian.AppendUint64(text, n)
	}
	source := fmt.Sprintf(`package main
var variables = []uint64{%[1]s}
var records = []record{%[2]s}
const text = %[3]q
//go:noinline
func localNumbers() [%[4]d]uint64 { local := [...]uint64{%[1]s}; local[len(variables)-1]++; return local }
//go:noinline
func boxed() []interface{} { return []interface{}{[2]uint64{%[5]d, %[6]d}, record{%[5]d, "r"}} }
`, list, records, text, len(numbers), numbers[0], numbers[1])
	harness.WriteFile(t, filepath.Join(dir, "numbers.go"), []byte(source))
}

func TestNumbersAreNotTakenForPointers(t *testing.T) {
	const count = 600
	for _, root := range roots(t) {
		v := variant{root: root}
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			dir := copySample(t, "numbers")
			// The first build tells where the second will have its functions.
			writeNumbers(t, dir, slices.Repeat([]uint64{1 << 22}, count))
			entries := func(p harness.Program) (all []uint64) {
				for _, s := range harness.ReadELF(t, p.Main()).Symtab {
					if s.Section == 0 || s.Size == 0 || s.Info&0xf != 2 {
						continue
					}
					if strings.Contains(s.Name, ".init") || s.Name == "runtime.main" || strings.HasPrefix(s.Name, "reflect.") {
						all = append(all, s.Value)
					} else if len(all) < count/2 {
						all = append(all, s.Value)
					}
				}
				return slices.Repeat(all, 2)[:count]
			}
			numbers := entries(v.make(t, dir, "build", "."))
			writeNumbers(t, dir, numbers)
			original := v.make(t, dir, "build", ".")
			if now := entries(original); !slices.Equal(now[:count/2], numbers[:count/2]) {
				t.Fatal("the numbers are no addresses of functions")
			}
			gobolt.Shuffled(t, original, 1).Expect(t, original.Output(t), "shuffled")
		})
	}
}
