package verify

import (
	"math"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

type orcRows []kernel.StoredRow

// at returns the rule at an address, and for how many bytes it holds.
func (rows orcRows) at(a addr.In) (rule kernel.StoredRule, size uint64) {
	i := sort.Search(len(rows), func(i int) bool { return rows[i].At > a })
	size = math.MaxUint64
	if i < len(rows) {
		size = uint64(rows[i].At - a)
	}
	if i > 0 {
		rule = rows[i-1].Rule
	}
	return rule, size
}

// orcBelow returns a rule as it is while a probe has lowered the stack pointer.
func orcBelow(rule kernel.StoredRule, depth uint16) kernel.StoredRule {
	const sp, throughSP = 5, 9
	switch base := rule.Registers & 0xf; {
	case depth == 0 || base != sp && base != throughSP:
	case base == sp && int(rule.SPOffset)+int(depth) <= math.MaxInt16:
		rule.SPOffset += int16(depth)
	default:
		return kernel.StoredRule{}
	}
	return rule
}

func (p *pair) compareORC() error {
	before, _, err := kernel.StoredORC(p.old)
	if err != nil || len(before) == 0 {
		return err
	}
	for _, name := range []string{"orc_unwind_ip", "orc_unwind"} {
		was := p.old.Section("." + name).Range
		p.claim(was)
		now, start, stop := p.new.Section("."+name), p.new.Symbols.Lookup("__start_"+name), p.new.Symbols.Lookup("__stop_"+name)
		if now == nil || now.Range != was && (start == nil || stop == nil || now.Range != addr.Range{Start: start.Value, End: stop.Value}) {
			p.differ(was.Start, "the kernel's symbols no longer enclose .%s", name)
		}
	}
	after, sorted, err := kernel.StoredORC(p.new)
	at := p.old.Section(".orc_unwind").Start
	if err != nil {
		p.differ(at, "%v", err)
		return nil
	}
	if !sorted {
		p.differ(at, "the ORC rows are not sorted")
	}
	p.compareMovedORC(before, after)
	p.compareStayingORC(before, after)
	p.checked("ORC rows", len(after))
	return nil
}

func (p *pair) compareMovedORC(before, after orcRows) {
	for i := range p.m.Fragments {
		for s := range p.m.Fragments[i].Spans {
			for done := uint64(0); done < uint64(s.OutSize) && s.Kind != addrmap.Padding; {
				from := s.In
				got, size := after.at(addr.In(s.Out) + addr.In(done))
				if s.Kind == addrmap.Copied {
					from += addr.In(done)
				}
				want, wantSize := before.at(from)
				if s.Kind == addrmap.Copied {
					size = min(size, wantSize)
				}
				want = orcBelow(want, s.Depth)
				if got != want {
					p.differ(from, "the ORC rule at %s is %+v, not %+v", s.Out+addr.Out(done), got, want)
				}
				done += min(size, uint64(s.OutSize))
			}
		}
	}
}

// compareStayingORC lets only padding between functions, which had no rule, take on another.
func (p *pair) compareStayingORC(before, after orcRows) {
	var functions []addr.Range
	for i := range p.old.Symbols.All {
		if s := &p.old.Symbols.All[i]; s.IsFunc() && s.Size > 0 {
			functions = append(functions, addr.Range{Start: s.Value, End: s.Value + addr.In(s.Size)})
		}
	}
	replaced := slices.Clone(p.m.Vacated)
	for i := range p.m.Fragments {
		replaced = append(replaced, addr.Range{Start: addr.In(p.m.Fragments[i].Start), End: addr.In(p.m.Fragments[i].End)})
	}
	inFunction, isReplaced := coverage(merged(functions)), coverage(merged(replaced))
	for _, section := range p.old.LoadedSections() {
		for at := section.Start; section.IsCode() && at < section.End; {
			want, wantSize := before.at(at)
			got, gotSize := after.at(at)
			gone, goneSize := isReplaced.at(at)
			runs, runsSize := inFunction.at(at)
			if got != want && !gone && (runs || want != kernel.StoredRule{}) {
				p.differ(at, "the ORC rule is %+v, not %+v", got, want)
			}
			at += addr.In(min(wantSize, gotSize, goneSize, runsSize, uint64(section.End-at)))
		}
	}
}
