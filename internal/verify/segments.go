package verify

import (
	"bytes"
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// checkSegments makes sure that the loader maps what the other checks read, with the rights that it had.
func checkSegments(p *pair) error {
	if p.old.Type != p.new.Type || !bytes.Equal(p.old.Header.Ident[:], p.new.Header.Ident[:]) {
		p.differ(0, "the ELF header describes another kind of file")
	}
	if p.kernel {
		return nil
	}
	if err := p.new.CheckLoadable(); err != nil {
		return err
	}
	for _, s := range p.old.LoadedSections() {
		was, now := rightsAt(p.old, s.Start), rightsAt(p.new, s.Start)
		// Go's linker puts notes in the segment of the text, which may be all that is left of it.
		lostIdleRight := p.golang != nil && !s.IsCode() && now == was&^elf.PF_X
		if was != now && !lostIdleRight && p.keepsPlace(s) {
			p.differ(s.Start, "was loaded as %v, and is now loaded as %v", was, now)
		}
	}
	for i := range p.m.Fragments {
		if f := &p.m.Fragments[i]; f.Size() > 0 && rightsAt(p.new, addr.In(f.Start))&elf.PF_X == 0 {
			p.differ(f.Owner, "its new place %s is not executable", f.Start)
		}
	}
	for _, was := range p.old.Segments {
		switch was.Type {
		case elf.PT_TLS, elf.PT_DYNAMIC, elf.PT_GNU_RELRO, elf.PT_GNU_STACK, elf.PT_INTERP:
			if !slices.ContainsFunc(p.new.Segments, func(now input.Segment) bool {
				// The loader protects RELRO by its size in memory.
				isStored := now.FileSize == was.FileSize || was.Type == elf.PT_GNU_RELRO && now.FileSize < was.FileSize
				return now.Type == was.Type && now.Flags == was.Flags && now.MemSize == was.MemSize && isStored &&
					(now.Addr.Unmoved() == p.dataAddress(was.Addr) || was.Type == elf.PT_GNU_STACK)
			}) {
				p.differ(was.Addr, "the program header %v is changed or gone", was.Type)
			}
		}
	}
	return nil
}

func rightsAt(f *input.File, a addr.In) elf.ProgFlag {
	for i := range f.Segments {
		if s := &f.Segments[i]; s.Type == elf.PT_LOAD && s.Stored().Contains(a) {
			return s.Flags
		}
	}
	return 0
}
