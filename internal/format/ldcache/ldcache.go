// Package ldcache reads and extends the table in which glibc's loader looks a library
// up by its soname, once the run path and LD_LIBRARY_PATH have not led to it.
package ldcache

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
)

// Path is where the loader reads the cache.
const Path = "/etc/ld.so.cache"

const (
	magic          = "glibc-ld.so.cache1.1"
	extensionMagic = 0xeaa42174
	tagHardware    = 1 // an extension section that lists the offsets of names
)

// machineFlags returns the flags that mark the entries for a machine.
func machineFlags(machine elf.Machine) uint32 {
	switch machine {
	case elf.EM_X86_64:
		return 0x303
	case elf.EM_AARCH64:
		return 0xa03
	}
	return 0
}

var (
	order      = binary.LittleEndian
	errDamaged = errors.New("the loader's cache is damaged, or of a format older than glibc 2.32's")
)

// All offsets are from the start of the file.
type header struct {
	Magic                                 [len(magic)]byte
	Entries, TextSize, Flags, ExtensionAt uint32
	_                                     [3]uint32
}

type entry struct {
	Flags, NameAt, PathAt, _ uint32
	Hardware                 uint64
}

// Cache is a cache file. Its entries are in descending order of their names.
type Cache struct {
	data    []byte
	header  header
	entries []entry
}

// Parse reads a cache file.
func Parse(data []byte) (*Cache, error) {
	c := &Cache{data: data}
	n, err := binary.Decode(data, order, &c.header)
	if err != nil || string(c.header.Magic[:]) != magic || int64(c.header.Entries) > int64(len(data)/binary.Size(entry{})) {
		return nil, errDamaged
	}
	c.entries = make([]entry, c.header.Entries)
	if _, err := binary.Decode(data[n:], order, c.entries); err != nil {
		return nil, errDamaged
	}
	return c, nil
}

func (c *Cache) text(at uint32) string {
	text, _, _ := bytes.Cut(c.data[min(int(at), len(c.data)):], []byte{0})
	return string(text)
}

// Lookup returns the path that is listed first for a soname, or "".
func (c *Cache) Lookup(machine elf.Machine, soname string) string {
	for _, e := range c.entries {
		if e.Flags == machineFlags(machine) && c.text(e.NameAt) == soname {
			return c.text(e.PathAt)
		}
	}
	return ""
}

// With returns a cache file in which soname leads to path, and all else is as before.
func (c *Cache) With(machine elf.Machine, soname, path string) ([]byte, error) {
	h, shift := c.header, uint32(binary.Size(entry{}))
	end := uint32(len(c.data)) + shift
	added := entry{Flags: machineFlags(machine), NameAt: end, PathAt: end + uint32(len(soname)) + 1}
	entries, place := slices.Clone(c.entries), 0
	for i := range entries {
		if compareNames(c.text(entries[i].NameAt), soname) > 0 {
			place = i + 1
		}
		entries[i].NameAt += shift
		entries[i].PathAt += shift
	}
	h.Entries++
	if h.ExtensionAt != 0 {
		h.ExtensionAt += shift
	}
	out, _ := binary.Append(nil, order, h)
	out, _ = binary.Append(out, order, slices.Insert(entries, place, added))
	out = append(out, c.data[len(out)-int(shift):]...)
	if h.ExtensionAt != 0 && !shiftExtension(out, uint64(h.ExtensionAt), shift) {
		return nil, errDamaged
	}
	return append(out, soname+"\x00"+path+"\x00"...), nil
}

// shiftExtension adds to the offsets in the extension at an offset, and reports whether it is whole.
func shiftExtension(data []byte, at uint64, by uint32) bool {
	const headSize, sectionSize = 8, 16 // a magic and a count; a tag, flags, an offset and a size
	size := uint64(len(data))
	word := func(at uint64) uint64 { return uint64(order.Uint32(data[at:])) }
	shift := func(at uint64) { order.PutUint32(data[at:], uint32(word(at))+by) }
	if at+headSize > size || word(at) != extensionMagic || at+headSize+word(at+4)*sectionSize > size {
		return false
	}
	for i := range word(at + 4) {
		section := at + headSize + i*sectionSize
		shift(section + 8)
		start, end := word(section+8), word(section+8)+word(section+12)
		if end > size {
			return false
		}
		for name := start; word(section) == tagHardware && name+4 <= end; name += 4 {
			shift(name)
		}
	}
	return true
}

// compareNames orders as the loader does: runs of digits by their value, and above all other characters.
func compareNames(a, b string) int {
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, "0123456789"), strings.TrimLeft(b, "0123456789")
		numberA, numberB := a[:len(a)-len(restA)], b[:len(b)-len(restB)]
		var result int
		switch {
		case numberA == "" && numberB == "":
			result = cmp.Compare(a[0], b[0])
			restA = a[1:]
			restB = b[1:]
		case numberA == "" || numberB == "":
			result = cmp.Compare(len(numberA), len(numberB))
		default:
			numberA, numberB = strings.TrimLeft(numberA, "0"), strings.TrimLeft(numberB, "0")
			result = cmp.Or(cmp.Compare(len(numberA), len(numberB)), cmp.Compare(numberA, numberB))
		}
		if result != 0 {
			return result
		}
		a, b = restA, restB
	}
	return cmp.Compare(len(a), len(b))
}
