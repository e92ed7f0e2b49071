package kernel

import (
	"encoding/binary"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

// DataPointers is the table of all data that no other table claims. Its plain
// pointers are rewritten. A distance to code belongs to a table that is not
// known, and pins what it names.
func DataPointers() table.Table {
	return table.ReadOnly(func(in *table.Input) error {
		for _, s := range in.File.LoadedSections() {
			if s.IsCode() || in.IsClaimed(s) {
				continue
			}
			for _, r := range unclaimed(in, s) {
				if in.NoRelocs {
					searchForPointers(in, s, r)
				} else {
					readPointers(in, s, r)
				}
			}
		}
		return nil
	})
}

// unclaimed returns the parts of a section that no table has claimed.
func unclaimed(in *table.Input, s *input.Section) []addr.Range {
	rest := []addr.Range{s.Range}
	for _, claimed := range in.ClaimedRanges() {
		for i := len(rest) - 1; i >= 0; i-- {
			if r := rest[i]; r.Overlaps(claimed) {
				rest = slices.Replace(rest, i, i+1, addr.Range{Start: r.Start, End: max(r.Start, claimed.Start)}, addr.Range{Start: min(r.End, claimed.End), End: r.End})
			}
		}
	}
	return rest
}

func unknownTable(s *input.Section) reason.Reason {
	return reason.UnknownKernelTable(s.Name)
}

func readPointers(in *table.Input, s *input.Section, within addr.Range) {
	symbols := &in.File.Symbols
	relocs := input.RelocsIn(in.Relocs(s), within)
	for i := range relocs {
		r := &relocs[i]
		if !symbols.InCode(r.Symbol()) {
			continue
		}
		kind, target := in.Arch.Reloc(r.Type()), symbols.All[r.Symbol()].Value+addr.In(r.Addend)
		field := in.File.BytesAt(r.At, kind.Field.Size())
		if why, suspect := in.Suspect(r, target); suspect {
			in.PinSuspect(r, target, why)
		} else if kind.Class != isa.Direct || kind.Field.Relative() || field == nil || addr.In(kind.Field.Get(field)) != target {
			in.PinSuspect(r, target, unknownTable(s))
		} else {
			in.AddPointer(r.At, target, kind.Field, program.ByPointer)
		}
	}
}

// searchForPointers keeps valid all that the bytes may name: as addresses or, in a section with no known purpose, as distances.
func searchForPointers(in *table.Input, s *input.Section, r addr.Range) {
	const upperHalf = 0xffffffff
	data := s.From(r.Start)[:r.Size()]
	for i := 0; i+8 <= len(data); i++ {
		if word := binary.LittleEndian.Uint64(data[i:]); word>>32 == upperHalf {
			in.Lifter.AddPossiblePointer(addr.In(word))
		}
	}
	if slices.Contains([]string{".rodata", ".data", ".init.data", ".data..percpu", ".notes", ".BTF", ".BTF_ids", "__ksymtab_strings", "__kcrctab", "__kcrctab_gpl"}, s.Name) {
		return
	}
	for i := 0; i+4 <= len(data); i += 4 {
		in.Lifter.AddPossiblePointer(isa.Rel32.Address(data[i:], r.Start+addr.In(i)))
	}
}
