// Package emit gives the code its addresses, writes its bytes, and writes the
// output file. Its API is for the rewrite package, and may change.
package emit

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/image"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// Placement is the address of all code that moves.
type Placement struct {
	Map *addrmap.Map
	// Counters and TargetRoutine are what probes link to.
	Counters, TargetRoutine addr.Out

	p     *program.Program
	units []unit
}

// unit is a piece with its size and address.
type unit struct {
	program.Piece
	addr.OutRange
	// slots is shared by the pieces of a function, and has one entry for each block.
	slots []slot
}

// Place puts the pieces into the image in the given order, and finishes the address map.
func Place(pool parallel.Pool, p *program.Program, pieces []program.Piece, img *image.Image) (*Placement, error) {
	pl := &Placement{p: p, units: make([]unit, len(pieces))}
	slots := map[*program.Function][]slot{}
	for i, piece := range pieces {
		if f := piece.Func; f != nil && slots[f] == nil {
			slots[f] = newSlots(f)
		}
		pl.units[i] = unit{Piece: piece, slots: slots[piece.Func]}
	}
	err := parallel.EachWith(pool, len(pl.units), func(_ *struct{}, i int) error {
		pl.units[i].measure(p.Arch)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, cold := range []bool{false, true} {
		pl.loadSection(img, cold)
	}
	fragments := make([]addrmap.Fragment, len(pl.units))
	err = parallel.EachWith(pool, len(pl.units), func(buffer *spanList, i int) error {
		fragments[i] = pl.units[i].settle(p.Arch, buffer)
		return nil
	})
	if err != nil {
		return nil, err
	}
	pl.Map = addrmap.New(fragments)
	for i := range pl.units {
		if u := &pl.units[i]; u.Gate != program.NoGate {
			if pl.Map.Gates[u.Func.Entry()] = u.Start; u.Gate == program.GateForAll {
				pl.Map.PublicGates[u.Func.Entry()] = u.Start
			}
		}
	}
	planOldCode(p, pl.Map)
	return pl, nil
}

// loadSection makes a section of the cold units, or of the others.
func (pl *Placement) loadSection(img *image.Image, cold bool) {
	s := &image.Section{Name: ".text.gobolt", Type: elf.SHT_PROGBITS, Flags: elf.SHF_EXECINSTR, Align: 64}
	if cold {
		s.Name += ".cold"
	}
	var units []*unit
	for i := range pl.units {
		if u := &pl.units[i]; u.Cold == cold {
			units, s.Align = append(units, u), max(s.Align, u.Align)
		}
	}
	if len(units) == 0 {
		return
	}
	start := img.Next(s.Flags, s.Align)
	next := start
	for _, u := range units {
		u.moveTo(u.bestStart(u.firstFit(next)))
		next = u.End
	}
	s.Name, s.Data = img.FreshName(s.Name), make([]byte, next-start)
	pl.p.Arch.FillTraps(s.Data)
	img.Load(s)
}

// firstFit returns the lowest address from the given one on that suits the unit.
// Parts that move as they are keep their place within the alignment.
func (u *unit) firstFit(from addr.Out) addr.Out {
	var phase addr.Out
	if u.Func == nil {
		phase = u.Parts[0].Start.Unmoved() & addr.Out(u.Align-1)
	}
	return addr.AlignUp(from-phase, u.Align) + phase
}

func (u *unit) moveTo(start addr.Out) {
	u.OutRange = addr.OutRange{Start: start, End: start + addr.Out(u.Size())}
}

// source is the input range of a unit that moves as it is.
func (u *unit) source() addr.Range {
	return addr.Range{Start: u.Parts[0].Start, End: u.Parts[len(u.Parts)-1].End}
}
