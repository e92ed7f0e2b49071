package emit

import (
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// WriteCode writes the moved code, and re-aims all that names it in the code that stays and in data.
func (pl *Placement) WriteCode(pool parallel.Pool, pointers []program.Pointer, img *output.Image) error {
	for _, r := range pl.Map.Vacated {
		pl.p.Arch.FillTraps(img.Old(r.Start)[:r.Size()])
	}
	err := parallel.EachWith(pool, len(pl.units), func(_ *struct{}, i int) error {
		return pl.writeUnit(pl.units[i], img.Bytes(pl.units[i].OutRange))
	})
	pl.units = nil
	pl.p.File.ReleaseAll()
	if err != nil {
		return err
	}
	err = parallel.Each(pool, pl.p.Parts, func(part *program.Part) error {
		if part.Frozen || pl.p.Moves.Has(part.Func) && pl.Map.IsVacated(part.Start) {
			return nil
		}
		return pl.patchRefs(part, part.Refs, img.Old(part.Start), isa.Move{From: part.Start, To: part.Start.Unmoved()})
	})
	if err != nil {
		return err
	}
	for _, r := range pl.Map.Forwarders {
		if !pl.writeForwarder(img.Old(r.Start)[:r.Size()], r.Start) {
			return pl.outOfReach(r.Start, r.Start)
		}
	}
	err = pl.patchPointers(pointers, img)
	pl.p.File.ReleaseAll()
	return err
}

// writeForwarder leads from an old entry to the new one. Both lie behind any landing mark, which must not run twice.
func (pl *Placement) writeForwarder(out []byte, at addr.In) bool {
	arch, entry := pl.p.Arch, pl.p.PartAt(at).Start
	target := pl.Map.Entry(entry)
	if at != entry {
		target = pl.Map.Exact(entry) + addr.Out(at-entry)
	}
	arch.FillTraps(out)
	long := longForwarder(pl.p)
	if long == nil {
		return arch.PutJump(out[:arch.JumpSize(isa.Always, isa.Far)], isa.Always, at.Unmoved(), target)
	}
	copy(out, long.Bytes)
	return !slices.ContainsFunc(long.Links, func(l isa.Link) bool {
		return !arch.Patch(l.Field, out[l.Offset:], isa.Move{To: at.Unmoved() + addr.Out(l.Offset)}, isa.Move{To: target})
	})
}

func (pl *Placement) writeUnit(u *unit, out []byte) error {
	made := u.made
	var part *program.Part
	for s := range u.Spans {
		to := out[s.Out-u.Start:][:s.OutSize]
		if s.Kind != addrmap.Copied {
			made = made[copy(to, made):]
			continue
		}
		if part == nil || !part.Contains(s.In) {
			part = pl.p.PartAt(s.In)
		}
		copy(to, part.Section.From(s.In))
		for ; ; part = pl.p.Parts[part.Index+1] {
			if err := pl.patchRefs(part, part.RefsIn(s.InRange()), to, isa.Move{From: s.In, To: s.Out}); err != nil {
				return err
			}
			if s.InRange().End <= part.Limit {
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

func (pl *Placement) destination(u *unit, j farJump) addr.Out {
	switch {
	case j.piece != nil:
		return j.piece.Start + addr.Out(j.target)
	case u.Piece.Gate != program.NoGate:
		return pl.Map.Entry(j.target)
	}
	return pl.Map.Transfer(j.target)
}

func (pl *Placement) anchor(u *unit, l link) addr.Out {
	const counterSize = 8
	switch number := addr.Out(l.value) + addr.Out(u.FirstCounter); l.to {
	case isa.ToCounter:
		return pl.Counters + counterSize*number
	case isa.ToCounterNumber:
		return number
	case isa.ToTargetRoutine:
		return pl.TargetRoutine
	case isa.ToCallee:
		return pl.Map.Transfer(l.value)
	case isa.ToTable:
		return pl.copies[pl.p.TableAt[l.value]]
	}
	return pl.Map.Pointer(l.value)
}

// patchRefs re-aims references of a part in out, which is a copy of the input from moved.From on.
func (pl *Placement) patchRefs(part *program.Part, refs []program.Ref, out []byte, moved isa.Move) error {
	stays := moved.Shift() == 0 && !pl.Map.IsVacated(part.Start)
	for _, ref := range refs {
		if ref.Doubtful || ref.Field == isa.NoField || stays && ref.Field.Short() {
			continue
		}
		target := isa.Move{From: ref.Target}
		if ref.ToCopy && moved.Shift() != 0 {
			i := pl.p.TableAt[part.PlaceOf(ref)]
			target.To = pl.copies[i] + addr.Out(ref.Target-pl.p.JumpTables[i].Start)
		} else if ref.Use == program.Locates {
			target.To = ref.Target.Unmoved()
		} else if ref.Use == program.NamesSigner {
			target.To = ref.Target.Unmoved() + addr.Out(moved.Shift())
		} else if ref.Use.Transfers() {
			target.To = pl.Map.Transfer(ref.Target)
		} else {
			target.To = pl.Map.Pointer(ref.Target)
		}
		if target.Shift() == 0 && moved.Shift() == 0 {
			continue
		}
		offset := part.PlaceOf(ref) - moved.From
		place := isa.Move{From: part.PlaceOf(ref), To: moved.To + addr.Out(offset)}
		// A call that cannot reach the new copy goes on reaching the old one.
		if !pl.p.Arch.Patch(ref.Field, out[offset:], place, target) && !(stays && ref.Use.Transfers() && pl.p.Far != program.Near) {
			return pl.outOfReach(place.From, ref.Target)
		}
	}
	return nil
}

// patchPointers rewrites the fields in data. Several tables may name one
// field, so each is computed from the input's bytes.
func (pl *Placement) patchPointers(pointers []program.Pointer, img *output.Image) error {
	for _, ptr := range pointers {
		target := isa.Move{From: ptr.Target, To: pl.Map.Pointer(ptr.Target)}
		if ptr.Way == program.ByTable {
			target.To = pl.Map.Entry(ptr.Target)
		} else if ptr.Way == program.AsSite {
			target.To = pl.Map.Exact(ptr.Target)
		}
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
	return fmt.Errorf("the reference at %s cannot reach %s from the new layout; leave the function in place with --skip-funcs",
		pl.p.Describe(from), pl.p.Describe(to))
}
