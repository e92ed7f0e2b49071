package perf

import "slices"

// Some programs copy their code to huge pages, and map those over it. It is still the file's code.
//
// A recording that saw the file being mapped just keeps that mapping. One that
// began later has only anonymous memory, which may as well hold generated code.
// Its counts go to the file that is mapped below it, as distances from that
// mapping. Only the file's own headers can tell whether it has code there.

const (
	hugePage = 2 << 20
	// The offsets of a File from firstCopy on are such distances. Each of its anchors has copyReach of them.
	firstCopy = 1 << 62
	copyReach = 1 << 32
	// maxAnchors bounds the search through a file's anchors. A real one has one or two.
	maxAnchors = 64
)

func isHuge(m mapping) bool { return (m.start|m.end)%hugePage == 0 }

// insertHuge adds anonymous code on huge pages.
func (s *space) insertHuge(m mapping) {
	if s.covers(m) {
		return
	}
	if i := s.firstPast(m.start) - 1; i >= 0 {
		m.file, m.offset = s.mappings[i].extendTo(m)
	}
	s.insert(m)
}

// extendTo returns the file and offset of a higher mapping, taken as a copy of code from the same image. The file is nil if it cannot be one.
func (below mapping) extendTo(m mapping) (*File, uint64) {
	f, base, distance := below.file, below.offset, uint64(m.start-below.start)
	if base < firstCopy {
		if !slices.Contains(f.anchors, base) && len(f.anchors) < maxAnchors {
			f.anchors = append(f.anchors, base)
		}
		i := slices.Index(f.anchors, base)
		if i < 0 {
			return nil, 0
		}
		base = firstCopy + uint64(i)*copyReach
	}
	if uint64(m.end-below.start) >= copyReach-base%copyReach {
		return nil, 0
	}
	return f, base + distance
}

// anchorOf splits a recorded offset into one in the file, and a distance in memory from there.
func (f *File) anchorOf(offset uint64) (inFile, distance uint64) {
	if i := (offset - firstCopy) / copyReach; offset >= firstCopy && i < uint64(len(f.anchors)) {
		return f.anchors[i], offset % copyReach
	}
	return offset, 0
}
