package verify

import (
	"bytes"
	"debug/elf"
	"maps"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/escape"
)

// A program may treat code as more than code, and the output then differs although each instruction has its
// counterpart. These checks look for such uses in the original. They ask for stronger evidence than the
// rewriter acts on, so that a difference is a real one.

// operand is an instruction of the original, and the place that it names or loads from.
type operand struct {
	at, target addr.In
	loads      bool
}

// noteOperand keeps the operands by which sure code may come by a function's address or size.
func (w *walker) noteOperand(s *stretch, o operand) {
	if w.golang == nil && (o.loads || w.isFunction(o.target)) && (!s.mayHoldData || w.isSure(s, o.at)) {
		w.ownOperands = append(w.ownOperands, o)
	}
}

// storedPointers returns the addresses of code that the original's data holds once it is loaded, by place.
func (p *pair) storedPointers() (map[addr.In]addr.In, error) {
	stored := map[addr.In]addr.In{}
	for _, s := range p.old.DynamicRelocSections() {
		relocs, err := p.old.ReadRelocs(s)
		if err != nil {
			return nil, err
		}
		symbols := p.old.SymbolsOf(s)
		for _, r := range relocs {
			if target, known := symbols.CodeTarget(&r); known && p.old.TouchesCode(target) {
				stored[r.At] = target
			}
		}
	}
	if !p.isPositionIndependent() {
		p.scanData(isa.Abs64, 8, func(at, target addr.In) { stored[at] = target })
	}
	return stored, nil
}

// scanData calls found for each aligned word of the original's variables that leads into code.
func (p *pair) scanData(field isa.Field, align addr.In, found func(at, target addr.In)) {
	if len(p.starts) == 0 {
		return
	}
	last := p.starts[len(p.starts)-1]
	code := addr.Range{Start: p.starts[0], End: p.functionEnd(last) + 1}
	for _, s := range p.old.LoadedSections() {
		if !strings.HasPrefix(s.Name, ".data") && !strings.HasPrefix(s.Name, ".rodata") || s.Name == ".rodata.gobolt" || s.IsCode() {
			continue
		}
		for at := addr.AlignUp(s.Start, uint64(align)); at+addr.In(field.Size()) <= s.End; at += align {
			target := addr.In(field.Get(s.From(at)))
			if field.Relative() {
				target += at
			}
			if code.Contains(target) && p.old.TouchesCode(target) {
				found(at, target)
			}
		}
	}
}

// checkHeldAddresses checks what the program may do with the addresses of code that it holds.
func checkHeldAddresses(p *pair) error {
	// Go's code cannot do these things, and no other code of a Go program moves.
	if p.kernel || p.golang != nil {
		return nil
	}
	stored, err := p.storedPointers()
	if err != nil {
		return err
	}
	maps.DeleteFunc(stored, func(at, _ addr.In) bool { return p.hotUses[at] })
	held := slices.Collect(maps.Values(stored))
	sizes := map[addr.In]bool{}
	var uses []operand
	for _, o := range p.addressOperands {
		b := p.old.BytesAt(o.target, 4)
		loadsConstant := o.loads && b != nil && p.old.SectionAt(o.target).Flags&elf.SHF_WRITE == 0
		if loadsConstant && escape.LoadsInteger(p.arch, p.oldBytes(o.at)) {
			sizes[addr.In(isa.Abs32.Get(b))] = true
		}
		if o.loads {
			o.target = stored[o.target]
		}
		if p.isFunction(o.target) && !p.hasHotUse(o.at) {
			held = append(held, o.target)
			uses = append(uses, o)
		}
	}
	for i := range p.old.Dynsyms.All {
		if p.old.Dynsyms.InCode(input.SymbolIndex(i)) {
			held = append(held, p.old.Dynsyms.All[i].Value)
		}
	}
	slices.Sort(held)
	held = slices.DeleteFunc(slices.Compact(held), func(a addr.In) bool { return !p.isFunction(a) })
	p.checked("functions whose address is held", len(held))
	p.checkPrefixData(held)
	p.checkBlobs(held, sizes)
	p.checkReturnAddresses(stored)
	return p.checkTouchedCode(uses)
}

// checkTouchedCode wants each function to stay whose bytes are read or written through its address.
func (p *pair) checkTouchedCode(uses []operand) error {
	// Entries that a table lists are meant to be patched, wherever they are.
	if s := p.old.Section("__patchable_function_entries"); s != nil && s.Relocs != nil {
		return nil
	}
	slots, err := escape.ReadSlots(p.old, p.arch)
	if err != nil {
		return err
	}
	follower := escape.NewFollower(p.old, p.arch, slots, func(a addr.In) bool { return !p.isFunction(a) && p.oldFrames.at(a) != nil })
	for _, o := range uses {
		// The large code model finds the GOT from a function's own address.
		if p.functionStart(o.at) == o.target {
			continue
		}
		fate := follower.From(o.at)
		if fate.Touched && p.m.Moved(o.target) {
			p.differ(o.target, "it has moved, but its bytes are read or written through the address that %s takes", o.at)
		}
		if len(fate.Computed) > 0 {
			p.checkOffsets(o.target, p.functionStart(fate.Computed[0]))
		}
	}
	return nil
}

// checkOffsets looks in the tables that a function names for offsets from a base that it adds to. Each must still lead to its function.
func (p *pair) checkOffsets(base, user addr.In) {
	const minEntries = 2
	for table := range p.namedOutside(addr.Range{Start: user, End: p.functionEnd(user)}) {
		var targets []addr.In
		for at := table; !p.old.TouchesCode(at) && p.old.BytesAt(at, 4) != nil; at += 4 {
			target := base + addr.In(isa.Rel32.Get(p.oldBytes(at)))
			if !p.isFunction(target) || slices.Contains(targets, target) {
				break
			}
			targets = append(targets, target)
		}
		for _, target := range targets {
			if now := p.m.Pointer(base) + addr.Out(target-base); len(targets) >= minEntries && !p.reaches(now, target) {
				p.differ(target, "a table has its offset from %s, which now leads to %s", base, now)
			}
		}
	}
}

// checkPrefixData wants data that lies directly before a function to lie before its new address too.
func (p *pair) checkPrefixData(held []addr.In) {
	const compared = 4
	ends := p.functionEnds()
	for _, a := range held {
		now := p.m.Pointer(a)
		if now == a.Unmoved() {
			continue
		}
		gap := addr.Range{Start: p.old.SectionAt(a).Start, End: a}
		if i, _ := slices.BinarySearch(ends, a+1); i > 0 {
			gap.Start = max(gap.Start, ends[i-1])
		}
		if gap.Size() < compared || p.functionStart(a-1) >= gap.Start || p.readsAsCode(gap) {
			continue
		}
		if !bytes.Equal(p.old.BytesAt(a-compared, compared), p.new.BytesAt(addr.In(now)-compared, compared)) {
			p.differ(a, "its address is now %s, without the data that lay before it", now)
		}
	}
}

// readsAsCode tells padding, and instructions behind the last of which control does not go on.
func (p *pair) readsAsCode(r addr.Range) bool {
	var inst isa.Inst
	ended := true
	for code := p.oldBytes(r.Start)[:r.Size()]; len(code) > 0; code = code[inst.Len:] {
		p.arch.Decode(code, 0, &inst)
		switch {
		case ended && code[0] == 0 && p.anyAlignment:
			inst.Len = 1
		case inst.Flow == isa.Invalid:
			return false
		case inst.Flow != isa.Nop && inst.Flow != isa.Breakpoint:
			ended = inst.Flow.Ends() || inst.Flow == isa.Call
		}
	}
	return ended
}
