package golang

import "github.com/gobolt/gobolt/internal/addr"

// A generic function gets a read-only dictionary of types, itabs, other dictionaries and the addresses of methods.
// The methods come first from Go 1.20 on, and last before that. Only the start of a dictionary is named.

// takeDictionary looks for the methods of one at a word.
func (s *pointerSearch) takeDictionary(first addr.In) {
	end := first
	for s.isReadOnly(end) && s.namesEntry(end) && (end == first || !s.named.has(end)) {
		end += wordSize
	}
	if end == first || !s.isInDictionary(first, end) {
		return
	}
	for at := first; at < end; at += wordSize {
		s.add(at)
	}
}

func (s *pointerSearch) isInDictionary(first, end addr.In) bool {
	if s.Build.Release < 20 {
		return s.followsDictionary(first)
	}
	if !s.named.has(first) || s.named.has(end) || !s.isDictionaryEntry(s.Pointer(end)) {
		return false
	}
	// A type that is followed by the address of other data is an interface value, in a record that starts with a number.
	next := end + wordSize
	return s.named.has(next) || s.SectionAt(s.Pointer(next)) == nil || s.isDictionaryEntry(s.Pointer(next))
}

func (s *pointerSearch) followsDictionary(at addr.In) bool {
	for !s.named.has(at) {
		at -= wordSize
		if word := s.Pointer(at); !s.isReadOnly(at) || word != 0 && !s.isDictionaryEntry(word) {
			return false
		}
	}
	return s.types.Descriptors[s.Pointer(at)]
}

// isDictionaryEntry tells the address of a type or an itab, and that of a dictionary, which leads to one in the end.
func (s *pointerSearch) isDictionaryEntry(word addr.In) bool {
	const mostWords = 1024
	seen := map[addr.In]bool{}
	for work, words := []addr.In{word}, 0; len(work) > 0; work = work[1:] {
		start := work[0]
		if s.types.Descriptors[start] {
			return true
		}
		if !s.isReadOnly(start) || !s.named.has(start) {
			return false
		}
		if seen[start] {
			continue
		}
		seen[start] = true
		for at := start; words < mostWords && (at == start || !s.named.has(at)); at += wordSize {
			words++
			if !s.namesEntry(at) {
				work = append(work, s.Pointer(at))
			}
		}
	}
	return false
}
