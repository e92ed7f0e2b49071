package dwarf

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// object is a .dwo or .dwp file in memory, with its sections unpacked.
type object struct {
	header   elf.Header64
	sections []objectSection
}

type objectSection struct {
	elf.Section64
	name string
	data []byte
}

func readObject(path string) (o *object, err error) {
	f, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	err = f.Guard(func() error {
		o, err = objectOf(f)
		return err
	})
	if errors.Is(err, input.ErrChanged) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return o, err
}

func objectOf(f *input.File) (*object, error) {
	if f.Class != elf.ELFCLASS64 || f.Order != le || len(f.Sections) == 0 {
		return nil, errors.New("it is not for this machine")
	}
	// An object file with split units in it has code too, which is left out.
	o := &object{header: f.Header, sections: make([]objectSection, 1)}
	for _, s := range f.Sections {
		name := strings.Clone(plainName(s))
		if !strings.HasPrefix(name, ".debug_") || !strings.HasSuffix(name, ".dwo") && !strings.HasSuffix(name, "_index") {
			continue
		}
		data, err := readSection(f, s)
		if err != nil {
			return nil, err
		}
		// GCC gives each type unit a section. Units say their own lengths, so one section does for all.
		merged := o.section(name)
		merged.data = append(merged.data, data...)
		merged.Entsize = s.EntrySize
		merged.Flags = uint64(s.Flags &^ (elf.SHF_COMPRESSED | elf.SHF_GROUP))
	}
	return o, nil
}

// section returns the section with a name, adding it if need be.
func (o *object) section(name string) *objectSection {
	i := slices.IndexFunc(o.sections, func(s objectSection) bool { return s.name == name })
	if i < 0 {
		i = len(o.sections)
		o.sections = append(o.sections, objectSection{Section64: elf.Section64{Type: uint32(elf.SHT_PROGBITS), Addralign: 1}, name: name})
	}
	return &o.sections[i]
}

func (o *object) contents() contents {
	sections := contents{}
	for _, s := range o.sections {
		sections[s.name] = s.data
	}
	return sections
}

// withChanges returns the file of one split unit.
func (o *object) withChanges(changed *chunks) []byte {
	for which, c := range changed {
		if len(c.data) > 0 {
			o.section(chunkNames[which] + ".dwo").data = c.data
		}
	}
	return o.encode()
}

func (o *object) encode() []byte {
	names := o.section(".shstrtab")
	names.Type = uint32(elf.SHT_STRTAB)
	headerSize, entrySize := binary.Size(o.header), binary.Size(elf.Section64{})
	size := headerSize + 8
	for i := range o.sections {
		s := &o.sections[i]
		s.Name = uint32(len(names.data))
		names.data = append(append(names.data, s.name...), 0)
		size += len(s.data) + entrySize
	}
	file := make([]byte, headerSize, size)
	for i := 1; i < len(o.sections); i++ {
		s := &o.sections[i]
		s.Off = uint64(len(file))
		s.Size = uint64(len(s.data))
		file = append(file, s.data...)
	}
	h := o.header
	h.Phoff, h.Phnum, h.Shoff = 0, 0, addr.AlignUp(uint64(len(file)), 8)
	h.Shentsize, h.Shnum, h.Shstrndx = uint16(entrySize), uint16(len(o.sections)), uint16(len(o.sections)-1)
	file = file[:h.Shoff]
	// These cannot fail: the types have fixed sizes.
	for _, s := range o.sections {
		file, _ = binary.Append(file, le, s.Section64)
	}
	binary.Encode(file, le, h)
	return file
}
