package coverage

import "github.com/gobolt/gobolt/internal/isa"

// Go's table gives each instruction a line, and does not say where statements start. A copy of a value has the line that
// made the value, wherever the compiler puts the copy. So copies, nops and jumps count only for a line that has nothing else in the function.

// outline is what a function's own code, without that inlined into it, says of its source.
type outline struct {
	// first and last hold its prologue and epilogue.
	first, last Position
	lines       map[Position]bool
}

// noteUnmarked notes the lines of a function whose rows do not mark statements.
func (g *gatherer) noteUnmarked(b *Binary, f *Function) {
	copies := map[Position]uint64{}
	o := outline{first: b.Start(f), lines: map[Position]bool{}}
	for _, block := range f.Blocks {
		if block.IsPadding || block.IsImplied {
			continue
		}
		frag := b.Program.FragmentAt(block.Start)
		var inst isa.Inst
		for at := block.Start; at < block.End; {
			end := decode(b.Program, frag, at, block.End, &inst)
			row := b.rows.At(uint64(at))
			place := b.positionOf(row)
			if inst.Flow == isa.Nop || inst.Flow == isa.Jump || inst.Flow == isa.Plain && onlyCopies(b.Program.Arch, frag.Bytes(at), &inst) {
				copies[place] = max(copies[place], block.Count)
			} else {
				g.note(place, block.Count)
			}
			if row.IsInlined {
				g.ranInlined[place] = g.ranInlined[place] || block.Count > 0
			} else {
				o.add(place)
			}
			at = end
		}
	}
	for place, count := range copies {
		if _, hasMore := g.own[place]; !hasMore {
			g.note(place, count)
		}
	}
	if f.State() == NotCovered {
		g.idle = append(g.idle, o)
	}
}

func onlyCopies(arch isa.Arch, code []byte, inst *isa.Inst) bool {
	_, operation := arch.Fingerprint(code, inst)
	return operation == 0
}

func (o *outline) add(place Position) {
	if place.Line != 0 && place.File == o.first.File {
		o.lines[place] = true
		o.last = Position{place.File, max(o.last.Line, place.Line)}
	}
}

// dropIdleFrames removes the heading and the closing brace of a function that ran only inlined, where those have no code.
func (g *gatherer) dropIdleFrames() {
	for _, o := range g.idle {
		ranInlined := false
		for place := range o.lines {
			ranInlined = ranInlined || g.ranInlined[place]
		}
		if !ranInlined {
			continue
		}
		for _, place := range [...]Position{o.first, o.last} {
			lines := g.file(place.File).lines
			_, isInlined := g.ranInlined[place]
			if line := lines[place.Line]; line != nil && line.State == NotCovered && !isInlined {
				delete(lines, place.Line)
			}
		}
	}
}
