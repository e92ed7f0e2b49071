package verify

import (
	"iter"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// A blob is functions in a row that call each other and name nothing else, so that a program can copy them as one.

// checkBlobs wants each blob to stay that starts at a held address, and either has its size in a variable or lacks unwind rules.
func (p *pair) checkBlobs(held []addr.In, sizes map[addr.In]bool) {
	if p.paging != nil {
		return // no single instruction shows an address of data, so nothing is seen to be self-contained
	}
	var end addr.In
	for _, start := range held {
		if start < end {
			continue
		}
		end = p.blobEnd(start, sizes)
		for a := start; a < end; a = p.functionEnd(a) {
			if p.m.Moved(a) {
				p.differ(a, "it has moved out of the self-contained code from %s to %s, which the program may copy", start, end)
				break
			}
		}
	}
}

// blobEnd returns the end of the shortest such blob, or 0.
func (p *pair) blobEnd(start addr.In, sizes map[addr.In]bool) addr.In {
	const maxLeaves = 16
	// Some files have no unwind rules at all, and a large one has a variable for nearly every small size.
	const minUnframed, fewSizes, largeSize = 32, 8, 4096
	var furthest addr.In
	framed := false
	leaves := 0
	for at := start; p.isFunction(at) && (furthest != 0 || leaves < maxLeaves); leaves++ {
		function := addr.Range{Start: at, End: p.functionEnd(at)}
		fde := p.oldFrames.at(at)
		framed = framed || fde != nil
		for target := range p.namedOutside(function) {
			if target < start || p.old.SectionAt(target) != p.old.SectionAt(start) {
				return 0
			}
			furthest = max(furthest, target)
		}
		sized := (sizes[function.End-start] || fde != nil && sizes[fde.End-start]) && (len(sizes) <= fewSizes || function.End-start > largeSize)
		if furthest != 0 && furthest < function.End && (sized || !framed && leaves >= minUnframed) {
			return function.End
		}
		if function.Size() == 0 || furthest < function.End && leaves >= maxLeaves {
			break
		}
		at = function.End
	}
	return 0
}

// namedOutside yields what a function names outside itself. Without unwind rules it may end in a table, which names nonsense.
func (p *pair) namedOutside(function addr.Range) iter.Seq[addr.In] {
	return func(yield func(addr.In) bool) {
		var inst isa.Inst
		mayBeTable := false
		framed := p.oldFrames.at(function.Start) != nil
		for at := function.Start; at < function.End; at += addr.In(inst.Len) {
			p.arch.Decode(p.oldBytes(at)[:function.End-at], at, &inst)
			if inst.Field != isa.NoField && !function.Contains(inst.Target) && (!mayBeTable || p.isPlausible(&inst)) && !yield(inst.Target) {
				return
			}
			if number := p.absoluteOperand(at, &inst); number != 0 && !mayBeTable && !yield(number) {
				return
			}
			mayBeTable = mayBeTable || !framed && inst.Flow.Ends()
		}
	}
}

func (p *pair) isPlausible(inst *isa.Inst) bool {
	s := p.old.SectionAt(inst.Target)
	return s != nil && (s.IsPLT() || p.isFunction(inst.Target) || inst.Flow == isa.Plain || inst.Flow == isa.IndirectCall || inst.Flow == isa.IndirectJump)
}

// absoluteOperand returns the address that a relocation puts in an instruction's immediate or displacement, or 0.
func (p *pair) absoluteOperand(at addr.In, inst *isa.Inst) addr.In {
	for _, r := range input.RelocsIn(p.relocs[p.old.SectionAt(at)], addr.Range{Start: at, End: at + addr.In(inst.Len)}) {
		if inst.Field == isa.NoField || r.At != at+addr.In(inst.FieldOffset) {
			return p.old.Symbols.All[r.Symbol()].Value + addr.In(r.Addend)
		}
	}
	return 0
}
