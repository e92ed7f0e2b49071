package harness

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/addrmap/note"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/machines"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/verify"
)

// Flipper damages a rewritten file in memory, one bit at a time, for verify to find.
type Flipper struct {
	Old, New *input.File
	Map      *addrmap.Map
}

// Bit is a bit of the rewritten file's loaded bytes.
type Bit struct {
	At   addr.In
	Mask byte
}

// BitsIn returns all bits of size bytes.
func BitsIn(start addr.In, size uint64) (bits []Bit) {
	for i := range 8 * size {
		bits = append(bits, Bit{start + addr.In(i/8), 1 << (i % 8)})
	}
	return bits
}

// NewFlipper reads a rewrite, which verify must accept.
func NewFlipper(t testing.TB, original, rewritten string) *Flipper {
	t.Helper()
	f := &Flipper{}
	var err error
	f.Old, err = input.Parse(ReadFile(t, original))
	if err == nil {
		f.New, err = input.Parse(ReadFile(t, rewritten))
	}
	if err == nil {
		f.Map, _, err = note.Read(f.New)
	}
	if err == nil {
		err = f.verify(t)
	}
	if err != nil {
		t.Fatalf("the undamaged rewrite: %v", err)
	}
	return f
}

func (f *Flipper) verify(t testing.TB) error {
	rewritten, err := input.Parse(f.New.Data)
	if err != nil {
		return err
	}
	report, err := verify.Compare(parallel.NewPool(t.Context(), 1), f.Old, rewritten)
	if err != nil {
		return err
	}
	return report.Err()
}

// ExpectRejected flips up to count of the bits, always the same ones.
func (f *Flipper) ExpectRejected(t testing.TB, kind string, bits []Bit, count int) {
	t.Helper()
	if len(bits) == 0 {
		t.Errorf("%s: there is no bit to flip", kind)
	}
	var missed []string
	chosen := rand.New(rand.NewPCG(1, 2)).Perm(len(bits))[:min(count, len(bits))]
	for _, i := range chosen {
		b := f.New.BytesAt(bits[i].At, 1)
		b[0] ^= bits[i].Mask
		if f.verify(t) == nil {
			missed = append(missed, fmt.Sprintf("%s^%#x, giving % x [% x]", bits[i].At, bits[i].Mask, f.New.BytesAt(bits[i].At-4, 4), f.New.BytesAt(bits[i].At, 5)))
		}
		b[0] ^= bits[i].Mask
	}
	if len(missed) > 0 {
		t.Errorf("%s: verify accepts %d of %d flips, such as %q", kind, len(missed), len(chosen), missed[:min(len(missed), 8)])
	}
}

// InstructionBits returns the bits of the moved instructions that were copied, less padding, and of the jumps and calls that were made anew.
func (f *Flipper) InstructionBits(t testing.TB) (copied, remade []Bit) {
	t.Helper()
	arch, err := machines.For(f.New)
	if err != nil {
		t.Fatal(err)
	}
	for i := range f.Map.Fragments {
		for s := range f.Map.Fragments[i].Spans {
			var inst isa.Inst
			for at, end := addr.In(s.Out), addr.In(s.OutRange().End); at < end && s.Kind != addrmap.Padding; at += addr.In(inst.Len) {
				arch.Decode(f.New.SectionAt(at).From(at), at, &inst)
				if inst.Flow == isa.Invalid {
					break
				}
				switch bits := BitsIn(at, uint64(inst.Len)); {
				case inst.Flow == isa.Nop || inst.Flow == isa.Breakpoint:
				case s.Kind == addrmap.Copied:
					copied = append(copied, bits...)
				case s.Kind == addrmap.Remade || inst.Flow == isa.Jump || inst.Flow == isa.Branch:
					remade = append(remade, slices.DeleteFunc(bits, func(b Bit) bool { return f.mayBeDetour(arch, at, inst, b) })...)
				}
			}
		}
	}
	return copied, remade
}

// mayBeDetour reports whether a flip sends a jump to padding, to another jump, to or past a probe, or to
// the old copy of its target. Each may lead on to the right place.
func (f *Flipper) mayBeDetour(arch isa.Arch, at addr.In, jump isa.Inst, b Bit) bool {
	code := slices.Clone(f.New.BytesAt(at, int(jump.Len)))
	code[b.At-at] ^= b.Mask
	var flipped, reached isa.Inst
	arch.Decode(code, at, &flipped)
	if flipped.Target == jump.Target {
		return false
	}
	fragment := f.Map.FragmentAt(flipped.Target.Unmoved())
	if fragment == nil {
		return f.runsIntoOldCopy(arch, flipped.Target, jump.Target.Unmoved())
	}
	for s := range fragment.Spans {
		skipsProbe := s.Out == jump.Target.Unmoved() && s.OutRange().End == flipped.Target.Unmoved()
		if s.Kind == addrmap.Added && (skipsProbe || s.OutRange().Contains(flipped.Target.Unmoved())) {
			return true
		}
	}
	arch.Decode(f.New.SectionAt(flipped.Target).From(flipped.Target), flipped.Target, &reached)
	return reached.Flow == isa.Nop || reached.Flow == isa.Jump
}

// runsIntoOldCopy reports whether only padding lies between a place and a kept old copy of the moved instruction.
func (f *Flipper) runsIntoOldCopy(arch isa.Arch, at addr.In, moved addr.Out) bool {
	var inst isa.Inst
	for section := f.New.SectionAt(at); section != nil && at < section.End && !f.Map.IsVacated(at); at += addr.In(inst.Len) {
		arch.Decode(section.From(at), at, &inst)
		if inst.Flow != isa.Nop {
			return f.Map.Entry(at) == moved
		}
	}
	return false
}
