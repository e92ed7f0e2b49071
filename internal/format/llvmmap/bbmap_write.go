package llvmmap

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

// entryWriter appends to a block map.
type entryWriter struct {
	data     []byte
	features Features
}

// AppendFunction appends an entry of version 2 or later, for a little-endian 64-bit file.
// It also returns where the addresses of its ranges are.
func AppendFunction(data []byte, fn Function) (_ []byte, fields []uint64) {
	w := entryWriter{data, fn.Features}
	if len(fn.Ranges) > 1 {
		w.features |= HasRanges
	}
	w.data = append(w.data, fn.Version, byte(w.features))
	if fn.Version >= firstWideFeatures {
		w.data = append(w.data, byte(w.features>>8))
	}
	w.optional(HasRanges, uint64(len(fn.Ranges)))
	for _, r := range fn.Ranges {
		fields = append(fields, uint64(len(w.data)))
		w.data = binary.LittleEndian.AppendUint64(w.data, uint64(r.Base.Value))
		w.put(uint32(len(r.Blocks)) + r.Omitted)
		var end uint32
		for _, b := range r.Blocks {
			w.block(b, end)
			end = b.Offset + b.Size
		}
	}
	w.optional(HasEntryCount, fn.EntryCount)
	if w.features.HasBlockProfile() {
		for _, r := range fn.Ranges {
			for _, b := range r.Blocks {
				w.profile(b)
			}
		}
	}
	return w.data, fields
}

func (w *entryWriter) put(values ...uint32) {
	for _, v := range values {
		w.data = cursor.AppendULEB(w.data, uint64(v))
	}
}

func (w *entryWriter) optional(feature Features, value uint64) {
	if w.features&feature != 0 {
		w.data = cursor.AppendULEB(w.data, value)
	}
}

func (w *entryWriter) block(b Block, lastEnd uint32) {
	w.put(b.ID, b.Offset-lastEnd)
	w.optional(HasCallEnds, uint64(len(b.CallEnds)))
	var done uint32
	for _, end := range b.CallEnds {
		w.put(end - done)
		done = end
	}
	w.put(b.Size-done, uint32(b.Flags))
	if w.features&HasHashes != 0 {
		w.data = binary.LittleEndian.AppendUint64(w.data, b.Hash)
	}
}

func (w *entryWriter) profile(b Block) {
	w.optional(HasFrequencies, b.Frequency)
	w.optional(HasPostLinkCounts, b.PostLinkCount)
	w.optional(HasProbabilities, uint64(len(b.Successors)))
	for _, s := range b.Successors {
		w.put(s.ID, s.Probability)
		w.optional(HasPostLinkCounts, s.PostLinkCount)
	}
}
