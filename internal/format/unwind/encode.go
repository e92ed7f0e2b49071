package unwind

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// An OutFDE is an FDE to be written.
type OutFDE struct {
	Range   addr.OutRange
	CIE     *CIE
	LSDA    addr.Out // 0: none
	Program []byte
}

// An IndexEntry says where the FDE for a range of code was written.
type IndexEntry struct {
	Range addr.OutRange
	FDE   addr.Out
}

// Encode builds a whole .eh_frame for address at, with its terminator. Each
// CIE stands once, before its first FDE. The index is parallel to fdes.
func Encode(at addr.Out, fdes []OutFDE) (frame []byte, index []IndexEntry, err error) {
	const typicalOverhead = 24
	size := 256
	for i := range fdes {
		size += typicalOverhead + len(fdes[i].Program)
	}
	w := writer{buf: make([]byte, 0, size), addr: at}
	index = make([]IndexEntry, len(fdes))
	cieOffsets := map[*CIE]int{}
	for i := range fdes {
		f := &fdes[i]
		cieOffset, written := cieOffsets[f.CIE]
		if !written {
			cieOffset = len(w.buf)
			cieOffsets[f.CIE] = cieOffset
			w.cie(f.CIE)
		}
		index[i] = IndexEntry{f.Range, at + addr.Out(len(w.buf))}
		w.fde(f, cieOffset)
		if w.err != nil {
			return nil, nil, fmt.Errorf(".eh_frame: FDE for %v: %w", f.Range.Start, w.err)
		}
	}
	w.u32(0)
	return w.buf, index, nil
}

// tableEncoding is the encoding to write FDE and LSDA pointers in: one that
// needs no dynamic relocation and has a fixed size that reaches new code.
func tableEncoding(enc cursor.Encoding) cursor.Encoding {
	if enc == cursor.Omit || enc == cursor.PCRel|cursor.SData8 {
		return enc
	}
	return pcRel4
}

// personalityEncoding keeps the four-byte forms that compilers use. Any other
// may have relied on a dynamic relocation, or on the pointer's old place.
func personalityEncoding(enc cursor.Encoding) cursor.Encoding {
	if direct := enc &^ cursor.Indirect; direct == pcRel4 || direct == cursor.UData4 {
		return enc
	}
	return enc&cursor.Indirect | cursor.PCRel | cursor.SData8
}

func (w *writer) cie(c *CIE) {
	if c.order != binary.LittleEndian {
		w.fail(errors.New("cannot write a big-endian table"))
	}
	hasPersonality, hasLSDA := c.PersonalityEncoding != cursor.Omit, c.LSDAEncoding != cursor.Omit
	start := w.beginRecord()
	w.u32(0)
	w.u8(c.Version)
	// R precedes the flags because libgcc's search stops at a letter it does not know.
	for i, present := range [...]bool{true, hasPersonality, hasLSDA, true, c.Signal, c.BKey, c.Tagged} {
		if present {
			w.u8("zPLRSBG"[i])
		}
	}
	w.u8(0)
	w.factors(c)

	augmentation := w.beginAugmentation()
	if hasPersonality {
		if c.Personality == 0 {
			w.fail(errors.New("its personality routine is set at load time; compile with -fPIC"))
		}
		enc := personalityEncoding(c.PersonalityEncoding)
		w.encoding(enc)
		w.pointer(enc, c.Personality.Unmoved())
	}
	if hasLSDA {
		w.encoding(tableEncoding(c.LSDAEncoding))
	}
	w.encoding(tableEncoding(c.FDEEncoding))
	w.endAugmentation(augmentation)

	w.buf = append(w.buf, c.program...)
	w.endRecord(start)
}

// factors writes the fields that follow the augmentation string.
func (w *writer) factors(c *CIE) {
	w.uleb(c.CodeAlign)
	w.buf = cursor.AppendSLEB(w.buf, c.DataAlign)
	if c.Version == 1 {
		w.u8(uint8(c.ReturnColumn))
	} else {
		w.uleb(c.ReturnColumn)
	}
}

func (w *writer) fde(f *OutFDE, cieOffset int) {
	if f.LSDA != 0 && f.CIE.LSDAEncoding == cursor.Omit {
		w.fail(errors.New("its CIE allows no LSDA"))
	}
	start := w.beginRecord()
	w.u32(uint32(len(w.buf) - cieOffset))
	enc := tableEncoding(f.CIE.FDEEncoding)
	w.pointer(enc, f.Range.Start)
	w.pointer(enc.Form(), addr.Out(f.Range.Size()))
	augmentation := w.beginAugmentation()
	w.pointer(tableEncoding(f.CIE.LSDAEncoding), f.LSDA)
	w.endAugmentation(augmentation)
	w.buf = append(w.buf, f.Program...)
	w.endRecord(start)
}

// beginRecord leaves room for a length and returns where the contents start.
func (w *writer) beginRecord() int {
	w.u32(0)
	return len(w.buf)
}

func (w *writer) endRecord(start int) {
	for len(w.buf)%4 != 0 {
		w.u8(uint8(opNop))
	}
	binary.LittleEndian.PutUint32(w.buf[start-4:], uint32(len(w.buf)-start))
}

// beginAugmentation leaves room for a ULEB128 length, which always fits a byte.
func (w *writer) beginAugmentation() int {
	w.u8(0)
	return len(w.buf)
}

func (w *writer) endAugmentation(start int) { w.buf[start-1] = uint8(len(w.buf) - start) }

// EncodeHeader builds the .eh_frame_hdr at address at for the .eh_frame at
// address frame. Its search table leaves out empty and discarded FDEs, which
// could hide a real one, and has only the first of several with one start.
func EncodeHeader(at, frame addr.Out, index []IndexEntry) ([]byte, error) {
	const (
		version = 1
		// The only encoding for which unwinders do a binary search.
		searchable = cursor.DataRel | cursor.SData4
	)
	table := slices.DeleteFunc(slices.Clone(index), func(e IndexEntry) bool {
		return e.Range.Size() == 0 || e.Range.Start == 0
	})
	slices.SortFunc(table, func(a, b IndexEntry) int {
		if a.Range.Start != b.Range.Start {
			return cmp.Compare(a.Range.Start, b.Range.Start)
		}
		return cmp.Compare(a.FDE, b.FDE)
	})
	table = slices.CompactFunc(table, func(a, b IndexEntry) bool { return a.Range.Start == b.Range.Start })

	w := writer{buf: make([]byte, 0, 12+8*len(table)), addr: at}
	w.u8(version)
	w.encoding(pcRel4)
	w.encoding(cursor.UData4)
	w.encoding(searchable)
	w.pointer(pcRel4, frame)
	w.u32(uint32(len(table)))
	for _, e := range table {
		w.pointer(searchable, e.Range.Start)
		w.pointer(searchable, e.FDE)
	}
	if w.err != nil {
		return nil, fmt.Errorf(".eh_frame_hdr: %w", w.err)
	}
	return w.buf, nil
}
