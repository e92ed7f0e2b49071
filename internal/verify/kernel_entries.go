package verify

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// checkKernel compares the tables by which a kernel finds its own code.
func checkKernel(p *pair) error {
	if !p.kernel {
		return nil
	}
	tables, err := kernel.StoredTables(p.old)
	if err == nil {
		for i := range tables {
			p.compareEntries(&tables[i])
		}
		err = cmp.Or(p.compareORC(), p.compareKallsyms())
	}
	if err != nil {
		return fmt.Errorf("in its original: %w", err)
	}
	return nil
}

// kernelEntry is an entry in a form that does not depend on where it is stored.
type kernelEntry struct {
	// named is what the fields name in the output, and was is that in the input.
	named []addr.Out
	was   []addr.In
	// rest is the entry with those fields zeroed.
	rest []byte
}

func compareKernelEntries(a, b kernelEntry) int {
	return cmp.Or(slices.Compare(a.named, b.named), bytes.Compare(a.rest, b.rest))
}

// readEntries leaves out padding. It takes each field to name the same in both files.
func readEntries(t *kernel.StoredTable, data []byte) (entries []kernelEntry) {
	for offset := 0; offset < len(data); offset += t.EntrySize {
		e := kernelEntry{rest: bytes.Clone(data[offset:][:t.EntrySize])}
		if t.Padded && bytes.Count(e.rest, []byte{0}) == len(e.rest) {
			continue
		}
		for _, f := range t.Fields {
			a := addr.In(f.Form.Get(e.rest[f.Offset:]))
			if f.Form.Relative() {
				a += t.Start + addr.In(offset+f.Offset)
			}
			e.was = append(e.was, a)
			e.named = append(e.named, a.Unmoved())
			clear(e.rest[f.Offset:][:f.Form.Size()])
		}
		entries = append(entries, e)
	}
	return entries
}

func (p *pair) compareEntries(t *kernel.StoredTable) {
	p.claim(t.Range)
	want, got := readEntries(t, p.old.BytesAt(t.Start, int(t.Size()))), readEntries(t, p.new.BytesAt(t.Start, int(t.Size())))
	if len(got) != len(want) {
		p.differ(t.Start, "%s: %d entries have become %d", t.Name, len(want), len(got))
		return
	}
	for _, e := range want {
		for i, f := range t.Fields {
			if f.IsSite {
				e.named[i] = p.m.Exact(e.was[i])
			} else if f.IsEntry {
				e.named[i] = p.m.Entry(e.was[i])
			}
		}
		if t.Fields[0].IsSite && !p.siteSurvives(t, e) {
			p.differ(e.was[0], "%s: the code at %s is no longer what the kernel takes it for", t.Name, e.named[0])
		}
	}
	if t.Sorted {
		if !slices.IsSortedFunc(got, func(a, b kernelEntry) int { return cmp.Compare(a.named[0], b.named[0]) }) {
			p.differ(t.Start, "%s: the entries are not sorted", t.Name)
		}
		slices.SortFunc(want, compareKernelEntries)
		slices.SortFunc(got, compareKernelEntries)
	}
	for n, e := range want {
		for i, f := range t.Fields {
			if got[n].named[i] != e.named[i] {
				p.differ(e.was[0], "%s: the entry's %s is %s, not %s", t.Name, f.Name, got[n].named[i], e.named[i])
			}
		}
		if !bytes.Equal(got[n].rest, e.rest) {
			p.differ(e.was[0], "%s: a number in the entry changed", t.Name)
		}
	}
	p.checked("kernel table entries", len(want))
}

// siteSurvives reports whether the kernel can still patch an entry's site.
func (p *pair) siteSurvives(t *kernel.StoredTable, e kernelEntry) bool {
	site, now := e.was[0], e.named[0]
	if t.Toggled && (p.m.Moved(site) || p.m.Moved(e.was[1])) {
		code := p.newBytes(now)
		if len(code) == 0 {
			return false
		}
		var inst isa.Inst
		p.arch.Decode(code, addr.In(now), &inst)
		size := int(inst.Len)
		reaches := size == p.arch.JumpSize(isa.Always, isa.Far) || size == p.arch.JumpSize(isa.Always, int64(e.named[1]-now))
		return reaches && (inst.Flow == isa.Nop || inst.Flow == isa.Jump && inst.Target.Unmoved() == e.named[1])
	}
	length := addr.In(1)
	if t.LengthAt > 0 {
		length = max(length, addr.In(e.rest[t.LengthAt]))
	}
	for i := range length {
		if s, moved := p.m.SpanAt(site + i); moved && s.Kind != addrmap.Copied || p.m.Exact(site+i) != now+addr.Out(i) {
			return false
		}
	}
	return true
}
