package kernel

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

// kallsyms is the kernel's own symbol table. A symbol ends where the next
// begins, so every fragment of code needs one: kprobes, ftrace and stack traces go by it.
type kallsyms struct {
	kernel *Kernel
	kallsymsFormat
	symbols []ksym // none if the kernel is built without
	// places are the arrays, by their names less "kallsyms_".
	places map[string]addr.Range
	packer *namePacker
	slots  kallsymsSlots

	// rebuilt are the output's symbols, in no order, and room is where their arrays go.
	rebuilt []ksym
	room    kallsymsArrays
}

// KallsymsArrays returns the names of the arrays, less "kallsyms_". Older kernels lack seqs_of_names.
func KallsymsArrays() []string {
	return []string{"num_syms", "names", "markers", "token_table", "token_index", "offsets", "relative_base", "seqs_of_names"}
}

// openKallsyms finds the arrays by their symbols, so their order does not matter.
func openKallsyms(k *Kernel) (*kallsyms, error) {
	t := &kallsyms{kernel: k, places: map[string]addr.Range{}}
	all := &k.file.Symbols
	for i := range all.All {
		s := &all.All[i]
		name, is := strings.CutPrefix(all.Name(s), "kallsyms_")
		// kallsyms_addresses belongs to a layout that parse refuses.
		if !is || !s.IsDefined() || name != "addresses" && !slices.Contains(KallsymsArrays(), name) {
			continue
		}
		if home := k.file.SectionAt(s.Value); home != nil {
			t.places[name] = addr.Range{Start: s.Value, End: home.End}
		}
	}
	if len(t.places) == 0 {
		return t, nil
	}
	err := t.parse()
	if err == nil {
		err = t.linkToSymtab()
	}
	if err != nil {
		return nil, fmt.Errorf("kallsyms has an unknown layout: %w; use the vmlinux of a finished build, or build without CONFIG_KALLSYMS", err)
	}
	t.packer = newNamePacker(&t.tokens)
	return t, nil
}

func (t *kallsyms) parse() error {
	for _, name := range KallsymsArrays() {
		if _, has := t.places[name]; !has && name != "seqs_of_names" {
			return errors.New("there is no kallsyms_" + name)
		}
	}
	for name, r := range t.places {
		for _, other := range t.places {
			if other.Start > r.Start {
				r.End = min(r.End, other.Start)
			}
		}
		t.places[name] = r
	}
	count, base := t.stored("num_syms"), t.stored("relative_base")
	if len(count) < 4 || len(base) < 8 {
		return errors.New("kallsyms_num_syms or kallsyms_relative_base is cut short")
	}
	t.base = addr.In(binary.LittleEndian.Uint64(base))
	tokenSize, err := t.readTokens(t.stored("token_table"), t.stored("token_index"))
	if err != nil {
		return err
	}
	a := kallsymsArrays{t.stored("offsets"), t.stored("names"), t.stored("markers"), t.stored("seqs_of_names")}
	t.symbols, err = t.decode(&a, binary.LittleEndian.Uint32(count))
	if err != nil {
		return err
	}
	for name, size := range map[string]int{"num_syms": 4, "relative_base": 8, "token_table": int(tokenSize), "token_index": 2 * len(t.tokens),
		"offsets": len(a.offsets), "names": len(a.names), "markers": len(a.markers), "seqs_of_names": len(a.byName)} {
		if r, has := t.places[name]; has {
			t.places[name] = addr.Range{Start: r.Start, End: r.Start + addr.In(size)}
		}
	}
	return nil
}

// stored returns the input's bytes of an array, or nil if there is none.
func (t *kallsyms) stored(name string) []byte {
	r, has := t.places[name]
	if !has {
		return nil
	}
	return t.kernel.file.BytesAt(r.Start, int(r.Size()))
}

// linkToSymtab checks the entries against the symbol table. Only the spare entries
// of an earlier rewrite may name code that it lacks, and those are aliases.
func (t *kallsyms) linkToSymtab() error {
	file := t.kernel.file
	addresses := make([]addr.In, len(t.symbols))
	for i := range t.symbols {
		addresses[i] = t.symbols[i].at
	}
	index := addr.NewIndex(addresses)
	found := 0
	for n := range file.Symbols.All {
		s := &file.Symbols.All[n]
		for rank := index.Rank(s.Value); rank >= 0 && addresses[index.Item(rank)] == s.Value; rank-- {
			if i := index.Item(rank); t.symbols[i].symtabIndex == 0 && t.symbols[i].name == file.Symbols.Name(s) {
				t.symbols[i].symtabIndex = input.SymbolIndex(n)
				found++
				break
			}
		}
	}
	for i := range t.symbols {
		if s := &t.symbols[i]; s.symtabIndex == 0 && (i == 0 || addresses[i-1] != s.at) {
			if home := file.SectionAt(s.at); home != nil && home.IsCode() || found < len(t.symbols)/2 {
				return fmt.Errorf("it has %q at %v, and the symbol table does not", s.name, s.at)
			}
		}
	}
	return nil
}

func (t *kallsyms) Read(in *table.Input) error {
	for name, r := range t.places {
		if name != "relative_base" {
			in.ClaimRange(r)
		}
	}
	if len(t.symbols) > 0 && !in.FixedEntries && in.FragmentAt(t.base) != nil {
		in.Pin(t.base, reason.NamedAsData)
	}
	return nil
}

// Write settles which symbols there are, and gives each array its room.
func (t *kallsyms) Write(out *table.Output) (err error) {
	if len(t.symbols) == 0 {
		return nil
	}
	t.rebuilt, err = t.rebuild(out)
	if err != nil {
		return err
	}
	count := len(t.rebuilt)
	binary.LittleEndian.PutUint32(out.Old(t.places["num_syms"].Start), uint32(count))
	for _, array := range []struct {
		name string
		size int
		room *[]byte
	}{
		{"offsets", 4 * count, &t.room.offsets},
		{"names", namesSize(t.rebuilt), &t.room.names},
		{"markers", 4 * ((count + namesPerMarker - 1) / namesPerMarker), &t.room.markers},
		{"seqs_of_names", nameIndexSize * count, &t.room.byName},
	} {
		r, has := t.places[array.name]
		if !has {
			continue
		}
		*array.room = out.Old(r.Start)[:r.Size()]
		clear(*array.room)
		if array.size <= len(*array.room) {
			continue
		}
		name := "kallsyms_" + array.name
		if !t.kernel.hasBSSExtension() {
			return fmt.Errorf("%s needs %d bytes and has %d; keep the relocations, so that it can move", name, array.size, r.Size())
		}
		*array.room = make([]byte, array.size)
		t.kernel.moveToBSSExtension(out, ".gobolt."+name, *array.room, map[string]uint64{name: 0})
	}
	return nil
}

// kallsymsFill is the table that fills the arrays. It follows the bss extension, which moves symbols of data.
type kallsymsFill struct{ *kallsyms }

func (kallsymsFill) Read(*table.Input) error { return nil }

func (t kallsymsFill) Write(out *table.Output) error {
	in := &out.File.Symbols
	for i := range t.rebuilt {
		s := &t.rebuilt[i]
		if s.symtabIndex == 0 || s.absolute {
			continue
		}
		if _, to, moved := out.MovedSymbol(&in.All[s.symtabIndex]); moved {
			s.at = addr.In(to)
		} else if home := in.Home(s.symtabIndex); home != nil && !home.IsCode() {
			s.at += addr.In(out.Of(home).Addr) - home.Start
		}
	}
	a, err := t.encode(sortKallsyms(t.rebuilt))
	copy(t.room.offsets, a.offsets)
	copy(t.room.names, a.names)
	copy(t.room.markers, a.markers)
	copy(t.room.byName, a.byName)
	return err
}
