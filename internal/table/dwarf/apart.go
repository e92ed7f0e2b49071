package dwarf

import (
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/elf/debugfile"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/table"
)

// apartSource returns the file whose DWARF goes to the debug file but not to the output, or nil.
// The debug file gets a copy of whatever DWARF the output has.
func apartSource(out *table.Output) *input.File {
	switch {
	case out.Debug == nil:
		return nil
	case !debugfile.HasDWARF(out.File) && out.Debug.Old != nil && debugfile.HasDWARF(out.Debug.Old):
		return out.Debug.Old
	case out.StripDebug:
		return out.File
	}
	return nil
}

// writeApart gives the debug file the DWARF that the output does not get.
func writeApart(out *table.Output) error {
	f := apartSource(out)
	if f == nil {
		if out.Debug != nil {
			pointAtAlt(out.Image, out.Debug.Roots)
		}
		return nil
	}
	var t Table
	for _, s := range f.Sections {
		// Some tools leave the headers of the sections that stay in the program.
		if !s.Loaded() && s.Type != elf.SHT_NOBITS && isDWARF(plainName(s)) {
			t.dwarf = append(t.dwarf, s)
		}
	}
	if len(t.dwarf) == 0 {
		return nil
	}
	rw, err := t.rewrite(out, f)
	switch {
	case errors.Is(err, input.ErrChanged), errors.Is(err, errSharedPackage):
		return err
	case err != nil && f == out.File && atomicfile.Replaces(out.Path, out.InputPath):
		return fmt.Errorf("its DWARF would be lost, as it cannot be updated: %w; name another output", err)
	case err != nil:
		out.Warn("the debug file has no source lines, as the DWARF cannot be updated: " + err.Error())
		return nil
	}
	img := output.Unloaded(f)
	if err := t.store(out, img, rw); err != nil {
		return err
	}
	pointAtAlt(img, out.Debug.Roots)
	for _, s := range img.Sections {
		if !s.Dropped && (s.Input == nil || slices.Contains(t.dwarf, s.Input)) {
			out.Debug.Sections = append(out.Debug.Sections, s)
		}
	}
	return nil
}

// pointAtAlt names the file of shared DWARF by its whole path, as the new debug file lies elsewhere than the old.
func pointAtAlt(img *output.Image, roots []string) {
	alt := debugfile.FindAlt(img.File, roots)
	if alt == nil {
		return
	}
	defer alt.Close()
	name, id := debugfile.AltLink(img.File)
	if path, err := filepath.Abs(alt.Handle().Name()); err == nil && !filepath.IsAbs(name) {
		img.Of(img.File.Section(debugfile.AltLinkSection)).Data = slices.Concat([]byte(path), []byte{0}, id)
	}
}
