package stock

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table/kernel"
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
func (f *field) sum() addr.In { return f.form.Address(f.in.From(f.at), f.at) }

// findFields joins the fields of the list with those that decoding found.
func (m *image) findFields(list *kaslrList, distances []field) error {
	if list.hasInverse != (m.byName[inverseWitness] != nil) || len(list.inverse) > 0 && m.perCPU == nil {
		return errors.New("the KASLR list does not have the parts that this kernel needs; the file is truncated, or from a kernel version that gobolt does not support")
	}
	listed := m.xenNotes()
	for _, part := range []struct {
		places []addr.In
		form   isa.Field
	}{{list.wide, isa.Abs64}, {list.inverse, isa.Rel32}, {list.narrow, isa.Abs32S}} {
		fields, err := m.listedFields(part.places, part.form)
		if err != nil {
			return err
		}
		listed = merge(listed, fields)
	}
	for i := 1; i < len(listed); i++ {
		if listed[i].at < listed[i-1].end() {
			return fmt.Errorf("the KASLR list names the bytes at %v twice; the file is damaged", listed[i].at)
		}
	}
	// Where the two disagree, the list is right: the code is for another mode of the processor.
	rest := listed
	distances = slices.DeleteFunc(distances, func(d field) bool {
		for len(rest) > 0 && rest[0].end() <= d.at {
			rest = rest[1:]
		}
		return len(rest) > 0 && rest[0].at < d.end()
	})
	m.fields = merge(listed, distances)
	return nil
}

// listedFields returns the fields of one part of the list, in order.
func (m *image) listedFields(places []addr.In, form isa.Field) ([]field, error) {
	load := perCPULoad(m.file)
	for i, at := range places {
		if m.perCPU != nil && m.perCPU.Contains(at-load) {
			places[i] -= load
		}
	}
	slices.Sort(places)
	fields := make([]field, len(places))
	for i, at := range places {
		if m.file.BytesAt(at, form.Size()) == nil {
			return nil, fmt.Errorf("the KASLR list names %v, where the kernel has no bytes; the file is damaged", at)
		}
		fields[i] = m.fieldAt(at, form)
		if form.Relative() {
			fields[i].section = m.perCPU
		}
	}
	return fields, nil
}

// merge joins two lists that are in order.
func merge(a, b []field) []field {
	all := make([]field, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if b[0].at < a[0].at {
			a, b = b, a
		}
		all, a = append(all, a[0]), a[1:]
	}
	return append(append(all, a...), b...)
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
	s := m.file.Section(".notes")
	if s == nil || !s.Loaded() || s.Type != elf.SHT_NOTE {
		return nil
	}
	forms := map[uint64]isa.Field{4: isa.Abs32S, 8: isa.Abs64}
	for _, x := range kernel.XenFields(s) {
		if form, known := forms[x.Size]; known {
			fields = append(fields, m.fieldAt(x.At, form))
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
