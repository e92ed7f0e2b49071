package unwind

import (
	"encoding/binary"
	"math"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

// ParseDebug is Parse for .debug_frame. There a CIE has an ID of all ones, and
// an FDE names its CIE, which may come later, by its offset in the section.
func ParseDebug(s Section) (*Frames, error) {
	p := frameParser{Section: s, debug: true, byOffset: map[uint64]*CIE{}, byMeaning: map[CIE]*CIE{}}
	for _, wantCIEs := range []bool{true, false} {
		err := p.eachRecord(func(record *cursor.Cursor, offset uint64, is64 bool) {
			size, cieID := 4, uint64(math.MaxUint32)
			if is64 {
				size, cieID = 8, math.MaxUint64
			}
			id := record.Uint(size)
			if id == cieID && wantCIEs {
				p.readCIE(record, offset)
			} else if id != cieID && !wantCIEs {
				p.readDebugFDE(record, offset, id)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return &p.frames, nil
}

// readDebugFDE passes over an FDE that a linker has marked as discarded with an address of all ones.
func (p *frameParser) readDebugFDE(c *cursor.Cursor, offset, cieOffset uint64) {
	if peek := *c; peek.Uint(p.PointerSize) < math.MaxUint64-1 {
		p.readFDE(c, offset, cieOffset)
	}
}

// EncodeDebug builds a whole .debug_frame, in the 32-bit format, which goes with units of either.
func EncodeDebug(fdes []OutFDE) []byte {
	var w writer
	cieOffsets := map[*CIE]int{}
	for _, f := range fdes {
		if _, written := cieOffsets[f.CIE]; !written {
			cieOffsets[f.CIE] = len(w.buf)
			w.debugCIE(f.CIE)
		}
		start := w.beginRecord()
		w.u32(uint32(cieOffsets[f.CIE]))
		w.buf = binary.LittleEndian.AppendUint64(w.buf, uint64(f.Range.Start))
		w.buf = binary.LittleEndian.AppendUint64(w.buf, f.Range.Size())
		w.buf = append(w.buf, f.Program...)
		w.endDebugRecord(start)
	}
	return w.buf
}

func (w *writer) debugCIE(c *CIE) {
	start := w.beginRecord()
	w.u32(math.MaxUint32)
	w.u8(c.Version)
	for i, present := range [...]bool{c.Signal, c.BKey, c.Tagged} {
		if present {
			w.u8("SBG"[i])
		}
	}
	w.u8(0)
	if c.Version == 4 {
		w.buf = append(w.buf, outPointerSize, 0)
	}
	w.factors(c)
	w.buf = append(w.buf, c.program...)
	w.endDebugRecord(start)
}

func (w *writer) endDebugRecord(start int) {
	for len(w.buf)%outPointerSize != 0 {
		w.u8(uint8(opNop))
	}
	w.endRecord(start)
}
