package kernel

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"
	"strings"
)

type kallsym struct {
	at   uint64
	kind byte
	name string
}

// readKallsyms expands the kernel's own symbol table, and checks its indexes.
func readKallsyms(m *image) (symbols []kallsym, err error) {
	if m.symbol("kallsyms_names") == 0 {
		return nil, nil
	}
	defer func() {
		if fault := recover(); fault != nil {
			symbols, err = nil, fmt.Errorf("unreadable: %v", fault)
		}
	}()
	array := func(name string) []byte { return m.from(m.symbol("kallsyms_" + name)) }
	le := binary.LittleEndian
	var tokens [256][]byte
	for i := range tokens {
		tokens[i], _, _ = bytes.Cut(array("token_table")[le.Uint16(array("token_index")[2*i:]):], []byte{0})
	}
	count, base := int(le.Uint32(array("num_syms"))), le.Uint64(array("relative_base"))
	names, offsets, markers, position := array("names"), array("offsets"), array("markers"), 0
	absolutePerCPU := int32(le.Uint32(offsets[4*(count-1):])) < 0
	for i := range count {
		if i%256 == 0 && int(le.Uint32(markers[i/256*4:])) != position {
			return nil, fmt.Errorf("marker %d is wrong", i/256)
		}
		length, skip := binary.Uvarint(names[position:])
		var text []byte
		for _, token := range names[position+skip:][:length] {
			text = append(text, tokens[token]...)
		}
		position += skip + int(length)
		offset := int32(le.Uint32(offsets[4*i:]))
		at := base + uint64(uint32(offset))
		if absolutePerCPU {
			at = uint64(offset)
			if offset < 0 {
				at = base - 1 - at
			}
		}
		if i > 0 && at < symbols[i-1].at {
			return nil, fmt.Errorf("%s is out of order", text[1:])
		}
		symbols = append(symbols, kallsym{at, text[0], string(text[1:])})
	}
	if byName := array("seqs_of_names"); m.symbol("kallsyms_seqs_of_names") != 0 {
		seen, previous := make([]bool, count), ""
		for i := range count {
			n := int(byName[3*i])<<16 | int(byName[3*i+1])<<8 | int(byName[3*i+2])
			if seen[n] || symbols[n].name < previous {
				return nil, fmt.Errorf("the index of names is wrong at %s", symbols[n].name)
			}
			seen[n], previous = true, symbols[n].name
		}
	}
	return symbols, nil
}

// owners returns the symbols by which the kernel may name an address.
func owners(symbols []kallsym, at uint64) []kallsym {
	end := sort.Search(len(symbols), func(i int) bool { return symbols[i].at > at })
	start := end
	for start > 0 && symbols[start-1].at == symbols[end-1].at {
		start--
	}
	return symbols[start:end]
}

// stem is a function's name, given that of any part of it.
func stem(name string) string {
	name, _, _ = strings.Cut(name, ".cold")
	return name
}

func isPrefix(name string) bool {
	return strings.HasPrefix(name, "__pfx_") || strings.HasPrefix(name, "__cfi_")
}

// compareKallsyms finds that no symbol is lost, each is where the ELF symbol is, and each instruction keeps its name.
func (c *checker) compareKallsyms() {
	const table = "kallsyms"
	const filler = "_" // takes a slot that is left over where the count cannot change
	before, err := readKallsyms(c.old.image)
	if err != nil {
		c.fault(table, "in the original: %v", err)
		return
	}
	after, err := readKallsyms(c.new.image)
	if err != nil {
		c.fault(table, "%v", err)
		return
	}
	surplus := map[kallsym]int{}
	for _, s := range before {
		if s.name != filler {
			surplus[kallsym{0, s.kind, s.name}]--
		}
	}
	for _, s := range after {
		if s.name == filler {
			continue
		}
		surplus[kallsym{0, s.kind, s.name}]++
		// The original's kallsyms are a link behind on the arrays themselves.
		if !slices.Contains(c.new.values[s.name], s.at) && !slices.Contains(owners(before, s.at), s) ||
			c.new.isCode(s.at) && !slices.Contains(c.new.values[s.name], s.at) && c.old.values[s.name] != nil {
			c.fault(table, "%s is at %s, where the symbol table does not have it", s.name, c.new.name(s.at))
		}
	}
	for s, n := range surplus {
		if isPart := stem(s.name) != s.name; !isPart && (n > 0 || n < 0 && !strings.HasPrefix(s.name, "__pfx_")) {
			c.fault(table, "the count of %c %s changed by %d", s.kind, s.name, n)
		}
	}
	c.report.entries[table] = len(before)
	if len(before) == 0 {
		return
	}
	for a, b := range c.pairs {
		was, is := owners(before, a), owners(after, b)
		if len(was) > 0 && !c.old.marked(a, isDead) && !slices.ContainsFunc(was, func(x kallsym) bool {
			return slices.ContainsFunc(is, func(y kallsym) bool { return x.name == y.name || stem(x.name) == stem(y.name) })
		}) {
			c.fault(table, "%s, now at %#x, is named %v", c.old.name(a), b, is)
		}
	}
}

func (s kallsym) String() string { return s.name }
