// Package srcline finds the source lines of addresses in a file's DWARF, and in Go's own tables.
package srcline

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// Frame is a place in the source. What the DWARF does not say is empty.
type Frame struct {
	Function, File string
	Line           int
}

// Table is the lines of one file. It is not safe for concurrent use.
type Table struct {
	// golang is nil for a file without Go's tables. The units are only those that it does not cover.
	golang *gobinary.Binary

	data *dwarf.Data
	// alt is what dwz moved to a shared file, or nil.
	alt        *dwarf.Data
	altStrings []byte
	units      []unit
	// The sections .debug_line, .debug_line_str and .debug_str.
	lines, lineStrings, strings []byte
	order                       binary.ByteOrder
}

type unit struct {
	root   *dwarf.Entry
	ranges [][2]uint64
}

// Read reads the DWARF of f. alt is the file that its .gnu_debugaltlink names, or nil.
func Read(f, alt *input.File) (_ *Table, err error) {
	t := &Table{order: f.Order}
	var sections map[string][]byte
	t.data, sections, err = parse(f)
	if err != nil {
		return nil, err
	}
	t.lines, t.lineStrings, t.strings = sections["line"], sections["line_str"], sections["str"]
	if alt != nil {
		// It may have only strings, and without it only names are missing.
		t.alt, sections, _ = parse(alt)
		t.altStrings = sections["str"]
	}
	for r := t.data.Reader(); ; r.SkipChildren() {
		root, err := r.Next()
		if root == nil {
			return t, err
		}
		if root.Tag == 0 {
			return nil, errors.New("an entry lies outside all units")
		}
		ranges, err := t.data.Ranges(root)
		if err != nil {
			return nil, err
		}
		t.units = append(t.units, unit{root, ranges})
	}
}

// parse does not use elf.File.DWARF, which would apply the static relocations of a linked file again.
func parse(f *input.File) (_ *dwarf.Data, sections map[string][]byte, err error) {
	file, err := elf.NewFile(bytes.NewReader(f.Data))
	if err != nil {
		return nil, nil, err
	}
	later := []string{"addr", "line_str", "str_offsets", "rnglists"}
	wanted := append([]string{"abbrev", "info", "line", "ranges", "str"}, later...)
	sections = map[string][]byte{}
	for _, s := range file.Sections {
		name, isDWARF := strings.CutPrefix(strings.Replace(s.Name, ".zdebug_", ".debug_", 1), ".debug_")
		if !isDWARF || !slices.Contains(wanted, name) {
			continue
		}
		sections[name], err = s.Data()
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	data, err := dwarf.New(sections["abbrev"], nil, nil, sections["info"], sections["line"], nil, sections["ranges"], sections["str"])
	if err != nil {
		return nil, sections, err
	}
	for _, name := range later {
		if err := data.AddSection(".debug_"+name, sections[name]); err != nil {
			return nil, sections, err
		}
	}
	return data, sections, nil
}

// holds ignores ranges at 0, where linkers put the code that they discard.
func holds(ranges [][2]uint64, pc uint64) bool {
	return slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] != 0 && r[0] <= pc && pc < r[1] })
}

// Frames returns the place of an address, and then those of the calls that were inlined there, from the inside out.
func (t *Table) Frames(pc uint64) ([]Frame, error) {
	if frames := t.goFrames(addr.In(pc)); frames != nil {
		return frames, nil
	}
	i := slices.IndexFunc(t.units, func(u unit) bool { return holds(u.ranges, pc) })
	if i < 0 {
		return nil, nil
	}
	root := t.units[i].root
	lines, err := t.lineReader(root)
	if lines == nil {
		return nil, err
	}
	place, err := placeOf(lines, pc)
	if err != nil {
		return nil, err
	}
	scopes, err := t.scopes(root, pc)
	if err != nil || len(scopes) == 0 {
		return []Frame{place}, err
	}
	var frames []Frame
	for _, scope := range slices.Backward(scopes) {
		place.Function = t.nameOf(scope)
		frames = append(frames, place)
		line, _ := scope.Val(dwarf.AttrCallLine).(int64)
		place = Frame{Line: int(line)}
		files := lines.Files()
		if n, has := scope.Val(dwarf.AttrCallFile).(int64); has && uint64(n) < uint64(len(files)) && files[n] != nil {
			place.File = files[n].Name
		}
	}
	return frames, nil
}

// placeOf reads the table from its start, as its sequences may come in any order.
func placeOf(lines *dwarf.LineReader, pc uint64) (Frame, error) {
	last := dwarf.LineEntry{EndSequence: true}
	var start uint64
	for {
		var row dwarf.LineEntry
		if err := lines.Next(&row); err == io.EOF {
			return Frame{}, nil
		} else if err != nil {
			return Frame{}, err
		}
		if last.EndSequence {
			start = row.Address
		} else if start != 0 && last.Address <= pc && pc < row.Address && last.File != nil {
			return Frame{File: last.File.Name, Line: last.Line}, nil
		}
		last = row
	}
}

// scopes returns the function that holds an address, and the inlined calls in it that do, from the outside in.
func (t *Table) scopes(root *dwarf.Entry, pc uint64) (scopes []*dwarf.Entry, err error) {
	r := t.data.Reader()
	r.Seek(root.Offset)
	for depth := 0; ; {
		e, err := r.Next()
		switch {
		case e == nil:
			return scopes, err
		case e.Tag == 0:
			depth--
		case e.Children:
			depth++
		}
		if depth <= 0 {
			return scopes, nil
		}
		if e.Tag != dwarf.TagSubprogram && e.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		ranges, err := t.data.Ranges(e)
		if err != nil {
			return nil, err
		}
		if !holds(ranges, pc) {
			continue
		}
		if e.Tag == dwarf.TagSubprogram {
			scopes = nil
		}
		scopes = append(scopes, e)
	}
}

// nameOf follows an entry to its declaration, and prefers the name that the linker knows.
func (t *Table) nameOf(e *dwarf.Entry) (name string) {
	const maxSteps = 8 // damaged entries may form a cycle
	data := t.data
	for range maxSteps {
		if linked := t.text(e.AttrField(dwarf.AttrLinkageName)); linked != "" {
			return linked
		}
		name = cmp.Or(name, t.text(e.AttrField(dwarf.AttrName)))
		link := cmp.Or(e.AttrField(dwarf.AttrAbstractOrigin), e.AttrField(dwarf.AttrSpecification))
		if link == nil {
			break
		}
		offset, _ := link.Val.(dwarf.Offset)
		if inAlt, isNumber := link.Val.(int64); isNumber && link.Class == dwarf.ClassReferenceAlt {
			data = t.alt
			offset = dwarf.Offset(inAlt)
		}
		if data == nil || offset == 0 {
			break
		}
		r := data.Reader()
		r.Seek(offset)
		e, _ = r.Next()
		if e == nil {
			break
		}
	}
	return name
}

func (t *Table) text(f *dwarf.Field) string {
	if f == nil {
		return ""
	}
	if at, isNumber := f.Val.(int64); isNumber && f.Class == dwarf.ClassStringAlt && uint64(at) < uint64(len(t.altStrings)) {
		text, _, _ := bytes.Cut(t.altStrings[at:], []byte{0})
		return string(text)
	}
	text, _ := f.Val.(string)
	return text
}
