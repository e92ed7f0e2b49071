package inspect

import (
	"bufio"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/btf"
)

// btfReport is streamed, since a kernel has over a hundred thousand types.
type btfReport struct{ *btf.Info }

// BTF lists the types of .BTF and the records of .BTF.ext.
func BTF(f *input.File) (Report, error) {
	info, err := btf.Read(f)
	if err != nil {
		return nil, err
	}
	return btfReport{info}, nil
}

// btfFact is one property of a type or member, under the name that bpftool gives it.
type btfFact struct {
	name, value string
	isText      bool
}

func btfNumber[N ~uint8 | ~uint32 | ~int32 | ~int](name string, value N) btfFact {
	return btfFact{name, strconv.FormatInt(int64(value), 10), false}
}

func btfText(name, value string) btfFact { return btfFact{name, value, true} }

// btfTypeFacts also gives the name of the type's list of members, if its kind has one.
func btfTypeFacts(t *btf.Type) (facts []btfFact, list string) {
	size, target, count := btfNumber("size", t.Size), btfNumber("type_id", t.Target), btfNumber("vlen", len(t.Members))
	flagged := func(name, off, on string) btfFact {
		if t.Flag {
			return btfText(name, on)
		}
		return btfText(name, off)
	}
	switch t.Kind {
	case btf.Int:
		return []btfFact{size, btfNumber("bits_offset", t.BitOffset), btfNumber("nr_bits", t.Bits), btfText("encoding", t.Encoding.String())}, ""
	case btf.Array:
		return []btfFact{target, btfNumber("index_type_id", t.Index), btfNumber("nr_elems", t.Length)}, ""
	case btf.Struct, btf.Union:
		return []btfFact{size, count}, "members"
	case btf.Enum, btf.Enum64:
		return []btfFact{flagged("encoding", "UNSIGNED", "SIGNED"), size, count}, "values"
	case btf.Forward:
		return []btfFact{flagged("fwd_kind", "struct", "union")}, ""
	case btf.Func, btf.Var:
		return []btfFact{target, btfText("linkage", t.Linkage.String())}, ""
	case btf.FuncProto:
		return []btfFact{btfNumber("ret_type_id", t.Target), count}, "params"
	case btf.DataSec:
		return []btfFact{size, count}, "vars"
	case btf.Float:
		return []btfFact{size}, ""
	case btf.DeclTag:
		return []btfFact{target, btfNumber("component_idx", t.Component)}, ""
	}
	return []btfFact{target}, ""
}

func (r btfReport) memberFacts(t *btf.Type, m btf.Member) (name string, facts []btfFact) {
	facts = []btfFact{btfNumber("type_id", m.Type)}
	switch t.Kind {
	case btf.Enum, btf.Enum64:
		facts = []btfFact{{"val", t.FormatValue(m.Value), false}}
	case btf.DataSec:
		return r.Types[m.Type].Name, append(facts, btfNumber("offset", m.Offset), btfNumber("size", m.Size))
	case btf.Struct, btf.Union:
		facts = append(facts, btfNumber("bits_offset", m.Offset))
		if m.Size != 0 {
			facts = append(facts, btfNumber("bitfield_size", m.Size))
		}
	}
	return m.Name, facts
}

func btfLine(name string, facts []btfFact) string {
	var line strings.Builder
	line.WriteString("'" + cmp.Or(name, "(anon)") + "'")
	for _, f := range facts {
		line.WriteString(" " + f.name + "=" + f.value)
	}
	return line.String()
}

func (r btfReport) Lines(yield func(string) bool) {
	more := true
	say := func(line string) { more = more && yield(line) }
	if len(r.Types) == 1 {
		say("no types")
	}
	for id := 1; id < len(r.Types) && more; id++ {
		t := &r.Types[id]
		facts, _ := btfTypeFacts(t)
		say(fmt.Sprintf("[%d] %s %s", id, t.Kind, btfLine(t.Name, facts)))
		for _, m := range t.Members {
			say("  " + btfLine(r.memberFacts(t, m)))
		}
	}
	for _, s := range r.Sections {
		say("section " + s.Name)
		for _, f := range s.Functions {
			say(fmt.Sprintf("  %#x function [%d] %s", f.Offset, f.Type, r.Types[f.Type].Name))
		}
		for _, l := range s.Lines {
			source := strings.ReplaceAll(l.Source, "\t", " ")
			say("  " + strings.TrimSpace(fmt.Sprintf("%#x line %s:%d:%d %s", l.Offset, l.File, l.Line, l.Column, strings.TrimSpace(source))))
		}
		for _, relocation := range s.Relocations {
			say(fmt.Sprintf("  %#x CO-RE %s", relocation.Offset, r.Describe(relocation)))
		}
	}
}

func (r btfReport) WriteJSON(w *bufio.Writer) {
	fmt.Fprintf(w, `{"version": %d`, jsonVersion)
	id := 0
	btfWriteList(w, "types", r.Types[1:], func(t btf.Type) {
		id++
		fmt.Fprintf(w, `"id":%d,"kind":"%s",`, id, t.Kind)
		facts, list := btfTypeFacts(&t)
		btfWriteFacts(w, t.Name, facts)
		if list != "" {
			btfWriteList(w, list, t.Members, func(m btf.Member) {
				name, facts := r.memberFacts(&t, m)
				btfWriteFacts(w, name, facts)
			})
		}
	})
	btfWriteList(w, "sections", r.Sections, func(s *btf.Section) {
		fmt.Fprintf(w, `"name":%s`, quoted(s.Name))
		btfWriteList(w, "functions", s.Functions, func(f btf.Function) {
			fmt.Fprintf(w, `"offset":%d,"type_id":%d,"name":%s`, f.Offset, f.Type, quoted(r.Types[f.Type].Name))
		})
		btfWriteList(w, "lines", s.Lines, func(l btf.Line) {
			fmt.Fprintf(w, `"offset":%d,"file":%s,"line":%d,"column":%d,"source":%s`, l.Offset, quoted(l.File), l.Line, l.Column, quoted(l.Source))
		})
		btfWriteList(w, "relocations", s.Relocations, func(c btf.Relocation) {
			fmt.Fprintf(w, `"offset":%d,"kind":"%s","type_id":%d,"access":%s,"description":%s`, c.Offset, c.Kind, c.Type, quoted(c.Access), quoted(r.Describe(c)))
		})
	})
	w.WriteString("}\n")
}

func btfWriteFacts(w *bufio.Writer, name string, facts []btfFact) {
	w.WriteString(`"name":` + quoted(name))
	for _, f := range facts {
		if f.isText {
			f.value = quoted(f.value)
		}
		w.WriteString(`,"` + f.name + `":` + f.value)
	}
}

// btfWriteList adds a list of objects to an object that has a field already.
func btfWriteList[T btf.Type | btf.Member | *btf.Section | btf.Function | btf.Line | btf.Relocation](w *bufio.Writer, name string, items []T, writeFields func(T)) {
	w.WriteString(`,"` + name + `":[`)
	for i, item := range items {
		w.WriteString(comma(i) + "\n{")
		writeFields(item)
		w.WriteByte('}')
	}
	w.WriteByte(']')
}
