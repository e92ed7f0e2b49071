package stock

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// field is a place that needs a relocation.
type field struct {
	at addr.In
	in *input.Section
	// target is the virtual address that it names, also if it holds a physical one.
	target addr.In
	// The relocation is against symbol or, if that is nil, against section.
	symbol   *symbol
	section  *input.Section
	form     isa.Field
	isBranch bool
}

// sum is what the relocation's symbol and addend must add up to.
func (f *field) sum() addr.In {
	value := addr.In(f.form.Get(f.in.From(f.at)))
	if f.form.Relative() {
		value += f.at
	}
	return value
}

// findFields joins the fields of the list with those that decoding found.
func (m *image) findFields(list *kaslrList, distances []field) error {
	if list.hasInverse != (m.byName[inverseWitness] != nil) || len(list.inverse) > 0 && m.perCPU == nil {
		return errors.New("the KASLR list does not have the parts that this kernel needs; the file is truncated, or from a kernel version that gobolt does not support")
	}
	listed := make([]field, 0, len(list.wide)+len(list.inverse)+len(list.narrow))
	load := perCPULoad(m.file)
	for _, part := range []struct {
		places []addr.In
		form   isa.Field
	}{{list.wide, isa.Abs64}, {list.inverse, isa.Rel32}, {list.narrow, isa.Abs32S}} {
		for _, at := range part.places {
			if m.perCPU != nil && m.perCPU.Contains(at-load) {
				at -= load
			}
			if m.file.BytesAt(at, part.form.Size()) == nil {
				return fmt.Errorf("the KASLR list names %v, where the kernel has no bytes; the file is damaged", at)
			}
			f := m.fieldAt(at, part.form)
			if part.form.Relative() {
				f.section = m.perCPU
			}
			listed = append(listed, f)
		}
	}
	listed = append(listed, m.xenNotes()...)
	slices.SortFunc(listed, func(a, b field) int { return cmp.Compare(a.at, b.at) })
	for i := 1; i < len(listed); i++ {
		if listed[i].at < listed[i-1].end() {
			return fmt.Errorf("the KASLR list names the bytes at %v twice; the file is damaged", listed[i].at)
		}
	}
	// Where the two disagree, the list is right: the code is for another mode of the processor.
	m.fields = make([]field, 0, len(listed)+len(distances))
	for _, d := range distances {
		for len(listed) > 0 && listed[0].end() <= d.at {
			m.fields, listed = append(m.fields, listed[0]), listed[1:]
		}
		if len(listed) == 0 || d.end() <= listed[0].at {
			m.fields = append(m.fields, d)
		}
	}
	m.fields = append(m.fields, listed...)
	return nil
}

func (f *field) end() addr.In { return f.at + addr.In(f.form.Size()) }

func (m *image) fieldAt(at addr.In, form isa.Field) field {
	f := field{at: at, in: m.file.SectionAt(at), form: form}
	f.target = f.sum()
	if f.target < kernelMap && !form.Relative() {
		f.target += kernelMap
	}
	return f
}

// xenNotes returns the entry points that a hypervisor reads from the notes, which KASLR leaves alone.
func (m *image) xenNotes() (fields []field) {
	const entry, hypercallPage, phys32Entry = 1, 2, 18
	s := m.file.Section(".notes")
	if s == nil || !s.Loaded() || s.Type != elf.SHT_NOTE {
		return nil
	}
	for c := m.file.Cursor(s); c.More(); {
		nameSize, size, kind := uint64(c.U32()), uint64(c.U32()), c.U32()
		name := c.Bytes(addr.AlignUp(nameSize, 4))
		at := s.Start + addr.In(c.Offset())
		c.Bytes(addr.AlignUp(size, 4))
		if c.Err() != nil {
			break
		}
		form := map[uint64]isa.Field{4: isa.Abs32S, 8: isa.Abs64}[size]
		if string(name) == "Xen\x00" && form != isa.NoField && (kind == entry || kind == hypercallPage || kind == phys32Entry) {
			fields = append(fields, m.fieldAt(at, form))
		}
	}
	return fields
}

// fieldsIn returns the fields that start in a range.
func (m *image) fieldsIn(r addr.Range) []field {
	rank := func(a addr.In) int {
		return sort.Search(len(m.fields), func(i int) bool { return m.fields[i].at >= a })
	}
	return m.fields[rank(r.Start):rank(r.End)]
}
