// Package emit gives the code its addresses, writes its bytes, and writes the
// output file. Its API is for the rewrite package, and may change.
package emit

import (
	"debug/elf"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// Placement is the address of all code that moves.
type Placement struct {
	Map *addrmap.Map
	// Counters, TargetTable and the routines are what probes link to.
	Counters, TargetTable, CountRoutine, TargetRoutine addr.Out
	// TargetTableSize and TargetBase are for probes that do not know them from the start.
	TargetTableSize, TargetBase addr.Out
	// HotCode and the HugePages that hold it are set if the plan asks for huge pages.
	HotCode, HugePages addr.OutRange
	// AlignedInFile says that the hot code starts at a huge page of the file too. The file then holds all of HugePages.
	AlignedInFile bool

	p         *program.Plan
	fragments []*codeFragment
	// copies are the addresses of the copies of the program's jump tables.
	copies []addr.Out
}

// codeFragment is a fragment with its code.
type codeFragment struct {
	program.OutputFragment
	*code
	// prefix is the function's, which lies directly before it, or nil.
	prefix *code
	// siblings are all fragments of its function.
	siblings []code
	// gap is how many bytes before it, and before its prefix, are yet to be filled with traps.
	gap uint32
}

// newCodeFragments pairs the fragments with their code, which asm must have assembled.
func newCodeFragments(p *program.Plan, asm *Assembler) []*codeFragment {
	fragments := make([]*codeFragment, len(p.OutputFragments))
	all := make([]codeFragment, len(fragments))
	for i, outFrag := range p.OutputFragments {
		u := &all[i]
		u.OutputFragment = outFrag
		fragments[i] = u
		if outFrag.Func == nil {
			u.code = wholeCode(outFrag.Fragments)
			continue
		}
		u.siblings = asm.outFrags[outFrag.Func.Index]
		u.code = &u.siblings[outFrag.Index]
		if u.padded {
			u.Align = max(u.Align, cacheLine)
		}
		u.Fragment.EntryThunk = outFrag.EntryThunk != program.NoThunk
		if prefix := p.Prefix(outFrag.Func); prefix != nil && outFrag.Index == 0 && !p.FixedEntries {
			u.prefix = wholeCode([]*program.InputFragment{prefix})
		}
	}
	return fragments
}

// Place puts the fragments into the image in the given order, and finishes the
// address map. What the file has no free space for goes into new sections.
func Place(pool parallel.Pool, plan *program.Plan, asm *Assembler, img *output.Image) (*Placement, error) {
	graphs := asm.prepare(plan)
	// The graphs take far more memory than the code, so nothing below keeps a hold on them.
	p := new(*plan)
	p.OutputFragments = slices.Clone(plan.OutputFragments)
	for i := range p.OutputFragments {
		p.OutputFragments[i].Graph = nil
	}
	if err := asm.assembleAll(pool, p, graphs); err != nil {
		return nil, err
	}
	fragments := newCodeFragments(p, asm)
	clear(asm.outFrags)
	p.OutputFragments = nil
	pl := &Placement{p: p, fragments: fragments}
	rest, sets := fillTogether(p, fragments)
	if len(rest) > 0 && !p.MayGrow {
		return nil, fmt.Errorf("internal error: there is no room for %s; please report it", rest[0].OutputFragment.Owner().Name())
	}
	pl.startHugePages(img, rest)
	if err := pl.loadSections(img, rest, sets); err != nil {
		return nil, err
	}
	pl.finishHugePages(img, rest)
	for _, u := range fragments {
		if u.prefix != nil {
			u.prefix.OutRange = addr.OutRange{Start: u.Start - addr.Out(u.lead()), End: u.Start}
			pl.fragments = append(pl.fragments, &codeFragment{code: u.prefix})
		}
	}
	mapped := make([]addrmap.Fragment, len(pl.fragments))
	for i, u := range pl.fragments {
		mapped[i] = u.Fragment
	}
	pl.Map = addrmap.New(mapped)
	for _, u := range fragments {
		if u.OutputFragment.EntryThunk != program.NoThunk {
			pl.Map.EntryThunks[u.Func.Entry()] = u.Start
			if u.OutputFragment.EntryThunk == program.ThunkForAll {
				pl.Map.PublicThunks[u.Func.Entry()] = u.Start
			}
		}
	}
	planOldCode(p, pl.Map)
	dropVacated(p, pl.Map, img)
	omitDead(p, pl.Map, img)
	return pl, pl.copyJumpTables(img)
}

// loadSections gives the hot fragments a section and the cold ones another, unless tools need them in one.
func (pl *Placement) loadSections(img *output.Image, fragments []*codeFragment, sets setModel) error {
	hot := slices.DeleteFunc(slices.Clone(fragments), func(u *codeFragment) bool { return u.Cold })
	cold := slices.DeleteFunc(slices.Clone(fragments), func(u *codeFragment) bool { return !u.Cold })
	if len(fragments) > 0 && claimsText(pl.p, img) {
		vacateTextName(img)
		return pl.loadSection(img, ".text", append(hot, cold...), sets)
	}
	if err := pl.loadSection(img, ".text.gobolt", hot, sets); err != nil {
		return err
	}
	return pl.loadSection(img, ".text.gobolt.cold", cold, sets)
}

func (pl *Placement) loadSection(img *output.Image, name string, fragments []*codeFragment, sets setModel) error {
	if len(fragments) == 0 {
		return nil
	}
	s := &output.Section{Name: img.FreshName(name), Type: elf.SHT_PROGBITS, Flags: elf.SHF_EXECINSTR, Align: cacheLine}
	for _, u := range fragments {
		s.Align = max(s.Align, u.Align)
	}
	start := img.Next(s.Flags, s.Align)
	next, end := start, start
	if pl.p.MovesTogether && uint64(start)%pl.p.Arch.PageSize() == 0 {
		next += cacheLine // as a linker leaves it, no function starts where a mapping does
	}
	for _, u := range fragments {
		at := u.paddedStart(sets.bestFrom(u, next))
		for ; u.meetsErratum(pl.p, at); at += addr.Out(u.Align) {
			if uint64(at-next) > pl.p.Arch.PageSize() {
				return fmt.Errorf("%s would meet a processor's erratum at any new address; leave it in place with "+hint.SkipFuncs, u.OutputFragment.Owner().Name())
			}
		}
		u.moveTo(at)
		sets.add(u)
		u.gap = uint32(u.Start - addr.Out(u.lead()) - end)
		next, end = u.End+addr.Out(pl.p.FragmentGap), u.End
	}
	s.Data = make([]byte, next-start)
	pl.p.Arch.FillTraps(s.Data[end-start:])
	img.Load(s)
	return nil
}

// firstFit returns the lowest address from the given one on that suits the fragment.
// Fragments that move as they are keep their place within the alignment.
func (u *codeFragment) firstFit(from addr.Out) addr.Out {
	var phase addr.Out
	if u.Func == nil {
		phase = u.Fragments[0].Start.Unmoved() & addr.Out(u.Align-1)
	}
	return addr.AlignUp(from+addr.Out(u.lead())-phase, u.Align) + phase
}

// paddedStart returns the first address from the given one on that suits the fragment, or a later one that suits the cache.
func (u *codeFragment) paddedStart(from addr.Out) addr.Out {
	first := u.firstFit(from)
	if u.Tight {
		return first
	}
	return u.bestStart(first, u.Align)
}

// lead is the room that the fragment needs before its start.
func (u *codeFragment) lead() uint64 {
	if u.prefix == nil {
		return 0
	}
	return u.prefix.Size()
}

func (u *codeFragment) region() program.TextRegion {
	return u.OutputFragment.Owner().Fragments[0].TextRegion
}

func (u *codeFragment) moveTo(start addr.Out) {
	u.OutRange = addr.OutRange{Start: start, End: start + addr.Out(u.Size())}
}

// wholeCode is the code of fragments that move as they are.
func wholeCode(frags []*program.InputFragment) *code {
	start := frags[0].Start
	size := uint32(frags[len(frags)-1].End - start)
	c := &code{Fragment: addrmap.Fragment{OutRange: addr.OutRange{End: addr.Out(size)}, Owner: start, Whole: true}}
	c.SetSpans([]addrmap.Span{{In: start, InSize: size, OutSize: size}})
	return c
}
