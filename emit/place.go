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
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// Placement is the address of all code that moves.
type Placement struct {
	Map *addrmap.Map
	// Counters and TargetRoutine are what probes link to.
	Counters, TargetRoutine addr.Out
	// HugePages holds the hot code, if the program asks for huge pages.
	HugePages addr.OutRange

	p     *program.Plan
	units []*unit
	// copies are the addresses of the copies of the program's jump tables.
	copies []addr.Out
}

// unit is a piece with its code.
type unit struct {
	program.Piece
	*code
	// prefix is the function's, which lies directly before it, or nil.
	prefix *code
}

// newUnits pairs the pieces with their code, which asm must have assembled.
func newUnits(p *program.Plan, asm *Assembler) []*unit {
	units := make([]*unit, len(p.Pieces))
	for i, piece := range p.Pieces {
		u := &unit{Piece: piece}
		if units[i] = u; piece.Func == nil {
			u.code = wholeCode(piece.Parts)
			continue
		}
		if u.code = &asm.pieces[piece.Func][piece.Index]; u.padded {
			u.Align = max(u.Align, cacheLine)
		}
		u.Fragment.Gate = piece.Gate != program.NoGate
		if prefix := p.Prefix(piece.Func); prefix != nil && piece.Index == 0 && !p.FixedEntries {
			u.prefix = wholeCode([]*program.Part{prefix})
		}
	}
	return units
}

// Place puts the pieces into the image in the given order, and finishes the
// address map. What the file has no free space for goes into new sections.
func Place(pool parallel.Pool, plan *program.Plan, asm *Assembler, img *output.Image) (*Placement, error) {
	if err := asm.assembleAll(pool, plan); err != nil {
		return nil, err
	}
	units := newUnits(plan, asm)
	clear(asm.pieces)
	// The graphs take far more memory than the code, so nothing below keeps a hold on them.
	p := new(*plan)
	p.Pieces = nil
	for _, u := range units {
		u.Graph = nil
	}
	pl := &Placement{p: p, units: units}
	sets := newSetModel(units)
	rest := fill(p, units, sets)
	if len(rest) > 0 && !p.MayGrow {
		return nil, fmt.Errorf("internal error: there is no room for %s; please report it", rest[0].Piece.Owner().Name())
	}
	if p.HugePage != 0 {
		img.SkipTo(p.HugePage)
	}
	known := len(img.Sections)
	for _, cold := range []bool{false, true} {
		if err := pl.loadSection(img, rest, sets, cold); err != nil {
			return nil, err
		}
	}
	if moved := slices.Clone(img.Sections[known:]); len(moved) > 0 && !p.ReusesText && !refillsText(p) && img.File.Section(".debug_line") != nil {
		claimText(img, p.Arch, moved)
	}
	if p.HugePage != 0 {
		pl.reserveHugePages(img, rest)
	}
	for _, u := range units {
		if u.prefix != nil {
			u.prefix.OutRange = addr.OutRange{Start: u.Start - addr.Out(u.lead()), End: u.Start}
			pl.units = append(pl.units, &unit{code: u.prefix})
		}
	}
	fragments := make([]addrmap.Fragment, len(pl.units))
	for i, u := range pl.units {
		fragments[i] = u.Fragment
	}
	pl.Map = addrmap.New(fragments)
	for _, u := range units {
		if u.Piece.Gate != program.NoGate {
			if pl.Map.Gates[u.Func.Entry()] = u.Start; u.Piece.Gate == program.GateForAll {
				pl.Map.PublicGates[u.Func.Entry()] = u.Start
			}
		}
	}
	planOldCode(p, pl.Map)
	dropVacated(p, pl.Map, img)
	return pl, pl.copyJumpTables(img)
}

// loadSection makes a section of the cold units, or of the others.
func (pl *Placement) loadSection(img *output.Image, all []*unit, sets *setModel, cold bool) error {
	s := &output.Section{Name: ".text.gobolt", Type: elf.SHT_PROGBITS, Flags: elf.SHF_EXECINSTR, Align: 64}
	if cold {
		s.Name += ".cold"
	}
	var units []*unit
	for _, u := range all {
		if u.Cold == cold {
			units, s.Align = append(units, u), max(s.Align, u.Align)
		}
	}
	if len(units) == 0 {
		return nil
	}
	start := img.Next(s.Flags, s.Align)
	next := start
	for _, u := range units {
		at := u.paddedStart(next, sets)
		for ; u.meetsErratum(pl.p, at); at += addr.Out(u.Align) {
			if uint64(at-next) > pl.p.Arch.PageSize() {
				return fmt.Errorf("%s would meet a processor's erratum at any new address; leave it in place with --skip-funcs", u.Piece.Owner().Name())
			}
		}
		u.moveTo(at)
		sets.add(u)
		next = u.End
	}
	s.Name, s.Data = img.FreshName(s.Name), make([]byte, next-start)
	end := start
	for _, u := range units {
		pl.p.Arch.FillTraps(s.Data[end-start : u.Start-start])
		end = u.End
	}
	img.Load(s)
	return nil
}

// firstFit returns the lowest address from the given one on that suits the unit.
// Parts that move as they are keep their place within the alignment.
func (u *unit) firstFit(from addr.Out) addr.Out {
	var phase addr.Out
	if u.Func == nil {
		phase = u.Parts[0].Start.Unmoved() & addr.Out(u.Align-1)
	}
	return addr.AlignUp(from+addr.Out(u.lead())-phase, u.Align) + phase
}

// paddedStart returns the first address from the given one on that suits the unit, or a later one that suits the cache.
func (u *unit) paddedStart(from addr.Out, sets *setModel) addr.Out {
	first := u.firstFit(sets.bestFrom(u, from))
	if u.Tight {
		return first
	}
	return u.bestStart(first, u.Align)
}

// lead is the room that the unit needs before its start.
func (u *unit) lead() uint64 {
	if u.prefix == nil {
		return 0
	}
	return u.prefix.Size()
}

func (u *unit) moveTo(start addr.Out) {
	u.OutRange = addr.OutRange{Start: start, End: start + addr.Out(u.Size())}
}

// wholeCode is the code of parts that move as they are.
func wholeCode(parts []*program.Part) *code {
	start := parts[0].Start
	size := uint32(parts[len(parts)-1].End - start)
	c := &code{Fragment: addrmap.Fragment{OutRange: addr.OutRange{End: addr.Out(size)}, Owner: start, Whole: true}}
	c.SetSpans([]addrmap.Span{{In: start, InSize: size, OutSize: size}})
	return c
}
