package emit

import (
	"fmt"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// WriteCode writes the moved code, and re-aims all that names it in the code that stays and in data.
func (pl *Placement) WriteCode(pool parallel.Pool, pointers []program.Pointer, img *output.Image) error {
	if err := pl.fillVacated(pool, img); err != nil {
		return err
	}
	err := parallel.EachWith(pool, len(pl.fragments), func(_ *struct{}, i int) error {
		u := pl.fragments[i]
		if end := u.Start - addr.Out(u.lead()); u.gap > 0 {
			pl.p.Arch.FillTraps(img.Bytes(addr.OutRange{Start: end - addr.Out(u.gap), End: end}))
		}
		return pl.writeFragment(u, img.Bytes(u.OutRange))
	})
	pl.fragments = nil
	pl.p.File.ReleaseAll()
	if err != nil {
		return err
	}
	err = parallel.Each(pool, pl.p.Fragments, func(frag *program.InputFragment) error {
		if frag.Frozen || pl.p.Moves.Has(frag.Func) && pl.Map.IsVacated(frag.Start) {
			return nil
		}
		return pl.patchRefs(frag, frag.Refs, img.Old(frag.Start), isa.Move{From: frag.Start, To: frag.Start.Unmoved()})
	})
	if err != nil {
		return err
	}
	for _, r := range pl.Map.Forwarders {
		if !pl.writeForwarder(img.Old(r.Start)[:r.Size()], r.Start) {
			return pl.outOfReach(r.Start, r.Start)
		}
	}
	err = pl.patchPointers(pool, pointers, img)
	pl.p.File.ReleaseAll()
	return err
}

// fillVacated puts traps where old code is gone. Most of the work is the kernel's, which copies each page first.
func (pl *Placement) fillVacated(pool parallel.Pool, img *output.Image) error {
	const jobSize = 64 << 10
	var pieces [][]byte
	for _, vacated := range pl.Map.Vacated {
		for r := range img.Stored(vacated) {
			pieces = slices.AppendSeq(pieces, slices.Chunk(img.Old(r.Start)[:r.Size()], jobSize))
		}
	}
	return parallel.Each(pool, pieces, func(piece []byte) error {
		pl.p.Arch.FillTraps(piece)
		return nil
	})
}

// writeForwarder leads from an old entry to the new one. Both lie behind any landing mark, which must not run twice.
func (pl *Placement) writeForwarder(out []byte, at addr.In) bool {
	arch, entry := pl.p.Arch, pl.p.FragmentAt(at).Start
	target := pl.Map.Entry(entry)
	if at != entry {
		target = pl.Map.Exact(entry) + addr.Out(at-entry)
	}
	arch.FillTraps(out)
	long := longJump(pl.p)
	if long == nil || len(out) < len(long.Bytes) {
		return arch.PutJump(out[:arch.JumpSize(isa.Always, isa.Far)], isa.Always, at.Unmoved(), target)
	}
	copy(out, long.Bytes)
	return !slices.ContainsFunc(long.Links, func(l isa.Link) bool {
		return !arch.Patch(l.Field, out[l.Offset:], isa.Move{To: at.Unmoved() + addr.Out(l.Offset)}, isa.Move{To: target})
	})
}

func (pl *Placement) writeFragment(u *codeFragment, out []byte) error {
	made := u.made
	var frag *program.InputFragment
	var refs refCursor
	var s addrmap.Span
	for i := range u.SpanCount() {
		u.Unpack(i, &s)
		to := out[s.Out-u.Start:][:s.OutSize]
		if s.Kind != addrmap.Copied {
			made = made[copy(to, made):]
			continue
		}
		if frag == nil || !frag.Contains(s.In) {
			frag = pl.p.FragmentAt(s.In)
		}
		copy(to, frag.Section.From(s.In))
		for ; ; frag = pl.p.Fragments[frag.Index+1] {
			if inside := refs.in(frag, s.InRange()); len(inside) > 0 {
				if err := pl.patchRefs(frag, inside, to, isa.Move{From: s.In, To: s.Out}); err != nil {
					return err
				}
			}
			if s.InRange().End <= frag.Limit {
				break
			}
		}
	}
	for _, j := range u.jumps {
		if !pl.p.Arch.PutJump(out[j.offset:][:j.size], j.cond, u.Start+addr.Out(j.offset), pl.destination(u, j)) {
			return pl.outOfReach(u.Fragment.Owner, j.target)
		}
	}
	for _, l := range u.links {
		place := isa.Move{From: addr.In(l.inEdit), To: u.Start + addr.Out(l.offset)}
		if target := pl.anchor(u, l); !pl.p.Arch.Patch(l.field, out[l.offset:], place, isa.Move{To: target}) {
			return pl.outOfReach(u.Fragment.Owner, addr.In(target))
		}
	}
	return nil
}

// refCursor finds the references in one range after another. It need not search while they ascend, as most do.
type refCursor struct {
	frag *program.InputFragment
	// rest are the references at or behind from.
	rest []program.Ref
	from addr.In
}

func (c *refCursor) in(frag *program.InputFragment, r addr.Range) []program.Ref {
	refs := c.rest
	if frag != c.frag || r.Start < c.from {
		refs = frag.Refs
	}
	if len(refs) > 0 && frag.PlaceOf(refs[0]) < r.Start {
		refs = refs[sort.Search(len(refs), func(i int) bool { return frag.PlaceOf(refs[i]) >= r.Start }):]
	}
	n := 0
	for n < len(refs) && frag.PlaceOf(refs[n]) < r.End {
		n++
	}
	c.frag, c.rest, c.from = frag, refs[n:], r.End
	return refs[:n]
}

func (pl *Placement) destination(u *codeFragment, j farJump) addr.Out {
	switch {
	case j.outFrag != otherFunction:
		return u.siblings[j.outFrag].Start + addr.Out(j.target)
	case u.OutputFragment.EntryThunk != program.NoThunk:
		return pl.Map.Entry(j.target)
	}
	return pl.transfer(j.target)
}

// transfer returns where a direct call or jump now goes. A bound function is reached
// without its PLT entry, unless it may be out of the reach that was planned for the entry.
func (pl *Placement) transfer(target addr.In) addr.Out {
	if definition, isBound := pl.p.Bound.ByEntry[target]; isBound && pl.p.Far == program.Near {
		target = definition
	}
	return pl.Map.Transfer(target)
}

func (pl *Placement) anchor(u *codeFragment, l link) addr.Out {
	const counterSize = 8
	switch number := addr.Out(l.value) + addr.Out(u.FirstCounter); l.to {
	case isa.ToCounter:
		return pl.Counters + counterSize*number
	case isa.ToCounterNumber:
		return number
	case isa.ToTargetRoutine:
		return pl.TargetRoutine
	case isa.ToTargetTable:
		return pl.TargetTable
	case isa.ToTargetTableSize:
		return pl.TargetTableSize
	case isa.ToTargetBase:
		return pl.TargetBase
	case isa.ToCountRoutine:
		return pl.CountRoutine
	case isa.ToCallee:
		return pl.Map.Transfer(l.value)
	case isa.ToTable:
		return pl.copies[pl.p.TableAt[l.value]]
	}
	return pl.Map.Pointer(l.value)
}

// patchRefs re-aims references of a fragment in out, which is a copy of the input from moved.From on.
func (pl *Placement) patchRefs(frag *program.InputFragment, refs []program.Ref, out []byte, moved isa.Move) error {
	stays := moved.Shift() == 0 && !pl.Map.IsVacated(frag.Start)
	for _, ref := range refs {
		if ref.MaybeData || ref.Field == isa.NoField || stays && ref.Field.Short() {
			continue
		}
		target := isa.Move{From: ref.Target}
		if ref.ToCopy && moved.Shift() != 0 {
			i := pl.p.TableAt[frag.PlaceOf(ref)]
			target.To = pl.copies[i] + addr.Out(ref.Target-pl.p.JumpTables[i].Start)
		} else if ref.Use == program.Locates {
			target.To = ref.Target.Unmoved()
		} else if ref.Use == program.NamesSigner {
			target.To = ref.Target.Unmoved() + addr.Out(moved.Shift())
		} else if ref.Use.Transfers() {
			target.To = pl.transfer(ref.Target)
		} else {
			target.To = pl.Map.Pointer(ref.Target)
		}
		if target.Shift() == 0 && moved.Shift() == 0 {
			continue
		}
		offset := frag.PlaceOf(ref) - moved.From
		place := isa.Move{From: frag.PlaceOf(ref), To: moved.To + addr.Out(offset)}
		// A call that cannot reach the new copy goes on reaching the old one.
		if !pl.p.Arch.Patch(ref.Field, out[offset:], place, target) && !(stays && ref.Use.Transfers() && pl.p.Far != program.Near) {
			return pl.outOfReach(place.From, ref.Target)
		}
	}
	return nil
}

// patchPointers rewrites the fields in data. Several tables may name one
// field, so each is computed from the input's bytes.
func (pl *Placement) patchPointers(pool parallel.Pool, pointers []program.Pointer, img *output.Image) error {
	targets := make([]addr.Out, len(pointers))
	err := parallel.EachWith(pool, len(pointers), func(_ *struct{}, i int) error {
		switch ptr := &pointers[i]; ptr.RefKind {
		case program.ByTable:
			targets[i] = pl.Map.Entry(ptr.Target)
		case program.AsSite:
			targets[i] = pl.Map.Exact(ptr.Target)
		default:
			targets[i] = pl.Map.Pointer(ptr.Target)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, ptr := range pointers {
		target := isa.Move{From: ptr.Target, To: targets[i]}
		if target.Shift() == 0 {
			continue
		}
		field := img.Old(ptr.At)
		copy(field, pl.p.File.BytesAt(ptr.At, ptr.Field.Size()))
		if !ptr.Field.Shift(field, isa.Move{}, target) {
			return pl.outOfReach(ptr.At, ptr.Target)
		}
	}
	return nil
}

func (pl *Placement) outOfReach(from, to addr.In) error {
	return fmt.Errorf("the reference at %s cannot reach %s from the new layout; leave the function in place with "+hint.SkipFuncs,
		pl.p.Describe(from), pl.p.Describe(to))
}
