package stock

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// symbol is an entry of the recovered symbol table.
type symbol struct {
	name string
	at   addr.In
	size uint64
	home *input.Section
	kind elf.SymType
	bind elf.SymBind
	// index is its place in .symtab, once that is written.
	index input.SymbolIndex
}

// readSymbols takes the symbols from kallsyms, and adds those of its own arrays.
func (m *image) readSymbols() (err error) {
	var starts map[string]addr.In
	if m.record != nil {
		starts = m.record.Kallsyms
	} else {
		starts, err = m.findKallsyms()
		if err != nil {
			return err
		}
	}
	stored, arrays, err := kernel.KallsymsAt(m.file, starts)
	if err != nil {
		return unknownKallsyms(err)
	}
	m.arrays = arrays
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		array := kernel.StoredSymbol{At: arrays[name].Start, Name: "kallsyms_" + name, Letter: 'R'}
		i := sort.Search(len(stored), func(i int) bool { return stored[i].At > array.At })
		isListed := slices.ContainsFunc(stored, func(s kernel.StoredSymbol) bool { return s.Name == array.Name })
		if !isListed {
			stored = slices.Insert(stored, i, array)
		}
	}
	m.symbols = make([]symbol, 0, len(stored))
	for _, s := range stored {
		const spare = "_" // an entry that a rewrite left unused
		if home := m.homeOf(s); home != nil && s.Name != spare {
			m.symbols = append(m.symbols, symbol{name: s.Name, at: s.At, home: home, bind: bindingOf(s.Letter)})
		}
	}
	m.byName = make(map[string]*symbol, len(m.symbols))
	for i := range m.symbols {
		if s := &m.symbols[i]; s.bind != elf.STB_LOCAL || m.byName[s.name] == nil {
			m.byName[s.name] = s
		}
	}
	m.sizeData()
	return m.checkSymbols()
}

func (m *image) checkSymbols() error {
	if m.address("_text") != m.text.Start || m.address("_etext") == 0 {
		return unknownKallsyms(errors.New("its _text and _etext do not match the section .text"))
	}
	for _, name := range []string{"_end", "__bss_stop", "__initcall_start"} {
		if m.byName[name] == nil {
			return errors.New("is a kernel built without CONFIG_KALLSYMS_ALL, so nothing names its tables; turn that on, or use the unstripped vmlinux")
		}
	}
	for name, r := range m.arrays {
		if m.address("kallsyms_"+name) != r.Start {
			return unknownKallsyms(fmt.Errorf("kallsyms_%s is not where its own entry says", name))
		}
	}
	return nil
}

// bindingOf reads a type letter of nm.
func bindingOf(letter byte) elf.SymBind {
	switch {
	case strings.IndexByte("wWvV", letter) >= 0:
		return elf.STB_WEAK
	case 'a' <= letter && letter <= 'z':
		return elf.STB_LOCAL
	}
	return elf.STB_GLOBAL
}

// homeOf returns a symbol's section. One that marks an end belongs to what lies before it.
func (m *image) homeOf(s kernel.StoredSymbol) *input.Section {
	if s.At < kernelMap {
		return m.perCPU
	}
	home := m.sectionBefore(s.At)
	if home != nil && home.Start == s.At && marksEnd(s.Name) {
		return cmp.Or(m.sectionBefore(s.At-1), home)
	}
	return home
}

// sizeData makes objects of the symbols in data. Each reaches to the next, as nothing tells padding from content.
func (m *image) sizeData() {
	next := addr.In(math.MaxUint64)
	for i := len(m.symbols) - 1; i >= 0; i-- {
		s := &m.symbols[i]
		if i+1 < len(m.symbols) && m.symbols[i+1].at > s.at {
			next = m.symbols[i+1].at
		}
		if !s.home.IsCode() && s.home.Contains(s.at) && !isBorder(s.name) {
			s.kind, s.size = elf.STT_OBJECT, uint64(min(next, s.home.End)-s.at)
		}
	}
	for name, r := range m.arrays {
		if s := m.byName["kallsyms_"+name]; s != nil {
			s.size = r.Size()
		}
	}
}

// address returns the value of a symbol, or 0 if there is none.
func (m *image) address(name string) addr.In {
	if s := m.byName[name]; s != nil {
		return s.at
	}
	return 0
}

// symbolsBefore returns the symbols of the last address that has any, at or before a.
func (m *image) symbolsBefore(a addr.In) []symbol {
	end := sort.Search(len(m.symbols), func(i int) bool { return m.symbols[i].at > a })
	first := end
	for first > 0 && m.symbols[first-1].at == m.symbols[end-1].at {
		first--
	}
	return m.symbols[first:end]
}

// ownerOf returns the function or object that holds an address, or nil.
func (m *image) ownerOf(a addr.In) *symbol {
	near := m.symbolsBefore(a)
	for i := range near {
		if uint64(a-near[i].at) < near[i].size {
			return &near[i]
		}
	}
	return nil
}
