// Package dwarf keeps DWARF true to the new layout, or drops it.
//
// Entries are patched in place, so that no reference to one changes (plan.go,
// patch.go). Range lists, location lists and address tables are written anew in
// chunks, one for each job, and joined at the end (job.go, chunk.go). Line tables
// come last, as they need the scopes (lines.go). Only Go's units are rebuilt
// (gounits.go), which moves the entries behind them too (resize.go).
package dwarf

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/elf/debugfile"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/table"
)

// Table is the debug information. It asks nothing of the code, and uses no relocations.
type Table struct{ dwarf, links []*input.Section }

// Read implements table.Table.
func (t *Table) Read(in *table.Input) error {
	for _, s := range in.File.Sections {
		switch name := plainName(s); {
		case s.Loaded():
			continue
		case isDWARF(name):
			t.dwarf = append(t.dwarf, s)
		case name == debugfile.LinkSection, name == ".gnu_debugdata":
			t.links = append(t.links, s)
		default:
			continue
		}
		in.Claim(s)
	}
	return nil
}

func isDWARF(name string) bool {
	return strings.HasPrefix(name, ".debug_") || name == ".gdb_index" || name == debugfile.AltLinkSection
}

func plainName(s *input.Section) string { return strings.Replace(s.Name, gnuPrefix, ".debug_", 1) }

// Write implements table.Table.
func (t *Table) Write(out *table.Output) error {
	for _, s := range t.links {
		out.Drop(s)
		if !out.StripDebug && out.Debug == nil {
			out.Warn("dropped " + s.Name + ", as the debug information that it leads to describes the old layout" + cureFor(s))
		}
	}
	if err := writeApart(out); err != nil {
		return err
	}
	if len(t.dwarf) > 0 && !out.StripDebug {
		rw, err := t.rewrite(out, out.File)
		switch {
		case err == nil:
			return t.store(out, out.Image, rw)
		case errors.Is(err, input.ErrChanged), errors.Is(err, errSharedPackage):
			return err
		case atomicfile.Replaces(out.Path, out.InputPath):
			return fmt.Errorf("its DWARF would be lost, as it cannot be updated: %w; name another output, or drop it with "+hint.StripDebug, err)
		}
		out.Warn("dropped the DWARF debug information, which cannot be updated: " + err.Error())
	}
	for _, s := range t.dwarf {
		out.Drop(s)
	}
	return nil
}

func cureFor(link *input.Section) string {
	if link.Name != debugfile.LinkSection {
		return ""
	}
	return "; " + hint.DebugOut + " writes a new debug file"
}

// inputs are the sections that are read first; .debug_line follows once the old lists are freed.
// The others hold no addresses, and are copied.
var inputs = [...]string{".debug_info", ".debug_types", ".debug_abbrev", ".debug_addr", ".debug_ranges", ".debug_rnglists",
	".debug_loc", ".debug_loclists", ".debug_aranges", ".debug_frame", ".debug_macro", ".gdb_index"}

// rewrite updates the DWARF of f, which is the input or its debug file.
func (t *Table) rewrite(out *table.Output, f *input.File) (_ *rewriter, err error) {
	defer parallel.Recover(&err)
	seen := map[string]bool{}
	for _, s := range t.dwarf {
		if seen[plainName(s)] {
			return nil, errors.New("two of its sections have the same name")
		}
		seen[plainName(s)] = true
	}
	rw := &rewriter{pool: out.Pool, old: contents{}, changed: contents{}}
	rw.read = func(name string) ([]byte, error) { return readSection(f, inputSection(f, name)) }
	var data [len(inputs)][]byte
	if err := parallel.EachWith(out.Pool, len(inputs), func(_ *struct{}, i int) (err error) {
		data[i], err = rw.read(inputs[i])
		return err
	}); err != nil {
		return nil, err
	}
	for i, name := range inputs {
		rw.old[name], data[i] = data[i], nil
	}
	rw.moveLines = func(users map[uint64]lineUsers) error {
		old, err := rw.read(".debug_line")
		if err != nil {
			return err
		}
		rw.changed[".debug_line"], rw.lineOffsets, err = rewriteLines(out, old, users)
		return err
	}
	if frames := rw.old[".debug_frame"]; len(frames) > 0 {
		if rw.changed[".debug_frame"], err = rewriteFrames(out, frames); err != nil {
			return nil, err
		}
		rw.old[".debug_frame"] = nil
	}
	if isPacked(f, inputSection(f, ".debug_info")) {
		rw.changed[".debug_info"] = rw.old[".debug_info"] // it is a copy already
	}
	rw.own(".debug_info")
	for _, s := range t.dwarf {
		f.Release(s.Offset, s.Size())
	}
	rw.mover = moverFor(out)
	rw.nameOf = func(function addr.In) string { return out.Program.FragmentAt(function).Name }
	rw.split.inputPath = out.InputPath
	rw.split.outputPath = out.Path
	return rw, rw.run()
}

func moverFor(out *table.Output) *mover {
	var code []addr.Range
	for _, s := range out.File.LoadedSections() {
		if s.IsCode() {
			code = append(code, s.Range)
		}
	}
	return newMover(out.Map, code, func(r addr.Range) bool {
		var inst isa.Inst
		out.Program.Arch.Decode(out.File.BytesAt(r.Start, int(r.Size())), r.Start, &inst)
		return uint64(inst.Len) == r.Size()
	})
}

func (t *Table) store(out *table.Output, img *output.Image, rw *rewriter) error {
	for _, s := range t.dwarf {
		img.File.Release(s.Offset, s.Size())
		if s.Relocs != nil {
			img.Of(s.Relocs).Dropped = true
		}
	}
	var replaced []string
	for _, name := range slices.Sorted(maps.Keys(rw.changed)) {
		switch old, data := inputSection(img.File, name), rw.changed[name]; {
		case old != nil && old.Loaded():
		case old != nil && len(data) == 0:
			img.Drop(old)
			if slices.Contains(staleIndexes[:], name) {
				out.Warn("dropped the index " + name + ", as the entries that it names had to move; debuggers work without it")
			}
		case old != nil:
			replaced = append(replaced, name)
		case len(data) > 0:
			writeSection(img, name, data)
		}
	}
	out.Companions = append(out.Companions, rw.split.made...)
	out.Warnings = append(out.Warnings, rw.split.warnings...)
	return parallel.Each(out.Pool, replaced, func(name string) error {
		writeSection(img, name, rw.changed[name])
		return nil
	})
}
