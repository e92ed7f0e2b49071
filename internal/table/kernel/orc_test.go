package kernel

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/program"
)

const orcTestBase = 0xffffffff81000000

func orcCall(spOffset int16) orcRule {
	return orcRule{spOffset: spOffset, registers: orcRegSP, flags: 2}
}

// orcRuleAt searches as the kernel does, for the last row that is not behind a.
func orcRuleAt[A addr.In | addr.Out](rows []orcRow[A], a A) (rule orcRule) {
	for _, row := range rows {
		if row.at <= a {
			rule = row.rule
		}
	}
	return rule
}

func TestORCDecodesBothLayouts(t *testing.T) {
	for layout, flags := range map[orcLayout]byte{orcTwoBitType: 0, orcThreeBitType: 2} {
		rows, err := decodeORC(layout, orcTestBase, []byte{0xf0, 0xff, 0xff, 0xff}, []byte{16, 0, 0xf0, 0xff, 0x15, flags})
		want := orcRow[addr.In]{at: orcTestBase - 16, rule: orcRule{16, -16, 0x15, flags}}
		if err != nil || len(rows) != 1 || rows[0] != want || layout.kind(want.rule) != "call" {
			t.Errorf("layout %d: got %v, %v", layout, rows, err)
		}
	}
}

func TestORCRefusals(t *testing.T) {
	place := make([]byte, orcPlaceSize)
	_, hash := orcLayoutOf(make([]byte, 20))
	_, size := decodeORC(orcThreeBitType, 0, place, make([]byte, 5))
	_, kind := decodeORC(orcThreeBitType, 0, place, []byte{8, 0, 0, 0, 5, 7})
	_, header := decodeORC(orcTwoBitType, 0, place, []byte{8, 0, 0, 0, 5, 2})
	for want, err := range map[string]error{"not known": hash, "size error": size, "row 0": kind, "without .orc_header": header} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestORCDepth(t *testing.T) {
	onBP := orcRule{16, -16, 0x14, 2}
	for rule, want := range map[orcRule]orcRule{orcCall(8): orcCall(24), onBP: onBP, {}: {},
		orcCall(math.MaxInt16): {}, {8, 0, orcRegSPIndirect, 2}: {}} {
		if got := rule.deeper(16); got != want {
			t.Errorf("%v gives %v, want %v", rule, got, want)
		}
	}
}

// Functions of random rules have their halves swapped, or the second moved away, in a table with no row to spare.
func TestORCRowsFollowCodeWithinTheirCost(t *testing.T) {
	const functions, room, half = 12, 16, 6
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var stored []orcRow[addr.In]
		for i := range addr.In(functions) {
			for at := addr.In(0); at < 2*half; at += 1 + addr.In(random.IntN(8)) {
				stored = append(stored, orcRow[addr.In]{at: orcTestBase + i*room + at, rule: orcCall(8 * int16(1+random.IntN(3)))})
			}
			stored = append(stored, orcRow[addr.In]{at: orcTestBase + i*room + 2*half, gap: i+1 < functions})
		}
		orc := &orcTable{rows: effectiveORC(stored), places: &input.Section{}}
		p := &program.Program{Constraints: program.Constraints{FixedEntries: true, NoRelocs: true}}
		needed, free := -orc.Limit(p).Room, addr.Out(orcTestBase+functions*room)
		var fragments []addrmap.Fragment
		var vacated []addr.Range
		for _, i := range random.Perm(functions)[:functions/2] {
			start := orcTestBase + addr.In(i*room)
			frag := &program.InputFragment{Range: addr.Range{Start: start, End: start + 2*half}, Limit: start + room}
			fragment := func(index int, at addr.Out, halves ...addr.In) *addrmap.Fragment {
				f := addrmap.Fragment{OutRange: addr.OutRange{Start: at, End: at}, Owner: start, Index: index}
				var spans []addrmap.Span
				for _, in := range halves {
					spans = append(spans, addrmap.Span{In: in, Out: f.End, InSize: half, OutSize: half})
					f.End += half
				}
				f.SetSpans(spans)
				fragments = append(fragments, f)
				return &f
			}
			var own []*addrmap.Fragment
			if random.IntN(2) == 0 {
				own = append(own, fragment(0, start.Unmoved(), start+half, start))
			} else {
				own = append(own, fragment(0, start.Unmoved(), start), fragment(1, free, start+half))
				free += half + addr.Out(random.IntN(2))
			}
			needed += orc.Cost(p, &program.Function{Fragments: []*program.InputFragment{frag}}, own)
			vacated = append(vacated, frag.Room())
		}
		m := addrmap.New(fragments)
		m.Vacated = slices.SortedFunc(slices.Values(vacated), func(a, b addr.Range) int { return int(a.Start - b.Start) })
		all := orc.rewritten(m)
		tight := all.squeezed(needed, math.MaxUint64)
		if len(tight) > needed {
			t.Fatalf("seed %d: %d rows, but the costs allow %d", seed, len(tight), needed)
		}
		for a := addr.In(orcTestBase); a < orcTestBase+functions*room; a++ {
			want := orcRuleAt(stored, a)
			if orcRuleAt(all, m.Exact(a)) != want || want != (orcRule{}) && orcRuleAt(tight, m.Exact(a)) != want {
				t.Fatalf("seed %d: the rule at %s changed", seed, a)
			}
			if m.IsVacated(a) && m.FragmentAt(a.Unmoved()) == nil && orcRuleAt(all, a.Unmoved()) != (orcRule{}) {
				t.Fatalf("seed %d: a stale rule at %s", seed, a)
			}
		}
	}
}

func FuzzORC(f *testing.F) {
	f.Add(true, []byte{0, 0, 0, 0, 0xfc, 0xff, 0xff, 0xff}, []byte{0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 5, 2})
	f.Add(false, []byte{9, 0, 0, 0, 1, 0, 0, 0}, []byte{8, 0, 0, 0, 5, 0, 0, 0, 0, 0, 0, 4})
	f.Fuzz(func(t *testing.T, hasHeader bool, places, rules []byte) {
		layout := orcTwoBitType
		if hasHeader {
			layout = orcThreeBitType
		}
		stored, err := decodeORC(layout, orcTestBase, places, rules)
		if err != nil {
			return
		}
		var rows []orcRow[addr.Out]
		for _, row := range stored {
			rows = append(rows, orcRow[addr.Out]{at: row.at.Unmoved(), rule: row.rule})
		}
		newPlaces, newRules := make([]byte, len(places)), make([]byte, len(rules))
		if err := encodeORC(rows, orcTestBase, newPlaces, newRules); err != nil || !bytes.Equal(places, newPlaces) || !bytes.Equal(rules, newRules) {
			t.Fatalf("the arrays changed: %v", err)
		}
		effective := effectiveORC(stored)
		for i := 1; i < len(effective); i++ {
			if effective[i-1].at >= effective[i].at || effective[i-1].rule == effective[i].rule {
				t.Fatalf("row %d is out of order or needless", i)
			}
		}
	})
}
