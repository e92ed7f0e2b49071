package user

import (
	"strings"

	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/table"
)

// debugInfo drops the debug information, which would describe the old layout.
type debugInfo struct{ dwarf, links []*elffile.Section }

func (t *debugInfo) Read(in *table.Input) error {
	for _, s := range in.File.Sections {
		switch {
		case s.Loaded():
			continue
		case strings.HasPrefix(s.Name, ".debug_"), strings.HasPrefix(s.Name, ".zdebug_"), s.Name == ".gdb_index", s.Name == ".gnu_debugaltlink":
			t.dwarf = append(t.dwarf, s)
		case s.Name == ".gnu_debuglink", s.Name == ".gnu_debugdata":
			t.links = append(t.links, s)
		default:
			continue
		}
		in.Claim(s)
	}
	return nil
}

func (t *debugInfo) Write(out *table.Output) error {
	for _, s := range t.dwarf {
		out.Drop(s)
	}
	if len(t.dwarf) > 0 {
		out.Warn("dropped the DWARF debug information, which would describe the old layout")
	}
	for _, s := range t.links {
		out.Drop(s)
		out.Warn("dropped " + s.Name + ", as the debug information that it leads to describes the old layout")
	}
	return nil
}
