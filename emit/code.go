package emit

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/image"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// WriteCode writes the moved code, and re-aims all that names it in the code that stays and in data.
func (pl *Placement) WriteCode(pool parallel.Pool, img *image.Image) error {
	for _, r := range pl.Map.Vacated {
		pl.p.Arch.FillTraps(img.Old(r.Start)[:r.Size()])
	}
	err := parallel.EachWith(pool, len(pl.units), func(_ *struct{}, i int) error {
		u := &pl.units[i]
		if u.Func == nil {
			return pl.writeParts(u, img.Bytes(u.OutRange))
		}
		return pl.writeBlocks(u, img.Bytes(u.OutRange))
	})
	if err != nil {
		return err
	}
	err = parallel.Each(pool, pl.p.Parts, func(part *program.Part) error {
		if part.Frozen || part.Func.Moves && pl.Map.IsVacated(part.Start) {
			return nil
		}
		return pl.patchRefs(part, part.Refs, img.Old(part.Start), isa.Move{From: part.Start, To: part.Start.Unmoved()})
	})
	if err != nil {
		return err
	}
	for _, r := range pl.Map.Forwarders {
		if !pl.p.Arch.PutJump(img.Old(r.Start)[:r.Size()], isa.Always, r.Start.Unmoved(), pl.Map.Entry(pl.p.PartAt(r.Start).Start)) {
			return pl.outOfReach(r.Start, r.Start)
		}
	}
	return pl.patchPointers(img)
}

func (pl *Placement) writeParts(u *unit, out []byte) error {
	source := u.source()
	copy(out, u.Parts[0].Section.From(source.Start))
	for _, part := range u.Parts {
		if err := pl.patchRefs(part, part.Refs, out, isa.Move{From: source.Start, To: u.Start}); err != nil {
			return err
		}
	}
	return nil
}

func (pl *Placement) writeBlocks(u *unit, out []byte) (err error) {
	arch := pl.p.Arch
	at := func(a addr.Out, size uint32) []byte { return out[a-u.Start:][:size] }
	u.blocks(arch, func(b placedBlock) {
		arch.FillNops(at(b.at-addr.Out(b.padding), uint32(b.padding)))
		u.bodyParts(b, func(to addr.Out, r addr.Range, e *program.Edit) {
			switch part := u.Func.Parts[b.Part]; {
			case err != nil:
			case e != nil:
				err = pl.writeEdit(e, at(to, uint32(len(e.Code.Bytes))), to)
			default:
				body := at(to, uint32(r.Size()))
				copy(body, part.Bytes(r.Start))
				err = pl.patchRefs(part, part.RefsIn(r), body, isa.Move{From: r.Start, To: to})
			}
		})
		jump := func(from addr.Out, size uint8, cond isa.Cond, e *program.Edge) {
			if !arch.PutJump(at(from, uint32(size)), cond, from, pl.destination(u, e)) && err == nil {
				err = pl.outOfReach(b.Body().End, e.Target)
			}
		}
		if b.ifTaken != nil {
			jump(b.jumpsAt(), b.conditional, b.cond, b.ifTaken)
		}
		if last := b.jumpsAt() + addr.Out(b.conditional); b.otherwise != nil {
			jump(last, b.always, isa.Always, b.otherwise)
		} else {
			arch.FillTraps(at(last, uint32(b.always)))
		}
	})
	return err
}

func (pl *Placement) writeEdit(e *program.Edit, out []byte, at addr.Out) error {
	const counterSize = 8
	copy(out, e.Code.Bytes)
	for _, link := range e.Code.Links {
		var target isa.Move
		switch link.To {
		case isa.ToInput:
			target.To = pl.Map.Pointer(link.Input)
		case isa.ToCounter:
			target.To = pl.Counters + counterSize*addr.Out(e.Counter)
		case isa.ToCounterNumber:
			target.To = addr.Out(e.Counter)
		case isa.ToTargetRoutine:
			target.To = pl.TargetRoutine
		}
		if !pl.p.Arch.Patch(link.Field, out[link.Offset:], isa.Move{From: addr.In(link.Offset), To: at + addr.Out(link.Offset)}, target) {
			return pl.outOfReach(e.At, addr.In(target.To))
		}
	}
	return nil
}

func (pl *Placement) destination(u *unit, e *program.Edge) addr.Out {
	switch {
	case e.To != program.Outside:
		return u.slots[e.To].at
	case u.Gate != program.NoGate:
		return pl.Map.Entry(e.Target)
	}
	return pl.Map.Transfer(e.Target)
}

// patchRefs re-aims references of a part in out, which is a copy of the input from moved.From on.
func (pl *Placement) patchRefs(part *program.Part, refs []program.Ref, out []byte, moved isa.Move) error {
	stays := moved.Shift() == 0 && !pl.Map.IsVacated(part.Start)
	for _, ref := range refs {
		if ref.Doubtful || stays && ref.Field.Short() {
			continue
		}
		target := isa.Move{From: ref.Target}
		if ref.Use.Transfers() {
			target.To = pl.Map.Transfer(ref.Target)
		} else {
			target.To = pl.Map.Pointer(ref.Target)
		}
		if target.Shift() == 0 && moved.Shift() == 0 {
			continue
		}
		offset := part.PlaceOf(ref) - moved.From
		place := isa.Move{From: part.PlaceOf(ref), To: moved.To + addr.Out(offset)}
		if !pl.p.Arch.Patch(ref.Field, out[offset:], place, target) {
			return pl.outOfReach(place.From, ref.Target)
		}
	}
	return nil
}

// patchPointers rewrites the fields in data. Several tables may name one
// field, so each is computed from the input's bytes.
func (pl *Placement) patchPointers(img *image.Image) error {
	for _, ptr := range pl.p.Pointers {
		target := isa.Move{From: ptr.Target, To: pl.Map.Pointer(ptr.Target)}
		if ptr.Way == program.ByTable {
			target.To = pl.Map.Entry(ptr.Target)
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
