// Package unwind reads and writes the tables that unwind the stack: .eh_frame,
// its search header, the call frame instructions inside it, and the
// language-specific data areas (LSDAs) of .gcc_except_table.
//
// The readers take either byte order. The writers produce little-endian
// tables for 64-bit machines, whose size does not depend on their own address.
package unwind

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// Section is the contents of an input section and how to read them.
type Section struct {
	Name        string
	Addr        addr.In
	Data        []byte
	Order       binary.ByteOrder
	PointerSize int
}

func (s *Section) cursor() cursor.Cursor { return cursor.New(s.Name, s.Data, s.Order) }

func (s *Section) bases() cursor.Bases {
	return cursor.Bases{Section: s.Addr, PointerSize: s.PointerSize}
}

// Frames is a parsed .eh_frame, in file order. It refers to the section's bytes.
type Frames struct {
	CIEs []*CIE
	FDEs []FDE
}

// A CIE holds what a group of FDEs has in common. Only Parse makes one, but a
// copy may be given another Personality.
type CIE struct {
	Version      uint8
	CodeAlign    uint64
	DataAlign    int64
	ReturnColumn uint64

	FDEEncoding         cursor.Encoding
	LSDAEncoding        cursor.Encoding // Omit: its FDEs have no LSDA field
	PersonalityEncoding cursor.Encoding // Omit: no personality routine
	// Personality is the routine or, if the encoding is indirect, its slot.
	Personality addr.In

	Signal bool // the frames are those of signal handlers
	BKey   bool // AArch64: return addresses are signed with key B
	Tagged bool // AArch64: the frames use memory tagging

	augmented bool   // FDEs have augmentation data
	program   string // the initial instructions, without padding
	order     binary.ByteOrder

	initial    *State
	unreadable error // why initial is incomplete
	immovable  error // why the initial rules hold only at their address
}

// Initial is the state in which each of the CIE's FDEs starts.
func (c *CIE) Initial() *State { return c.initial }

// An FDE describes how to unwind from a range of code. A Start of 0 marks
// one whose code the linker discarded.
type FDE struct {
	addr.Range
	CIE  *CIE
	LSDA addr.In // 0: none
	// Program is the call frame instructions. It stays valid when it is copied
	// to another place in .eh_frame: Parse turns DW_CFA_set_loc into an advance.
	Program []byte
	Offset  addr.Offset // of the record in its section

	hadSetLoc bool
}

// Parse reads a whole .eh_frame. It goes on past zero terminators, which some
// linkers leave between the parts of the section. CIEs that mean the same
// share one *CIE.
func Parse(s Section) (*Frames, error) {
	p := frameParser{Section: s, byOffset: map[uint64]*CIE{}, byMeaning: map[CIE]*CIE{}}
	p.frames.FDEs = make([]FDE, 0, countRecords(s.cursor()))
	if err := p.eachRecord(p.readRecord); err != nil {
		return nil, err
	}
	return &p.frames, nil
}

func countRecords(c cursor.Cursor) (n int) {
	for c.More() {
		if length, _ := c.Length(); length != 0 {
			c.Skip(length)
			n++
		}
	}
	return n
}

type frameParser struct {
	Section
	debug     bool // it is .debug_frame
	frames    Frames
	byOffset  map[uint64]*CIE
	byMeaning map[CIE]*CIE
}

// eachRecord passes the content of each CIE and FDE to read, until one fails. is64 is the form of its length.
func (p *frameParser) eachRecord(read func(record *cursor.Cursor, offset uint64, is64 bool)) error {
	var record cursor.Cursor // one for all, as passing it to read puts it on the heap
	c := p.cursor()
	for c.More() {
		offset := c.Offset()
		length, is64 := c.Length()
		if length == 0 {
			continue
		}
		record = c.Sub(length)
		read(&record, offset, is64)
		if err := record.Err(); err != nil {
			return err
		}
	}
	return c.Err()
}

func (p *frameParser) readRecord(c *cursor.Cursor, offset uint64, _ bool) {
	// Unlike in .debug_frame, this field has 4 bytes after either length form.
	idOffset := c.Offset()
	if id := c.U32(); id == 0 {
		p.readCIE(c, offset)
	} else {
		p.readFDE(c, offset, idOffset-uint64(id))
	}
}

func (p *frameParser) readCIE(c *cursor.Cursor, offset uint64) {
	cie := CIE{Version: c.U8(), LSDAEncoding: cursor.Omit, PersonalityEncoding: cursor.Omit, order: p.Order}
	if cie.Version != 1 && cie.Version != 3 && (cie.Version != 4 || !p.debug) {
		c.Failf("unsupported CIE version %d", cie.Version)
	}
	augmentation := c.CString()
	if cie.Version == 4 && (int(c.U8()) != p.PointerSize || c.U8() != 0) {
		c.Failf("CIE has segments, or addresses of another size than the file")
	}
	cie.CodeAlign, cie.DataAlign = c.ULEB(), c.SLEB()
	if cie.CodeAlign == 0 || cie.CodeAlign > math.MaxUint16 || cie.DataAlign == 0 {
		c.Failf("CIE has the unusable alignment factors %d and %d", cie.CodeAlign, cie.DataAlign)
	}
	if cie.Version == 1 {
		cie.ReturnColumn = uint64(c.U8())
	} else {
		cie.ReturnColumn = c.ULEB()
	}
	if p.debug && strings.Trim(augmentation, "SBG") == "" {
		// Here assemblers write the letters that have no data without a z.
		cie.Signal = strings.Contains(augmentation, "S")
		cie.BKey = strings.Contains(augmentation, "B")
		cie.Tagged = strings.Contains(augmentation, "G")
	} else if augmentation != "" {
		p.readAugmentation(c, &cie, augmentation)
	}
	program := c.Bytes(c.Remaining())
	if c.Err() != nil {
		return
	}
	cie.program = string(cie.trimPadding(program))

	shared := p.byMeaning[cie]
	if shared == nil {
		shared = new(cie)
		shared.runInitialProgram()
		p.byMeaning[cie] = shared
		p.frames.CIEs = append(p.frames.CIEs, shared)
	}
	p.byOffset[offset] = shared
}

func (p *frameParser) readAugmentation(c *cursor.Cursor, cie *CIE, letters string) {
	if letters[0] != 'z' {
		c.Failf("unsupported CIE augmentation %.20q", letters)
	}
	cie.augmented = true
	length := c.ULEB()
	start := c.Offset()
	for _, letter := range letters[1:] {
		switch letter {
		case 'R':
			cie.FDEEncoding = readEncoding(c, "FDE")
			if cie.FDEEncoding == cursor.Omit || cie.FDEEncoding.Indirect() {
				c.Failf("unsupported FDE encoding %#x", cie.FDEEncoding)
			}
		case 'L':
			cie.LSDAEncoding = readEncoding(c, "LSDA")
			if cie.LSDAEncoding.Indirect() {
				c.Failf("unsupported LSDA encoding %#x", cie.LSDAEncoding)
			}
		case 'P':
			cie.PersonalityEncoding = readEncoding(c, "personality")
			cie.Personality = c.Pointer(cie.PersonalityEncoding, p.bases())
		case 'S':
			cie.Signal = true
		case 'B':
			cie.BKey = true
		case 'G':
			cie.Tagged = true
		default:
			c.Failf("unsupported CIE augmentation %.20q", letters)
		}
	}
	skipAugmentation(c, start, length)
}

// skipAugmentation moves to the end of the augmentation data at start.
func skipAugmentation(c *cursor.Cursor, start, length uint64) {
	used := c.Offset() - start
	if used > length {
		c.Failf("augmentation data needs %d bytes but declares %d", used, length)
	}
	c.Skip(length - used)
}

// readEncoding reads an encoding byte. It refuses the applications whose base
// the unwinders of 64-bit machines do not supply or do not agree on.
func readEncoding(c *cursor.Cursor, what string) cursor.Encoding {
	enc := cursor.Encoding(c.U8())
	if enc != cursor.Omit && (!enc.Valid() || !isAbsolute(enc) && enc.Application() != cursor.PCRel) {
		c.Failf("unsupported %s encoding %#x", what, enc)
	}
	return enc
}

func isAbsolute(enc cursor.Encoding) bool {
	return enc.Application() == cursor.AbsPtr || enc.Application() == cursor.Aligned
}

func (p *frameParser) readFDE(c *cursor.Cursor, offset, cieOffset uint64) {
	cie := p.byOffset[cieOffset]
	if cie == nil {
		c.Failf("FDE names a CIE at %#x, where there is none", cieOffset)
		return
	}
	f := FDE{CIE: cie, Offset: addr.Offset(offset)}
	f.Start = c.Pointer(cie.FDEEncoding, p.bases())
	f.End = f.Start + c.Pointer(cie.FDEEncoding.Form(), p.bases())
	if f.End < f.Start {
		c.Failf("FDE for %v runs past the end of the address space", f.Start)
	}
	if cie.augmented {
		length := c.ULEB()
		start := c.Offset()
		if length != 0 {
			f.LSDA = c.Pointer(cie.LSDAEncoding, p.bases())
		}
		skipAugmentation(c, start, length)
	}
	programOffset := c.Offset()
	f.Program = c.Bytes(c.Remaining())
	if bytes.IndexByte(f.Program, byte(opSetLoc)) >= 0 {
		p.replaceSetLoc(c, &f, p.Addr+addr.In(programOffset))
	}
	p.frames.FDEs = append(p.frames.FDEs, f)
}

// replaceSetLoc rewrites each DW_CFA_set_loc in f's program, which lies at
// programAddr, as an advance. Its operand could not be copied to a new place.
func (p *frameParser) replaceSetLoc(record *cursor.Cursor, f *FDE, programAddr addr.In) {
	var rewritten []byte
	var copied uint64
	loc := f.Start
	for d := f.CIE.decoder(f.Program); d.More(); {
		start := d.Offset()
		d.next()
		switch d.op {
		case opAdvance:
			loc += addr.In(d.value)
		case opSetLoc:
			to := d.Pointer(f.CIE.FDEEncoding, cursor.Bases{Section: programAddr, PointerSize: p.PointerSize})
			delta := uint64(to - loc)
			if to < loc || delta > math.MaxUint32 || delta%f.CIE.CodeAlign != 0 {
				record.Failf("FDE for %v has a DW_CFA_set_loc from %v to %v", f.Start, loc, to)
				return
			}
			rewritten = append(rewritten, f.Program[copied:start]...)
			rewritten = append(rewritten, byte(opAdvance4), 0, 0, 0, 0)
			p.Order.PutUint32(rewritten[len(rewritten)-4:], uint32(delta/f.CIE.CodeAlign))
			loc = to
			copied = d.Offset()
		}
	}
	if rewritten != nil {
		f.Program = append(rewritten, f.Program[copied:]...)
		f.hadSetLoc = !p.debug
	}
}
