package kernel

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	tables "github.com/gobolt/gobolt/internal/table/kernel"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestVerifyRejectsFlippedBits(t *testing.T) {
	const flips = 100
	withAndWithout(t, func(t *testing.T, relocated bool) {
		in := small{relocated: relocated, room: ampleRoom}.link(t)
		out, _ := shuffle(t, in, 1)
		f := harness.NewFlipper(t, in, out)
		copied, remade := f.InstructionBits(t)
		f.ExpectRejected(t, "copied instructions", copied, flips)
		f.ExpectRejected(t, "new jumps", remade, flips)
		f.ExpectRejected(t, "ORC rules", orcBits(t, f), flips)

		stored, err := tables.StoredTables(f.Old)
		if err != nil || len(stored) == 0 {
			t.Fatalf("no tables: %v", err)
		}
		for _, table := range stored {
			f.ExpectRejected(t, table.Name, harness.BitsIn(table.Start, table.Size()), flips/10)
		}
		_, arrays, err := tables.StoredKallsyms(f.New)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"num_syms", "offsets", "names", "markers"} {
			f.ExpectRejected(t, "kallsyms_"+name, harness.BitsIn(arrays[name].Start, arrays[name].Size()), flips/4)
		}
	})
}

// orcBits returns the bits of the rules that hold at the start of some copied code.
func orcBits(t *testing.T, f *harness.Flipper) (bits []harness.Bit) {
	const placeSize, ruleSize = 4, 6
	m, places, rules := parseImage(t, f.New.Data), f.New.Section(".orc_unwind_ip"), f.New.Section(".orc_unwind")
	var starts []uint64
	for at := places.Start; at < places.End; at += placeSize {
		starts = append(starts, m.rel(uint64(at)))
	}
	for i := range f.Map.Fragments {
		for s := range f.Map.Fragments[i].Spans {
			if behind, _ := slices.BinarySearch(starts, uint64(s.Out)+1); behind > 0 && s.Kind == addrmap.Copied && s.OutSize > 0 {
				bits = append(bits, harness.BitsIn(rules.Start+addr.In((behind-1)*ruleSize), ruleSize)...)
			}
		}
	}
	return bits
}

func TestVerifyAcceptsSmallKernels(t *testing.T) {
	withAndWithout(t, func(t *testing.T, relocated bool) {
		in := small{relocated: relocated, room: ampleRoom}.link(t)
		for seed := 1; seed <= 3; seed++ {
			once, _ := shuffle(t, in, seed)
			twice, _ := shuffle(t, once, seed+1)
			harness.NewFlipper(t, in, once)
			harness.NewFlipper(t, once, twice)
		}
		reversed := filepath.Join(t.TempDir(), "reversed")
		gobolt.Must(t, in, "-o", reversed, "-reorder-blocks=reverse")
		harness.NewFlipper(t, in, reversed)
	})
}
