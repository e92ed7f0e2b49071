package kernel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table"
)

// role is what a field of an entry names, and so how it follows moved code.
type role uint8

const (
	namesData     role = iota // something that never moves
	namesSite                 // an instruction, which the kernel patches or looks up
	namesByte                 // a byte that may lie inside an instruction
	namesTarget               // a place where control arrives
	namesFunction             // the address of a function
	namesSymbol               // that of a function, or of data
)

// entryField is an address or a distance in an entry.
type entryField struct {
	name   string
	offset int
	form   isa.Field
	role   role
}

// entryNumber is an unsigned integer in an entry.
type entryNumber struct {
	name         string
	offset, size int
}

// entryLayout is one form that the entries of a table have had.
type entryLayout struct {
	size    int
	fields  []entryField
	numbers []entryNumber
	// check may tell why an entry whose fields name code is still not of this layout.
	check func(f *input.File, e entry) error
}

func (l *entryLayout) String() string {
	var names []string
	for _, f := range l.fields {
		form := "abs"
		if f.form.Relative() {
			form = "rel"
		}
		names = append(names, fmt.Sprintf("%s%d %s at %d", form, 8*f.form.Size(), f.name, f.offset))
	}
	for _, n := range l.numbers {
		names = append(names, fmt.Sprintf("u%d %s at %d", 8*n.size, n.name, n.offset))
	}
	return fmt.Sprintf("%d bytes: %s", l.size, strings.Join(names, ", "))
}

// tableKind describes a table whose entries have one size, and fields that name code.
type tableKind struct {
	name  string // for messages
	where tablePlace
	// layouts are tried in order, so each comes before those whose size is a multiple of its own.
	layouts []entryLayout
	// padded says that an entry of zeros names nothing.
	padded bool
	// sorted says that the kernel expects the entries in the order of their first fields.
	sorted bool
	// need states what an entry needs of the code, beyond what the roles of its fields say.
	need func(in *table.Input, e entry) error
	// verify, if set, judges a moved site in place of the rule that it must have been copied.
	verify func(out *table.Output, e entry) bool
}

// entry is one entry of a table, in the input.
type entry struct {
	layout *entryLayout
	at     addr.In
	bytes  []byte
}

// address returns what a field names.
func (e entry) address(field int) addr.In {
	f := &e.layout.fields[field]
	return f.form.Address(e.bytes[f.offset:], e.at+addr.In(f.offset))
}

// site is what the first field names.
func (e entry) site() addr.In { return e.address(0) }

// number returns the integer with a name, or 0 if the layout has none.
func (e entry) number(name string) (value uint64) {
	for _, n := range e.layout.numbers {
		if n.name == name {
			for i, b := range e.bytes[n.offset:][:n.size] {
				value |= uint64(b) << (8 * i)
			}
		}
	}
	return value
}

// entryTable is a table of a file, with its layout known.
type entryTable struct {
	*tableKind
	addr.Range
	file   *input.File
	layout *entryLayout
	data   []byte
}

// openEntries finds the layout that all entries in r fit.
func openEntries(f *input.File, kind *tableKind, r addr.Range) (*entryTable, error) {
	const cure = "the file is damaged, or from a kernel version that gobolt does not support"
	data := f.BytesAt(r.Start, int(r.Size()))
	if data == nil {
		return nil, fmt.Errorf("%s: %s..%s does not lie in one loaded section; the file is damaged", kind.name, r.Start, r.End)
	}
	var found *entryTable
	var sizes []string
	var misfit error
	mostFitted := -1
	for i := range kind.layouts {
		t := &entryTable{kind, r, f, &kind.layouts[i], data}
		sizes = append(sizes, fmt.Sprint(t.layout.size))
		if len(data)%t.layout.size != 0 || found != nil && t.layout.size%found.layout.size == 0 {
			continue
		}
		switch fitted, err := t.fit(); {
		case err == nil && found != nil:
			return nil, fmt.Errorf("%s: unknown layout: its entries may have %d bytes or %d; %s", kind.name, found.layout.size, t.layout.size, cure)
		case err == nil:
			found = t
		case fitted >= mostFitted:
			mostFitted = fitted
			misfit = fmt.Errorf("%s: unknown layout: read as entries of %d bytes, %w; %s", kind.name, t.layout.size, err, cure)
		}
	}
	switch {
	case found != nil:
		return found, nil
	case misfit != nil:
		return nil, misfit
	}
	return nil, fmt.Errorf("%s size error: %d bytes (%#x) is no multiple of %s, so its layout is unknown; %s",
		kind.name, len(data), len(data), strings.Join(slices.Compact(sizes), " or "), cure)
}

// fit returns the first entry that cannot be of the table's layout, and why.
func (t *entryTable) fit() (int, error) {
	for i, e := range t.entries {
		for j, field := range t.layout.fields {
			if a := e.address(j); field.role != namesData && field.role != namesSymbol && !liesInCode(t.file, a, 1) {
				return i, fmt.Errorf("entry %d has its %s at %s, outside the code", i, field.name, a)
			}
		}
		if t.layout.check != nil {
			if err := t.layout.check(t.file, e); err != nil {
				return i, fmt.Errorf("entry %d %w", i, err)
			}
		}
	}
	return 0, nil
}

func liesInCode(f *input.File, a addr.In, size uint64) bool {
	s := f.SectionAt(a)
	return s != nil && s.IsCode() && size <= uint64(s.End-a)
}

func (t *entryTable) slots() int { return len(t.data) / t.layout.size }

func (t *entryTable) entry(i int) entry {
	offset := i * t.layout.size
	return entry{t.layout, t.Start + addr.In(offset), t.data[offset:][:t.layout.size]}
}

func (t *entryTable) isPadding(bytes []byte) bool {
	return t.padded && !slices.ContainsFunc(bytes, func(b byte) bool { return b != 0 })
}

// entries yields the entries that are no padding, with their positions.
func (t *entryTable) entries(yield func(int, entry) bool) {
	for i := range t.slots() {
		if e := t.entry(i); !t.isPadding(e.bytes) && !yield(i, e) {
			return
		}
	}
}
