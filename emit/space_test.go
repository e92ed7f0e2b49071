package emit

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/program"
)

func TestSpaceHandsOutEachByteOnce(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var free []addr.OutRange
		for at := addr.Out(0x1000); len(free) < 1+int(seed%40); {
			r := addr.OutRange{Start: at + 1 + addr.Out(random.IntN(50))}
			r.End = r.Start + addr.Out(random.IntN(400))
			free = append(free, r)
			at = r.End
		}
		s := newSpace(slices.Clone(free))
		var taken []addr.OutRange
		for range 100 {
			u := &codeFragment{OutputFragment: program.OutputFragment{Func: &program.Function{}, Align: 1 << random.IntN(6)}, code: &code{}}
			u.End = addr.Out(1 + random.IntN(100))
			if random.IntN(2) == 0 {
				u.prefix = &code{}
				u.prefix.End = 16
			}
			if !s.take(u, nil, func(addr.Out) bool { return true }) {
				if s.largest[1] >= u.lead()+u.Size()+u.Align {
					t.Fatalf("seed %d: no room for %d bytes, with %d free in a row", seed, u.Size(), s.largest[1])
				}
				continue
			}
			r := addr.OutRange{Start: u.Start - addr.Out(u.lead()), End: u.End}
			inside := func(f addr.OutRange) bool { return f.Start <= r.Start && r.End <= f.End }
			taken = append(taken, r)
			if uint64(u.Start)%u.Align != 0 || !slices.ContainsFunc(free, inside) {
				t.Fatalf("seed %d: %v is not free, or not aligned to %d", seed, r, u.Align)
			}
		}
		slices.SortFunc(taken, func(a, b addr.OutRange) int { return cmp.Compare(a.Start, b.Start) })
		for i := 1; i < len(taken); i++ {
			if taken[i].Start < taken[i-1].End {
				t.Fatalf("seed %d: %v and %v overlap", seed, taken[i-1], taken[i])
			}
		}
	}
}
