package perf

import (
	"slices"
	"sort"
)

// An address is one that code ran at.
type address uint64

// kernelHalf is where the kernel's addresses start, on every machine that gobolt knows.
const kernelHalf address = 1 << 63

// A mapping puts a file's bytes from offset on at the addresses from start up to end.
type mapping struct {
	start, end address
	offset     uint64
	file       *File // nil for memory that is no file's code
}

// A place is an offset in a file. Its file is nil if it is in none.
type place struct {
	file   *File
	offset uint64
}

// A space is the mappings of a process, or of the kernel. The kernel does not
// report unmapping, so a mapping lasts until another covers it.
type space struct {
	mappings []mapping // ascending and apart, each with a file
	shared   bool      // with another space, so they must be copied before a change
	last     mapping   // that was found
}

// fork returns a copy.
func (s *space) fork() space {
	s.shared = true
	return *s
}

// firstPast returns the index of the first mapping that ends after a.
func (s *space) firstPast(a address) int {
	return sort.Search(len(s.mappings), func(i int) bool { return s.mappings[i].end > a })
}

func (s *space) find(a address) place {
	if a < s.last.start || a >= s.last.end {
		i := s.firstPast(a)
		if i == len(s.mappings) || a < s.mappings[i].start {
			return place{}
		}
		s.last = s.mappings[i]
	}
	return place{s.last.file, s.last.offset + uint64(a-s.last.start)}
}

// covers reports whether one mapping holds all addresses of m.
func (s *space) covers(m mapping) bool {
	i := s.firstPast(m.start)
	return i < len(s.mappings) && s.mappings[i].start <= m.start && m.end <= s.mappings[i].end
}

// insert adds a mapping, and cuts back those that it overlaps.
func (s *space) insert(m mapping) {
	if m.start >= m.end {
		return
	}
	first := s.firstPast(m.start)
	end := first
	for end < len(s.mappings) && s.mappings[end].start < m.end {
		end++
	}
	pieces := make([]mapping, 0, 3)
	if first < end && s.mappings[first].start < m.start {
		below := s.mappings[first]
		below.end = m.start
		pieces = append(pieces, below)
	}
	if m.file != nil {
		pieces = append(pieces, m)
	}
	if first < end && s.mappings[end-1].end > m.end {
		above := s.mappings[end-1]
		above.offset += uint64(m.end - above.start)
		above.start = m.end
		pieces = append(pieces, above)
	}
	if s.shared {
		s.mappings = slices.Clone(s.mappings)
		s.shared = false
	}
	s.mappings = slices.Replace(s.mappings, first, end, pieces...)
	s.last = mapping{}
}
