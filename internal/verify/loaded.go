package verify

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// checkLoadedBytes makes sure that no data changed but what the checks before it looked at.
func checkLoadedBytes(p *pair) error {
	p.checked("pointers in data", p.pointers)
	p.checked("jump-table entries", p.entries)
	if note, s := p.old.BuildID(); s != nil && s.Loaded() {
		at := s.Start + addr.In(note.DescOffset)
		p.claim(addr.Range{Start: at, End: at + addr.In(len(note.Desc))})
	}
	known := merged(slices.Concat(p.claimed, p.explained))
	for _, s := range p.old.LoadedSections() {
		if s.IsCode() || isFrameSection(s) && !p.kernel || isHeaderSection(s) {
			continue
		}
		for r := range without(s.Range, known) {
			was, now := s.From(r.Start)[:r.Size()], p.new.BytesAt(addr.In(p.dataAddress(r.Start)), int(r.Size()))
			if now == nil {
				switch {
				case s.Name == ".sframe":
					p.unchecked("tables that the rewrite dropped (.sframe)", 1)
				case !isAddedLSDAs(s): // checkUnwinding reads those that are in use
					p.differ(r.Start, "the output lacks this data")
				}
				break
			}
			if !bytes.Equal(was, now) {
				i := 0
				for was[i] == now[i] {
					i++
				}
				p.differ(r.Start+addr.In(i), "the byte %#02x became %#02x, and is in no known pointer", was[i], now[i])
			}
		}
		p.checked("bytes of data", int(s.Size()))
	}
	if p.runtime.Size() > 0 {
		p.unchecked("bytes of added routines", int(p.runtime.Size()))
	}
	return nil
}

// isHeaderSection tells the copies of headers that an earlier rewrite left.
func isHeaderSection(s *input.Section) bool {
	return strings.HasPrefix(s.Name, ".gobolt.phdr") || strings.HasPrefix(s.Name, ".note.gobolt.ehdr")
}

// isAddedLSDAs tells an earlier rewrite's exception tables, which go once no frame names them.
func isAddedLSDAs(s *input.Section) bool {
	return strings.HasPrefix(s.Name, ".gcc_except_table.gobolt")
}
