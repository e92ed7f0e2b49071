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

// unit is a piece with its code.
type unit struct {
	program.Piece
	*code
}

// Place puts the pieces into the image in the given order, and finishes the
// address map. It assembles the functions that asm has not seen.
func Place(pool parallel.Pool, p *program.Program, pieces []program.Piece, asm *Assembler, img *image.Image) (*Placement, error) {
	var rest []*program.Function
	for _, piece := range pieces {
		if piece.Func != nil && piece.Index == 0 && asm.pieces[piece.Func] == nil {
			rest = append(rest, piece.Func)
		}
	}
	if err := parallel.Each(pool, rest, func(f *program.Function) error { asm.Assemble(f); return nil }); err != nil {
		return nil, err
	}
	pl := &Placement{p: p, units: make([]unit, len(pieces))}
	for i, piece := range pieces {
		if piece.Func == nil {
			pl.units[i] = unit{piece, wholeCode(piece.Parts)}
		} else {
			pl.units[i] = unit{piece, &asm.pieces[piece.Func][piece.Index]}
		}
	}
	clear(asm.pieces)
	for _, cold := range []bool{false, true} {
		pl.loadSection(img, cold)
	}
	fragments := make([]addrmap.Fragment, len(pl.units))
	for i, u := range pl.units {
		fragments[i] = u.Fragment
		fragments[i].Gate = u.Piece.Gate != program.NoGate
	}
	pl.Map = addrmap.New(fragments)
	for i := range pl.units {
		if u := &pl.units[i]; u.Piece.Gate != program.NoGate {
			if pl.Map.Gates[u.Func.Entry()] = u.Start; u.Piece.Gate == program.GateForAll {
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
		u.moveTo(u.bestStart(u.firstFit(next), u.Align))
		next = u.End
	}
	s.Name, s.Data = img.FreshName(s.Name), make([]byte, next-start)
	end := start
	for _, u := range units {
		pl.p.Arch.FillTraps(s.Data[end-start : u.Start-start])
		end = u.End
	}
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

// wholeCode is the code of parts that move as they are.
func wholeCode(parts []*program.Part) *code {
	start := parts[0].Start
	size := uint32(parts[len(parts)-1].End - start)
	c := &code{Fragment: addrmap.Fragment{OutRange: addr.OutRange{End: addr.Out(size)}, Owner: start, Whole: true}}
	c.SetSpans([]addrmap.Span{{In: start, InSize: size, OutSize: size}})
	return c
}
