package verify

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile/memdump"
)

// takenPadding returns where a kernel's text, or that of an earlier rewrite, has new content
// outside the vacated ranges. Only padding may have been there.
func (p *pair) takenPadding() (taken []addr.Range) {
	var used []addr.Range
	if p.kernel {
		used = p.kernelID()
	}
	added := p.old.AddedSections()
	for i := range p.m.Fragments {
		r := addr.Range{Start: addr.In(p.m.Fragments[i].Start), End: addr.In(p.m.Fragments[i].End)}
		if p.kernel || len(added) > 0 && slices.Contains(added, p.old.SectionAt(r.Start)) {
			used = append(used, r)
		}
	}
	vacated := merged(slices.Clone(p.m.Vacated))
	for _, whole := range merged(used) {
		for r := range without(whole, vacated) {
			taken = append(taken, r)
			if !p.wasPadding(r) {
				p.differ(r.Start, "new code lies over code that has not moved")
			}
		}
	}
	return taken
}

func (p *pair) wasPadding(r addr.Range) bool {
	var inst isa.Inst
	for at := r.Start; at < r.End; at += addr.In(inst.Len) {
		code := p.oldBytes(at)
		if len(code) > 0 && code[0] == 0 {
			inst.Len = 1
			continue
		}
		p.arch.Decode(code, at, &inst)
		if inst.Flow != isa.Nop && inst.Flow != isa.Breakpoint {
			return false
		}
	}
	return true
}

// kernelID checks and claims the mark by which a dump of an instrumented kernel shows where its counters are.
func (p *pair) kernelID() []addr.Range {
	locator, description := p.new.Section(memdump.LocatorSection), p.new.Section(memdump.DescriptionSection)
	if locator == nil || description == nil {
		return nil
	}
	l, err := memdump.ReadLocator(locator.Data, description.Data)
	if err != nil {
		p.differ(0, "%v", err)
		return nil
	}
	r := addr.Range{Start: addr.In(l.ID.At), End: addr.In(l.ID.At) + addr.In(len(l.ID.Bytes))}
	p.claim(r)
	if !slices.Equal(p.new.BytesAt(r.Start, len(l.ID.Bytes)), l.ID.Bytes) {
		p.differ(r.Start, "the mark that locates the counters is damaged")
	}
	return []addr.Range{r}
}
