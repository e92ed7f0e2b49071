package dwarf

import "bytes"

// chunk is a part of a new section, made before its place there is known.
type chunk struct {
	data  []byte
	links []link
}

// link is a field that must hold the section offset of a place in a chunk.
type link struct {
	from []byte
	to   uint64
}

// linkHere makes a field point to what is appended next.
func (c *chunk) linkHere(f field) { c.links = append(c.links, link{f.bytes, uint64(len(c.data))}) }

// place fills in the links, given where the chunk starts in its section.
func (c *chunk) place(start uint64) error {
	for _, l := range c.links {
		if err := (field{bytes: l.from}).set(start + l.to); err != nil {
			return err
		}
	}
	return nil
}

// chunks are the sections that are made anew, or one job's share of them.
type chunks [len(chunkNames)]chunk

const (
	abbrevChunk = iota
	addrChunk
	rangesChunk
	rnglistsChunk
	locChunk
	loclistsChunk
)

var chunkNames = [...]string{".debug_abbrev", ".debug_addr", ".debug_ranges", ".debug_rnglists", ".debug_loc", ".debug_loclists"}

// concatenate makes one of the sections from all jobs' chunks, which it empties.
func concatenate(jobs []*job, which int) ([]byte, error) {
	parts := make([][]byte, len(jobs))
	var size uint64
	for i, j := range jobs {
		c := &j.chunks[which]
		if err := c.place(size); err != nil {
			return nil, err
		}
		parts[i] = c.data
		size += uint64(len(c.data))
		*c = chunk{}
	}
	return bytes.Join(parts, nil), nil
}
