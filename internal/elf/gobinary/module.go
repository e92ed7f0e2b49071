package gobinary

import (
	"errors"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/pclntab"
)

// Field is the number of a word in the runtime's moduledata. A slice takes three: its address, length and capacity.
type Field int

// The fields that are the same in all releases. The slices of the table's parts follow the header, in their order.
const (
	HeaderField  Field = 0
	IndexField   Field = 16
	BucketsField Field = 19
	MinPCField   Field = 20
	MaxPCField   Field = 21
	TextField    Field = 22
	EndTextField Field = 23

	sliceWords = 3
)

// PartField is the slice of one of the table's parts.
func PartField(part pclntab.Part) Field { return HeaderField + 1 + sliceWords*Field(part) }

// ElementSize is the size of the elements of a part's slice.
func ElementSize(part pclntab.Part) uint64 {
	if part == pclntab.Units {
		return 4
	}
	return 1
}

// Layout has the other fields. One that a release lacks is 0.
type Layout struct {
	// Funcdata is what the offsets of funcdata count from.
	Funcdata, EndTable Field
	TextSections       Field

	types Field
	// The types and itabs that the runtime starts from are listed, or else lie in a row.
	typeLinks, itabLinks            Field
	typesSize, itabsStart, itabSize Field
	pluginPath, moduleName          Field
}

// HoldsFuncdata tells the releases whose table needs no relocations, and has the funcdata in it, before EndTable.
func (l *Layout) HoldsFuncdata() bool { return l.EndTable != 0 }

func layoutOf(r Release) Layout {
	switch {
	case r < 20:
		return Layout{types: 35, Funcdata: 38, TextSections: 39, typeLinks: 42, itabLinks: 45, pluginPath: 51, moduleName: 56}
	case r < 21:
		return Layout{types: 37, Funcdata: 40, TextSections: 41, typeLinks: 44, itabLinks: 47, pluginPath: 53, moduleName: 58}
	case r < 26:
		return Layout{types: 37, Funcdata: 40, TextSections: 41, typeLinks: 44, itabLinks: 47, pluginPath: 53, moduleName: 61}
	case r < 27:
		return Layout{types: 37, Funcdata: 40, EndTable: 41, TextSections: 42, typeLinks: 45, itabLinks: 48, pluginPath: 54, moduleName: 62}
	}
	return Layout{types: 37, typesSize: 38, itabsStart: 40, itabSize: 41, Funcdata: 43, EndTable: 44, TextSections: 45, pluginPath: 51, moduleName: 59}
}

// Place is the address of a field.
func (b *Binary) Place(f Field) addr.In { return b.Module + wordSize*addr.In(f) }

// Get returns the value of a field.
func (b *Binary) Get(f Field) addr.In { return b.Pointer(b.Place(f)) }

// IsOneOfSeveral reports whether the file shares Go's runtime with others, as a plug-in does.
func (b *Binary) IsOneOfSeveral() bool {
	return b.Get(b.Layout.pluginPath+1) != 0 || b.Get(b.Layout.moduleName+1) != 0
}

// findModule looks for the word that names a header, and is followed by the slice of that header's first part.
func (b *Binary) findModule() error {
	for _, name := range [...]string{".go.module", ".noptrdata"} {
		s := b.Section(name)
		if s == nil || s.Data == nil {
			continue
		}
		for at := addr.AlignUp(s.Start, wordSize); at+wordSize <= s.End; at += wordSize {
			start, names := b.Pointer(at), at+wordSize
			// Following every word would read much of the file.
			if length := b.Number(names+wordSize, wordSize); length == 0 || length != b.Number(names+2*wordSize, wordSize) {
				continue
			}
			h, isHeader := pclntab.ReadHeader(b.BytesAt(start, pclntab.HeaderSize))
			if isHeader && b.Pointer(names) == start+addr.In(h.Offsets[pclntab.Names]) {
				b.Module = at
				return b.readModule(h)
			}
		}
	}
	return errors.New("no moduledata is found")
}

func (b *Binary) readModule(h pclntab.Header) (err error) {
	var parts [pclntab.PartCount][]byte
	for part := range pclntab.PartCount {
		// Older linkers give the length of the units in bytes, so only the start of the next part tells their end.
		r := b.Slice(b.Place(PartField(part)), 1)
		if part == pclntab.Units {
			r = b.array(b.Get(PartField(part)), uint64(b.Get(PartField(part+1))-b.Get(PartField(part))), 1)
		}
		parts[part] = b.BytesAt(r.Start, int(r.Size()))
	}
	b.Table, err = pclntab.New(h, parts)
	if err != nil {
		return err
	}
	b.Text = b.Get(TextField)
	switch {
	case (h.Magic == pclntab.Go118) != (b.Build.Release < 20):
		return errors.New("the table of functions has another release's magic")
	case b.Get(IndexField) != b.Get(PartField(pclntab.Records)) || uint64(b.Get(IndexField+1)) != h.Count+1:
		return errors.New("the index of functions is not where the header says")
	case b.Get(MinPCField) != b.Address(b.Start(0)) || b.Get(MaxPCField) != b.Address(b.Start(b.Len())):
		return errors.New("the index of functions does not span the code")
	case b.Address(b.Start(b.Len())) < b.Text:
		return errors.New("the code reaches past the last address")
	case b.Get(b.Layout.TextSections+1) != 1 || b.Pointer(b.Get(b.Layout.TextSections)+2*wordSize) != b.Text:
		return errors.New("the code is not one section of text")
	case b.SectionAt(b.Get(b.Layout.Funcdata)) == nil || b.SectionAt(b.Get(b.Layout.types)) == nil:
		return errors.New("the types or the data of the functions lie in no section")
	}
	return nil
}

// Address returns the code at an offset from the start of the text.
func (b *Binary) Address(offset uint32) addr.In { return b.Text + addr.In(offset) }

// FuncdataOf returns the address of one of a function's objects, or 0.
func (b *Binary) FuncdataOf(r pclntab.Record, which pclntab.Funcdata) addr.In {
	if offset, has := r.FuncdataOffset(which); has {
		return b.Get(b.Layout.Funcdata) + addr.In(offset)
	}
	return 0
}

// Rest returns the loaded bytes from an address to the end of their section.
func (b *Binary) Rest(at addr.In) []byte {
	if s := b.SectionAt(at); s != nil && s.Data != nil {
		return s.From(at)
	}
	return nil
}
