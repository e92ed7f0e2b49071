package kernel

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// The tables as a file stores them, for those who only read.

// StoredTable is a table whose entries have one size.
type StoredTable struct {
	addr.Range
	Name      string
	EntrySize int
	Fields    []StoredField
	// LengthAt is the offset of the byte that gives the length of an entry's site, or 0.
	LengthAt int
	// Sorted says that the first fields ascend, and Padded that an entry of zeros names nothing.
	Sorted, Padded bool
	// Toggled says that the kernel makes a site either a nop or a jump to the second field.
	Toggled bool
}

// StoredField is an address or a distance in an entry. It names a site, a place where control may arrive, or else data.
type StoredField struct {
	Name            string
	Offset          int
	Form            isa.Field
	IsSite, IsEntry bool
}

// StoredTables finds a kernel's tables of entries.
func StoredTables(f *input.File) ([]StoredTable, error) {
	k := &Kernel{file: f}
	if err := k.openEntryTables(); err != nil {
		return nil, err
	}
	var tables []StoredTable
	for _, t := range k.entryTables {
		s := StoredTable{Range: t.Range, Name: t.name, EntrySize: t.layout.size, Sorted: t.sorted, Padded: t.padded, Toggled: t.name == jumpLabels().name}
		for _, f := range t.layout.fields {
			isSite := f.role == namesSite || f.role == namesByte
			s.Fields = append(s.Fields, StoredField{f.name, f.offset, f.form, isSite, !isSite && f.role != namesData})
		}
		if i := slices.IndexFunc(t.layout.numbers, func(n entryNumber) bool { return n.name == siteLength }); i >= 0 {
			s.LengthAt = t.layout.numbers[i].offset
		}
		tables = append(tables, s)
	}
	return tables, nil
}

// StoredRule is an ORC rule. The zero rule says that the caller's frame is not known.
type StoredRule struct {
	SPOffset, BPOffset int16
	Registers, Flags   uint8
}

// StoredRow is a rule that holds up to the next row.
type StoredRow struct {
	At   addr.In
	Rule StoredRule
}

// StoredORC returns the rows that a search finds, in order, and whether the file has them sorted.
func StoredORC(f *input.File) (rows []StoredRow, sorted bool, err error) {
	t, err := (&Kernel{file: f, bssExtension: &bssExtension{}}).openORC()
	if err != nil || t.places == nil {
		return nil, true, err
	}
	for _, row := range t.rows {
		rows = append(rows, StoredRow{row.at, StoredRule{row.rule.spOffset, row.rule.bpOffset, row.rule.registers, row.rule.flags}})
	}
	all, err := t.stored()
	return rows, slices.IsSortedFunc(all, byAddress), err
}

// StoredSymbol is an entry of kallsyms.
type StoredSymbol struct {
	At     addr.In
	Name   string
	Letter byte
	// Twin is the symbol of that name and address in .symtab, or 0.
	Twin input.SymbolIndex
}

// StoredKallsyms returns the entries by address, and the arrays by their names less "kallsyms_".
func StoredKallsyms(f *input.File) (symbols []StoredSymbol, arrays map[string]addr.Range, err error) {
	t, err := openKallsyms(&Kernel{file: f})
	if err != nil {
		return nil, nil, err
	}
	return t.storedSymbols(), t.places, nil
}

// KallsymsAt is StoredKallsyms for a file without symbols, given where the arrays start.
func KallsymsAt(f *input.File, starts map[string]addr.In) (symbols []StoredSymbol, arrays map[string]addr.Range, err error) {
	t := &kallsyms{kernel: &Kernel{file: f}, places: map[string]addr.Range{}}
	for name, start := range starts {
		if home := f.SectionAt(start); home != nil {
			t.places[name] = addr.Range{Start: start, End: home.End}
		}
	}
	if err := t.parse(); err != nil {
		return nil, nil, err
	}
	return t.storedSymbols(), t.places, nil
}

func (t *kallsyms) storedSymbols() []StoredSymbol {
	symbols := make([]StoredSymbol, len(t.symbols))
	for i, s := range t.symbols {
		symbols[i] = StoredSymbol{s.at, s.name, s.letter, s.symtabIndex}
	}
	return symbols
}

// IsAtEntry reports whether a rule of the file is that of a function's first instruction, with only the return address on the stack.
func (r StoredRule) IsAtEntry(f *input.File) bool {
	layout := orcTwoBitType
	if f.Section(".orc_header") != nil {
		layout = orcThreeBitType
	}
	return r.Registers == orcRegSP && r.SPOffset == 8 && layout.kind(orcRule{registers: r.Registers, flags: r.Flags}) == "call"
}
