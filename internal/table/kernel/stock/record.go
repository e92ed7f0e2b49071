package stock

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// recordSection is the unloaded section in which Payload leaves a record.
const recordSection = ".gobolt.stock"

// record is what Recover could not find out again once tables have moved and code has been split.
type record struct {
	Version int `json:"version"`
	// Kallsyms has the starts of the arrays, by their names less "kallsyms_".
	Kallsyms map[string]addr.In `json:"kallsyms"`
	// Fields has the symbols of the fields that name a movable border.
	Fields map[addr.In]string `json:"fields"`
}

const recordVersion = 1

func readRecord(f *input.File) (*record, error) {
	s := f.Section(recordSection)
	if s == nil {
		return nil, nil
	}
	r := &record{}
	if json.Unmarshal(s.Data, r) != nil || r.Version != recordVersion {
		return nil, errors.New("section " + recordSection + " is damaged, or from a newer gobolt; use the kernel that this one was made from")
	}
	return r, nil
}

// recordOf describes a kernel that has symbols.
func recordOf(f *input.File) ([]byte, error) {
	r := record{Version: recordVersion, Kallsyms: map[string]addr.In{}, Fields: map[addr.In]string{}}
	for _, name := range kernel.KallsymsArrays() {
		if s := f.Symbols.Lookup("kallsyms_" + name); s != nil {
			r.Kallsyms[name] = s.Value
		}
	}
	var borders []addr.In
	for _, name := range movableBorders {
		if s := f.Symbols.Lookup(name); s != nil {
			borders = append(borders, s.Value)
		}
	}
	names := make([]string, len(f.Symbols.All))
	for i := range f.Symbols.All {
		if s := &f.Symbols.All[i]; !s.IsSection() && !s.IsFunc() && slices.Contains(borders, s.Value) {
			names[i] = f.Symbols.Name(s)
		}
	}
	for _, s := range f.LoadedSections() {
		relocs, err := f.StaticRelocs(s)
		if err != nil {
			return nil, err
		}
		for _, reloc := range relocs {
			if names[reloc.Symbol()] != "" {
				r.Fields[reloc.At] = names[reloc.Symbol()]
			}
		}
	}
	return json.Marshal(r)
}
