package pprof

import (
	"debug/elf"
	"encoding/hex"
	"path/filepath"
	"strings"

	proto "github.com/google/pprof/profile"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// Go's linker gave programs no build-id before 1.24, and a merged profile may be of many builds. But the runtime
// writes each location's function and line too. So an address is believed if a file's table says the same of it.

// Image is a file that may have been profiled: the program, or a rewrite of it.
type Image struct {
	File *input.File
	Path string
	// Origin leads from its code to the program's. It is nil for the program itself.
	Origin func(addr.In) addr.In
}

// image is an Image with its tables.
type image struct {
	Image
	buildID string
	golang  *gobinary.Binary // or nil, and then only the mappings decide
	sources map[int]*gobinary.Source
}

func newImage(i Image) *image {
	note, _ := i.File.BuildID()
	return &image{Image: i, buildID: hex.EncodeToString(note.Desc), golang: gobinary.Find(i.File), sources: map[int]*gobinary.Source{}}
}

// find returns the address of a location in the file's code, if it is a location of this file.
func (im *image) find(l *proto.Location, ignoreBuildID bool) (a addr.In, found bool) {
	a = addr.In(l.Address)
	if im.File.Type == elf.ET_DYN {
		a = im.unbiased(l)
	}
	if s := im.File.SectionAt(a); l.Address == 0 || s == nil || !s.IsCode() {
		return 0, false
	}
	if im.golang == nil || !mayBeGo(l) {
		return a, im.isMapped(l.Mapping, ignoreBuildID)
	}
	source := im.sourceAt(a)
	if source == nil {
		return a, im.hasBuildIDOf(l.Mapping)
	}
	frame := source.Innermost(a)
	return a, int64(frame.Line) == l.Line[0].Line && withoutTypes(frame.Function) == withoutTypes(nameOf(l.Line[0]))
}

// mayBeGo tells a location whose function has a package.
func mayBeGo(l *proto.Location) bool {
	return len(l.Line) > 0 && strings.Contains(nameOf(l.Line[0]), ".")
}

// unbiased goes by the offset in the file, as each segment has its own distance between offset and address.
func (im *image) unbiased(l *proto.Location) addr.In {
	m := l.Mapping
	if m == nil {
		return 0
	}
	offset := l.Address - m.Start + m.Offset
	for _, s := range im.File.Segments {
		if into := offset - uint64(s.Offset); s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 && into < s.FileSize {
			return s.Addr + addr.In(into)
		}
	}
	return 0
}

func (im *image) sourceAt(a addr.In) *gobinary.Source {
	f, found := im.golang.FragmentAt(a)
	if !found {
		return nil
	}
	if im.sources[f.Index] == nil {
		im.sources[f.Index] = im.golang.SourceOf(f)
	}
	return im.sources[f.Index]
}

// isMapped goes by the build-ids if there are two to compare, and else by the name.
func (im *image) isMapped(m *proto.Mapping, ignoreBuildID bool) bool {
	if im.hasBuildIDOf(m) {
		return true
	}
	if m == nil || m.BuildID != "" && im.buildID != "" && !ignoreBuildID {
		return false
	}
	return filepath.Base(m.File) == filepath.Base(im.Path)
}

func (im *image) hasBuildIDOf(m *proto.Mapping) bool {
	return m != nil && im.buildID != "" && strings.EqualFold(m.BuildID, im.buildID)
}

// withoutTypes is the name of a generic function that all releases agree on.
func withoutTypes(name string) string {
	first, last := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']')
	if first < 0 || last < first {
		return name
	}
	return name[:first] + name[last+1:]
}
