// Package escape follows the address of a function forwards through the code that
// receives it, to find out whether it is used as anything but a function's address.
//
// It walks both edges of every branch, and into the functions that get the address as
// an argument. It loses the address where that is stored in an object. So a use
// that it finds is good evidence, while finding none proves nothing.
package escape

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

const (
	// maxSteps bounds the instructions that are looked at in one function.
	maxSteps = 128
	// maxDepth bounds the calls that are followed.
	maxDepth = 3
)

// Fate is what becomes of an address.
type Fate struct {
	// Computed are the instructions that add to it or subtract from it.
	Computed []addr.In
	// Stored are the variables that it is stored in.
	Stored []addr.In
	// Touched says that bytes near it are read or written, and Scanned that an unknown number are read.
	Touched, Scanned bool
	// Exported says that it is an argument to a function of another file.
	Exported bool
	// Returned says that the function in which the walk began may return it.
	Returned bool
}

// add merges in what a callee does, but for returning.
func (f *Fate) add(callee *Fate) {
	f.Computed = append(f.Computed, callee.Computed...)
	f.Stored = append(f.Stored, callee.Stored...)
	f.Exported = f.Exported || callee.Exported
	f.Touched = f.Touched || callee.Touched
	f.Scanned = f.Scanned || callee.Scanned
}

// Follower follows addresses on one thread.
type Follower struct {
	file       *input.File
	arch       isa.Arch
	convention isa.Convention
	slots      Slots
	goesOn     func(addr.In) bool
	callees    map[call]*Fate
	// seen and work have a buffer for each depth.
	seen [maxDepth + 1][]addr.In
	work [maxDepth + 1][]path
}

// path is a place in the code, with what holds the address there.
type path struct {
	at      addr.In
	holders isa.Holders
	// shifted says that something was added to the address.
	shifted bool
}

type call struct {
	path
	depth int
}

// NewFollower returns a follower for a file. goesOn says whether a call's function goes on behind it.
func NewFollower(f *input.File, arch isa.Arch, slots Slots, goesOn func(returnAddress addr.In) bool) *Follower {
	return &Follower{file: f, arch: arch, convention: arch.Traits().Convention, slots: slots, goesOn: goesOn, callees: map[call]*Fate{}}
}

// From follows the address that the instruction at a place names, loads or returns from a call.
func (w *Follower) From(at addr.In) (fate Fate) {
	var inst isa.Inst
	code := w.codeAt(at)
	w.arch.Decode(code, at, &inst)
	next := path{at: at + addr.In(inst.Len)}
	switch inst.Flow {
	case isa.Call:
		next.holders.Registers = w.convention.Result
	case isa.Plain:
		var use isa.AddressUse
		next.holders, use = w.arch.Receive(code)
		next.shifted = fate.note(use, path{at: at}, &inst)
	}
	w.walk(next, 0, &fate)
	return fate
}

func (w *Follower) codeAt(at addr.In) []byte {
	if s := w.file.SectionAt(at); s != nil && s.IsCode() {
		return s.From(at)
	}
	return nil
}

// note records one use, and reports whether the address is shifted behind it.
func (f *Fate) note(use isa.AddressUse, p path, inst *isa.Inst) (shifted bool) {
	switch use {
	case isa.Stored:
		f.Stored = append(f.Stored, inst.Target)
	case isa.Offset:
		f.Computed = append(f.Computed, p.at)
	case isa.Read, isa.Indexed:
		f.Touched = true
		f.Scanned = f.Scanned || use == isa.Indexed || p.shifted
	}
	return p.shifted || use == isa.Offset || use == isa.Stepped
}

// walk follows all paths from one on, up to the function's returns.
func (w *Follower) walk(start path, depth int, fate *Fate) {
	seen, work := w.seen[depth][:0], append(w.work[depth][:0], start)
	var inst isa.Inst
	var p path
	for next, steps := 0, maxSteps; next < len(work) && steps > 0; next++ {
		p = work[next]
		if slices.Contains(seen, p.at) {
			continue
		}
		seen = append(seen, p.at)
		for code := w.codeAt(p.at); !p.holders.Empty() && steps > 0; steps-- {
			w.arch.Decode(code, p.at, &inst)
			if inst.Flow == isa.Branch || inst.Flow == isa.Jump && w.pltSlot(inst.Target) == 0 {
				work = append(work, path{inst.Target, p.holders, p.shifted})
			}
			if !w.step(&p, code, &inst, depth, fate) {
				break
			}
			p.at += addr.In(inst.Len)
			code = code[inst.Len:]
		}
	}
	w.seen[depth], w.work[depth] = seen, work
}

// step takes a path over one instruction, and reports whether control goes on behind it.
func (w *Follower) step(p *path, code []byte, inst *isa.Inst, depth int, fate *Fate) bool {
	switch inst.Flow {
	case isa.Plain:
		p.shifted = fate.note(w.arch.Carry(code, &p.holders), *p, inst)
	case isa.Call, isa.IndirectCall:
		returned := w.call(*p, inst, depth, fate)
		p.holders.Registers &= w.convention.Preserved
		p.holders.Set(w.convention.Result, returned)
		return w.goesOn(p.at + addr.In(inst.Len))
	case isa.Jump, isa.IndirectJump:
		if inst.Flow == isa.IndirectJump || w.pltSlot(inst.Target) != 0 {
			fate.Returned = w.call(*p, inst, depth, fate) || fate.Returned
		}
	case isa.Return:
		fate.Returned = fate.Returned || p.holders.Registers&w.convention.Result != 0
	}
	return !inst.Flow.Ends() && inst.Flow != isa.Invalid && inst.Flow != isa.Breakpoint
}

func (w *Follower) pltSlot(target addr.In) addr.In {
	if s := w.file.SectionAt(target); s != nil && s.IsPLT() {
		return w.arch.PLTSlot(s.From(target), target)
	}
	return 0
}

// call adds what a callee does with its arguments, and reports whether it may return the address.
func (w *Follower) call(p path, inst *isa.Inst, depth int, fate *Fate) (returned bool) {
	arguments, target := p.holders.Registers&w.convention.Arguments, inst.Target
	if arguments == 0 || inst.Field == isa.NoField {
		return false
	}
	slot := target
	if inst.Flow == isa.Call || inst.Flow == isa.Jump {
		slot = w.pltSlot(target)
	}
	if slot != 0 {
		callee := w.slots[slot]
		if callee.bytes != noBytes {
			inFirst, inSecond := arguments&w.convention.First != 0, arguments&w.convention.Second != 0
			fate.Touched = fate.Touched || inFirst || inSecond
			fate.Scanned = fate.Scanned || inSecond || inFirst && callee.bytes == readsFirst
		}
		fate.Exported = fate.Exported || callee.Definition == 0
		target = callee.Definition
	}
	if target == 0 || depth == maxDepth {
		return false
	}
	key := call{path{target, isa.Holders{Registers: arguments}, p.shifted}, depth + 1}
	callee := w.callees[key]
	if callee == nil {
		callee = &Fate{}
		w.walk(key.path, key.depth, callee)
		w.callees[key] = callee
	}
	fate.add(callee)
	return callee.Returned
}

// LoadsInteger reports whether the instruction at the start of code, which names memory, loads a general register from there.
func LoadsInteger(arch isa.Arch, code []byte) bool {
	holders, _ := arch.Receive(code)
	return holders.Registers != 0
}
