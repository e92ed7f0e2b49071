package lift

import (
	"debug/elf"
	"maps"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// A stripped file's functions may have no unwind entry. They are found from
// where control surely goes: the entry points, and the calls of known code.
// What is merely pointed at may be data, and is taken for a function only if it
// calls one that is known, or two places that are aligned as functions are.
// A function reaches as far as its instructions do
// without a hole; whatever lies in a hole is left unexplained.

// callFinder finds functions in the gaps between the known ones.
type callFinder struct {
	f      *input.File
	arch   isa.Arch
	frags  []*program.InputFragment
	starts map[addr.In]addr.In // of the functions found, with their ends
	// sure and likely are the places still to look at.
	sure, likely []addr.In
}

// minUnexplained is about what the C library's start-up code has without unwind entries.
const minUnexplained = 512

const functionAlign = 16

func findByCalls(f *input.File, arch isa.Arch, frags []*program.InputFragment) []claim {
	var unexplained, all uint64
	for _, frag := range frags {
		all += frag.Size()
		if frag.Unexplained {
			unexplained += frag.Size()
		}
	}
	if unexplained < minUnexplained && unexplained < all/4 {
		return nil
	}
	c := &callFinder{f: f, arch: arch, frags: frags, starts: map[addr.In]addr.In{}}
	c.addRoots()
	for _, frag := range frags {
		if !frag.Unexplained {
			c.harvest(frag.Range)
		}
	}
	for found := -1; found != len(c.starts); {
		found = len(c.starts)
		for ; len(c.sure) > 0; c.sure = c.sure[1:] {
			c.try(c.sure[0], true)
		}
		slices.Sort(c.likely)
		c.likely = slices.Compact(c.likely)
		for _, at := range c.likely {
			c.try(at, false)
		}
	}
	var claims []claim
	for _, start := range slices.Sorted(maps.Keys(c.starts)) {
		claims = append(claims, claim{Range: addr.Range{Start: start, End: c.starts[start]}, rank: foundRank})
	}
	return claims
}

func (c *callFinder) addRoots() {
	c.sure = append(c.sure, c.f.Entry)
	for _, entry := range c.f.Dynamic {
		if entry.Tag == elf.DT_INIT || entry.Tag == elf.DT_FINI {
			c.sure = append(c.sure, addr.In(entry.Value))
		}
	}
	pointer := func(at, target addr.In) {
		if s := c.f.SectionAt(at); s != nil && (s.Type == elf.SHT_INIT_ARRAY || s.Type == elf.SHT_FINI_ARRAY) {
			c.sure = append(c.sure, target)
		} else if c.gapAt(target) != nil {
			c.likely = append(c.likely, target)
		}
	}
	for _, s := range c.f.DynamicRelocSections() {
		relocs, _ := c.f.DynamicRelocs(s) // the table of relocations reports the error
		for _, r := range relocs {
			if r.Symbol() == 0 {
				pointer(r.At, addr.In(r.Addend))
			}
		}
	}
	for _, s := range c.f.LoadedSections() {
		if s.Flags&elf.SHF_WRITE != 0 && s.Data != nil || s.Name == ".rodata" && c.f.Type == elf.ET_EXEC {
			for at := s.Start; at+8 <= s.End; at += 8 {
				pointer(at, addr.In(c.f.Order.Uint64(s.From(at))))
			}
		}
	}
}

func (c *callFinder) fragmentAt(a addr.In) *program.InputFragment {
	if i := sort.Search(len(c.frags), func(i int) bool { return c.frags[i].End > a }); i < len(c.frags) && c.frags[i].Start <= a {
		return c.frags[i]
	}
	return nil
}

func (c *callFinder) gapAt(a addr.In) *program.InputFragment {
	if frag := c.fragmentAt(a); frag != nil && frag.Unexplained {
		return frag
	}
	return nil
}

// harvest notes the places in gaps that some code names, if all of it decodes.
func (c *callFinder) harvest(r addr.Range) {
	sure, likely, code := c.sure, c.likely, c.f.SectionAt(r.Start)
	var inst isa.Inst
	for at := r.Start; at < r.End; at += addr.In(inst.Len) {
		c.arch.Decode(code.From(at), at, &inst)
		switch {
		case inst.Flow == isa.Invalid:
			return
		case (inst.Flow == isa.Call || inst.Flow == isa.Jump || inst.Flow == isa.Branch) && !r.Contains(inst.Target) && c.gapAt(inst.Target) != nil:
			sure = append(sure, inst.Target)
		case inst.TakesAddress && c.gapAt(inst.Target) != nil:
			likely = append(likely, inst.Target)
		case inst.ImmSize == 4 && c.f.Type == elf.ET_EXEC:
			if target := addr.In(isa.Abs32.Get(code.From(at + addr.In(inst.ImmOffset)))); c.gapAt(target) != nil {
				likely = append(likely, target)
			}
		}
	}
	c.sure, c.likely = sure, likely
}

// try decodes a gap from start on, up to the first end of the flow behind which no jump leads.
func (c *callFinder) try(start addr.In, sure bool) {
	gap := c.gapAt(start)
	if gap == nil || c.starts[start] != 0 {
		return
	}
	var inst isa.Inst
	targets := map[addr.In]bool{}
	end, ended := start, false
	var aligned addr.In // the last such callee
	for at := start; at < gap.End && (at == start || c.starts[at] == 0); at += addr.In(inst.Len) {
		c.arch.Decode(gap.Bytes(at), at, &inst)
		ended = ended && !targets[at]
		if ended && inst.Flow == isa.Nop {
			continue
		} else if ended {
			break
		}
		switch inst.Flow {
		case isa.Invalid:
			return
		case isa.Branch, isa.Jump:
			targets[inst.Target] = true
		case isa.Call:
			callee := c.fragmentAt(inst.Target)
			sure = sure || c.starts[inst.Target] != 0 || callee != nil && !callee.Unexplained && callee.Start == inst.Target || c.isPLTEntry(inst.Target)
			if callee != nil && inst.Target%functionAlign == 0 {
				sure = sure || aligned != 0 && aligned != inst.Target
				aligned = inst.Target
			}
		}
		end, ended = at+addr.In(inst.Len), inst.Flow.Ends()
	}
	if sure {
		c.starts[start] = end
		c.harvest(addr.Range{Start: start, End: end})
	}
}

func (c *callFinder) isPLTEntry(a addr.In) bool {
	s := c.f.SectionAt(a)
	return s != nil && s.IsPLT() && (a-s.Start)%8 == 0
}
