package emit

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/program"
)

const (
	// headerBudget leaves room for the notes in the first page.
	headerBudget = 64
	// laterHeaders is the most that probes and tables add once the code has its place.
	laterHeaders = 6
)

// omitDead leaves the largest dead ranges out of the file, as far as there are program headers for them.
func omitDead(p *program.Plan, m *addrmap.Map, img *output.Image) {
	if !p.MayOmit {
		return
	}
	dead := slices.Clone(p.Obsolete)
	if !p.KeepsTraps {
		dead = append(dead, deadCode(m, img)...)
	}
	movable := findExtras(img).movableFrom()
	var holes []output.Hole
	for _, r := range dead {
		if hole, pays := img.HoleFor(r); pays && offsetOf(img.File, r.Start) >= movable {
			holes = append(holes, hole)
		}
	}
	slices.SortStableFunc(holes, func(a, b output.Hole) int { return cmp.Compare(b.Size(), a.Size()) })
	budget := max(0, headerBudget-laterHeaders-len(img.Headers)-len(img.Added))
	img.Omit(holes[:min(len(holes), budget)])
	dropIdlePLT(img)
}

func offsetOf(f *input.File, a addr.In) addr.Offset {
	s := f.SectionAt(a)
	return s.Offset + addr.Offset(a-s.Start)
}

// deadCode returns the vacated ranges without the jumps that are left in them.
func deadCode(m *addrmap.Map, img *output.Image) (dead []addr.Range) {
	jumps := m.Forwarders
	for _, r := range m.Vacated {
		// If the old section is still the one called .text, tools count from its start.
		if s := img.SectionAt(r.Start.Unmoved()); s.Name == ".text" && s.Addr == r.Start.Unmoved() {
			r.Start = min(r.Start+addr.In(max(s.Align, 1)), r.End)
		}
		for ; len(jumps) > 0 && jumps[0].Start < r.End; jumps = jumps[1:] {
			if r.Start < jumps[0].Start {
				dead = append(dead, addr.Range{Start: r.Start, End: jumps[0].Start})
			}
			r.Start = max(r.Start, jumps[0].End)
		}
		if r.Start < r.End {
			dead = append(dead, r)
		}
	}
	return dead
}

// dropIdlePLT removes a PLT without entries from behind a hole, where it would keep an executable segment to itself.
func dropIdlePLT(img *output.Image) {
	const largestHeader = 32
	plt, slots := img.File.Section(".plt"), img.File.Section(".rela.plt")
	if plt == nil || slots == nil || slots.Size() > 0 || plt.Size() > largestHeader {
		return
	}
	if slices.ContainsFunc(img.Holes, func(h output.Hole) bool { return addr.AlignUp(h.End, max(plt.Align, 1)) == plt.Start }) {
		img.Drop(plt)
	}
}
