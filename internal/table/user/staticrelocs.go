package user

import (
	"debug/elf"
	"io"
	"math"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/table"
)

// staticRelocs are the relocations that the linker kept. Each follows its
// field, and its addend changes by as much as the field's bytes did, so the
// output can be rewritten again. Jumps that are made anew get none, like those
// that an assembler resolves.
type staticRelocs struct{ symbols *symbolTable }

func (staticRelocs) Read(*table.Input) error { return nil }

func (t staticRelocs) Write(out *table.Output) error {
	if out.Program.Described {
		return nil // droppedRelocs has removed them
	}
	for _, s := range out.Sections {
		var relocs *output.Section
		switch {
		case needsNewRelocs(out, s) && !out.Program.NoRelocs:
			relocs = &output.Section{Flags: elf.SHF_INFO_LINK}
			out.Add(relocs)
		case s.Input != nil && s.Input.Relocs != nil && !out.Of(s.Input.Relocs).Dropped:
			relocs = out.Of(s.Input.Relocs)
		default:
			continue
		}
		t.describe(out, relocs, s)
		// eu-strip refuses a file with an empty section of relocations.
		trial := t.newWriter(out, s)
		trial.stopsAtFirst = true
		relocs.Dropped = trial.writeWindow(allAddresses()) == nil
	}
	return nil
}

// needsNewRelocs tells a section that gets fields to relocate, and has no relocations yet.
func needsNewRelocs(out *table.Output, s *output.Section) bool {
	if s.Input == nil {
		return s.IsCode() || len(wideTablesIn(out, s)) > 0
	}
	return s.IsCode() && s.Input.Relocs == nil && len(out.Map.FragmentsIn(s.Range())) > 0 && out.Program.MayGrow
}

func (t staticRelocs) describe(out *table.Output, relocs, target *output.Section) {
	if relocs.Type != elf.SHT_RELA {
		relocs.Name = ".rela" + target.Name
	}
	relocs.Type = elf.SHT_RELA
	relocs.EntrySize = input.RelocSize
	relocs.Align = 8
	relocs.Link = out.Of(out.File.Symbols.Section)
	relocs.Target = target
	relocs.Stream = func(w io.Writer) error {
		windows := windowsOf(out, target)
		defer out.File.ReleaseAll()
		return parallel.Stream(out.Pool, w, len(windows), func(buf []byte, i int) ([]byte, error) {
			rw := t.newWriter(out, target)
			rw.buffer = buf
			err := rw.writeWindow(windows[i])
			return rw.buffer, err
		})
	}
}

func allAddresses() addr.OutRange { return addr.OutRange{End: math.MaxUint64} }

// windowsOf cuts all addresses into ranges whose relocations can be written apart.
func windowsOf(out *table.Output, s *output.Section) []addr.OutRange {
	const windowSize = 64 << 10
	windows := []addr.OutRange{allAddresses()}
	if !s.Loaded() || out.RelocatedSection(s) != nil || len(suppliedIn(out.Relocated, s.Range())) > 0 {
		return windows
	}
	for at := s.Addr + windowSize; at < s.Range().End; at += windowSize {
		windows[len(windows)-1].End = at
		windows = append(windows, addr.OutRange{Start: at, End: math.MaxUint64})
	}
	return windows
}

// droppedRelocs takes the place of the static relocations of a described program, which tell only a part of what its own tables do.
type droppedRelocs struct{}

func (droppedRelocs) Read(*table.Input) error { return nil }

func (droppedRelocs) Write(out *table.Output) error {
	for _, s := range out.File.Sections {
		if s.IsStaticRelocs() {
			out.Drop(s)
		}
	}
	return nil
}
