package unwind

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// An LSDA tells the personality routine what to do when an exception passes
// through the code of one FDE.
type LSDA struct {
	Sites        []CallSite // ascending, none empty, all inside the FDE
	ExplicitBase bool       // the header has an LPStart
	Actions      *Actions   // nil if no site has an action
}

// A CallSite is a range of code that may throw. In C++, an exception from
// code outside every site ends the program, so sites without a pad matter.
type CallSite struct {
	addr.Range
	Pad    addr.In // 0: none
	Action uint64  // 0: cleanup only; else 1 + the offset of an action record
}

// lsdaHeader is comparable, and equal for the headers that share their tables.
type lsdaHeader struct {
	baseEncoding, typeEncoding, siteEncoding cursor.Encoding

	padBase addr.In // LPStart, if explicit
	types   uint64  // section offset of the type table's end
	actions uint64  // section offset of the action table, where the sites end
}

func readLSDAHeader(c *cursor.Cursor, s *Section) (h lsdaHeader) {
	h.baseEncoding = readEncoding(c, "LPStart")
	if h.baseEncoding.Indirect() {
		c.Failf("unsupported LPStart encoding %#x", h.baseEncoding)
	}
	h.padBase = c.Pointer(h.baseEncoding, s.bases())
	h.typeEncoding = readEncoding(c, "type table")
	if h.typeEncoding != cursor.Omit {
		h.types = readForwardOffset(c)
	}
	h.siteEncoding = readEncoding(c, "call-site")
	if h.siteEncoding != h.siteEncoding.Form() {
		c.Failf("unsupported call-site encoding %#x", h.siteEncoding)
	}
	h.actions = readForwardOffset(c)
	return h
}

func readForwardOffset(c *cursor.Cursor) uint64 {
	distance := c.ULEB()
	if distance > c.Remaining() {
		c.Failf("table of %d bytes runs past the end of the section", distance)
		return c.Offset()
	}
	return c.Offset() + distance
}

// ParseLSDA reads the LSDA at address at in s, which belongs to the FDE for fn.
func ParseLSDA(s Section, at addr.In, fn addr.Range) (*LSDA, error) {
	lsda, err := parseLSDA(&s, uint64(at-s.Addr), fn)
	if err != nil {
		return nil, fmt.Errorf("LSDA for %v: %w", fn.Start, err)
	}
	return lsda, nil
}

func parseLSDA(s *Section, offset uint64, fn addr.Range) (*LSDA, error) {
	c := s.cursor()
	c.Seek(offset)
	h := readLSDAHeader(&c, s)
	table := c.Sub(h.actions - c.Offset())
	lsda := &LSDA{Sites: h.readSites(&table, s, fn), ExplicitBase: h.baseEncoding != cursor.Omit}
	if err := table.Err(); err != nil {
		return nil, err
	}
	for _, site := range lsda.Sites {
		if site.Action == 0 {
			continue
		}
		if lsda.Actions == nil {
			lsda.Actions = &Actions{encoding: cursor.Omit}
		}
		lsda.Actions.readChain(&c, s, &h, site.Action-1)
	}
	return lsda, c.Err()
}

func (h *lsdaHeader) readSites(c *cursor.Cursor, s *Section, fn addr.Range) []CallSite {
	const smallestSite, reserveAtMost = 4, 64
	sites := make([]CallSite, 0, min(c.Remaining()/smallestSite, reserveAtMost))
	padBase := h.padBase
	if h.baseEncoding == cursor.Omit {
		padBase = fn.Start
	}
	size := addr.In(fn.Size())
	for covered := addr.In(0); c.More() && !h.siblingAt(s, c.Offset()); {
		start, length := c.Pointer(h.siteEncoding, s.bases()), c.Pointer(h.siteEncoding, s.bases())
		site := CallSite{Pad: c.Pointer(h.siteEncoding, s.bases()), Action: c.ULEB()}
		if start < covered {
			c.Failf("call sites overlap or are out of order")
		}
		// A personality routine stops at the first site that starts above its address.
		if start >= size {
			break
		}
		covered = start + min(length, size-start)
		site.Range = addr.Range{Start: fn.Start + start, End: fn.Start + covered}
		if site.Pad != 0 {
			site.Pad += padBase
		}
		if length != 0 {
			sites = append(sites, site)
		}
	}
	return sites
}

// siblingAt reports whether the header of another part of the same function
// follows at offset. When clang splits a function, each part gets a header and
// sites, and all share the tables at the end. Each header's call-site length
// reaches up to those tables, so only the next header shows where its own
// sites stop. That header may be aligned to 4 bytes.
func (h *lsdaHeader) siblingAt(s *Section, offset uint64) bool {
	aligned := uint64(addr.AlignUp(s.Addr+addr.In(offset), 4) - s.Addr)
	for ; offset <= aligned && offset+1 < h.actions; offset++ {
		if cursor.Encoding(s.Data[offset]) == h.baseEncoding {
			c := s.cursor()
			c.Seek(offset)
			if readLSDAHeader(&c, s) == *h && c.Err() == nil {
				return true
			}
		}
		if s.Data[offset] != 0 {
			break
		}
	}
	return false
}
