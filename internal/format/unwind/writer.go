package unwind

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

const (
	outPointerSize = 8
	pcRel4         = cursor.PCRel | cursor.SData4
)

// A writer appends to a buffer whose address is known. Its error is sticky.
type writer struct {
	buf  []byte
	addr addr.Out // of buf[0]
	err  error
}

func (w *writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *writer) u8(v uint8)                   { w.buf = append(w.buf, v) }
func (w *writer) u32(v uint32)                 { w.buf = binary.LittleEndian.AppendUint32(w.buf, v) }
func (w *writer) uleb(v uint64)                { w.buf = cursor.AppendULEB(w.buf, v) }
func (w *writer) encoding(enc cursor.Encoding) { w.u8(uint8(enc)) }

// pointer appends an encoded pointer. Data-relative ones count from the start
// of the buffer, as they do in .eh_frame_hdr.
func (w *writer) pointer(enc cursor.Encoding, target addr.Out) {
	bases := cursor.OutBases{Section: w.addr, Data: w.addr, PointerSize: outPointerSize}
	buf, err := cursor.AppendPointer(w.buf, binary.LittleEndian, enc, target, bases)
	if err != nil {
		w.fail(err)
		return
	}
	w.buf = buf
}
