package emit

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
)

// A program may read bytes of its own file that ELF says nothing about. Those in a gap can only
// be found by their offset, so they keep it. An appended payload is found from the end of the
// file, from the end of the section headers, or by a stored offset. It stays at the end, behind
// the section headers. If its offset seems to be stored, a second copy stays at that offset.
// Not every payload gets one, as a program that searches for a marker would find it first.

// extras are such bytes, beyond those that the image copies anyway.
type extras struct {
	fixed    []input.Extent
	appended input.Extent
	// endOfGaps is behind the last gap, even one that the image copies.
	endOfGaps addr.Offset
}

func findExtras(img *output.Image) extras {
	gaps, appended := img.File.Extras()
	e := extras{appended: appended}
	if len(img.Grown) > 0 {
		return e // the last segment grows over the gaps
	}
	hasCopy := false
	for _, gap := range gaps {
		e.endOfGaps = gap.End()
		if gap.End() > img.OriginalEnd {
			e.fixed = append(e.fixed, gap)
			hasCopy = hasCopy || bytes.Contains(gap.Data, appended.Data)
		}
	}
	if len(appended.Data) > 0 && !hasCopy && isOffsetStored(img.File, appended) {
		e.fixed = append(e.fixed, appended)
	}
	return e
}

// movableFrom is the offset from which on the input's bytes may move in the file.
func (e extras) movableFrom() addr.Offset { return max(e.end(), e.endOfGaps) }

// end is the first offset that is free of fixed bytes.
func (e extras) end() addr.Offset {
	if len(e.fixed) == 0 {
		return 0
	}
	return e.fixed[len(e.fixed)-1].End()
}

// placeSectionHeaders returns the offsets of a table of that size and of the payload, at or
// behind free. A payload may be mapped, so it keeps its place in the page.
func (e extras) placeSectionHeaders(free, size addr.Offset) (table, payload addr.Offset) {
	const page = 4096
	table = addr.AlignUp(free, 8)
	payload = table + size
	if len(e.appended.Data) > 0 {
		payload += (e.appended.Offset - payload) % page
		table = (payload - size) &^ 7
	}
	return table, payload
}

// isOffsetStored looks for evidence that a payload is found by its distance from the start of the file.
func isOffsetStored(f *input.File, payload input.Extent) bool {
	const edge = 4096 // where a payload has its header or its index
	head, tail := payload.Data[:min(edge, len(payload.Data))], payload.Data[max(0, len(payload.Data)-edge):]
	places := [][]byte{head, tail}
	for _, s := range f.LoadedSections() {
		if s.Type == elf.SHT_PROGBITS {
			places = append(places, s.Data)
		}
	}
	padding := len(payload.Data) - len(bytes.TrimLeft(payload.Data, "\x00"))
	for _, start := range slices.Compact([]uint64{uint64(payload.Offset), uint64(payload.Offset) + uint64(padding)}) {
		forms := [][]byte{binary.LittleEndian.AppendUint32(nil, uint32(start)), binary.BigEndian.AppendUint32(nil, uint32(start)), strconv.AppendUint(nil, start, 10)}
		for _, place := range places {
			if slices.ContainsFunc(forms, func(form []byte) bool { return bytes.Contains(place, form) }) {
				return true
			}
		}
	}
	return pointsInto(tail, payload) || hasAbsoluteZipIndex(payload)
}

// pointsInto reports whether the last bytes of a payload hold a 64-bit offset of a place in it.
func pointsInto(tail []byte, payload input.Extent) bool {
	const footer = 256
	for rest := tail[max(0, len(tail)-footer):]; len(rest) >= 8; rest = rest[1:] {
		for _, word := range []uint64{binary.LittleEndian.Uint64(rest), binary.BigEndian.Uint64(rest)} {
			// A smaller number may as well be a size, or an offset in the payload.
			if word > uint64(len(payload.Data)) && word >= uint64(payload.Offset) && word < uint64(payload.End()) {
				return true
			}
		}
	}
	return false
}

// hasAbsoluteZipIndex tells a zip archive whose offsets count the program before it, as after zip -A.
func hasAbsoluteZipIndex(payload input.Extent) bool {
	const endRecordSize, directoryField, maxComment = 22, 16, 1 << 16
	tail := payload.Data[max(0, len(payload.Data)-endRecordSize-maxComment):]
	at := bytes.LastIndex(tail, []byte("PK\x05\x06"))
	if at < 0 || len(tail)-at < endRecordSize {
		return false
	}
	directory := addr.Offset(binary.LittleEndian.Uint32(tail[at+directoryField:]))
	return directory >= payload.Offset && directory < payload.End() && bytes.HasPrefix(payload.Data[directory-payload.Offset:], []byte("PK\x01\x02"))
}
