package profile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/internal/lines"
)

// ErrMixed is the error for a profile that has both kinds of record.
var ErrMixed = errors.New("samples (no_lbr) and branch records cannot share an fdata file; merge each kind on its own")

// WriteFdata writes p as fdata, with one record for each place or pair of
// places, sorted by name and offset. It reorders p's records.
func (p *Profile) WriteFdata(out io.Writer) error {
	if len(p.Branches) > 0 && len(p.Samples) > 0 {
		return ErrMixed
	}
	w, err := newFdataWriter(out, p.Names)
	if err != nil {
		return err
	}
	if len(p.Samples) > 0 {
		w.WriteString("no_lbr")
		for _, event := range p.Events {
			// An event's name is one word that ends in a colon.
			w.WriteString(" " + strings.TrimSuffix(strings.Join(strings.FieldsFunc(event, isNoLetter), "_"), ":") + ":")
		}
		w.WriteByte('\n')
	}
	if p.MappedBack {
		w.WriteString("boltedcollection\n")
	}
	w.branches(p.Branches)
	w.samples(p.Samples)
	return w.Flush()
}

func isNoLetter(r rune) bool { return r == ' ' || !strconv.IsPrint(r) }

type fdataWriter struct {
	*bufio.Writer
	escaped []string // by NameID
	ranks   []uint32 // by NameID: the place among the sorted names
}

func newFdataWriter(out io.Writer, names []string) (*fdataWriter, error) {
	w := &fdataWriter{bufio.NewWriterSize(out, 64<<10), make([]string, len(names)), make([]uint32, len(names))}
	escapes := strings.NewReplacer(`\`, `\\`, " ", `\ `)
	sorted := make([]NameID, len(names))
	for id, name := range names {
		if name == "" || strings.ContainsAny(name, "\x00\t\r\n") {
			return nil, fmt.Errorf("fdata has no way to spell the symbol name %s", lines.Quote(name))
		}
		sorted[id], w.escaped[id] = NameID(id), escapes.Replace(name)
	}
	slices.SortFunc(sorted, func(a, b NameID) int { return strings.Compare(names[a], names[b]) })
	for rank, id := range sorted {
		w.ranks[id] = uint32(rank)
	}
	return w, nil
}

// key orders locations, and is the same for those that are written the same.
func (w *fdataWriter) key(l Location) uint64 {
	if l.Name == Unknown {
		return 0
	}
	return uint64(w.ranks[l.Name]+1)<<32 | uint64(l.Offset)
}

func (w *fdataWriter) branches(list []Branch) {
	compare := func(a, b Branch) int {
		if order := cmp.Compare(w.key(a.From), w.key(b.From)); order != 0 {
			return order
		}
		return cmp.Compare(w.key(a.To), w.key(b.To))
	}
	slices.SortFunc(list, compare)
	for len(list) > 0 {
		sum := Branch{From: list[0].From, To: list[0].To}
		for ; len(list) > 0 && compare(sum, list[0]) == 0; list = list[1:] {
			sum.Count, sum.Mispredicted = addCounts(sum.Count, list[0].Count), addCounts(sum.Mispredicted, list[0].Mispredicted)
		}
		line := w.appendLocation(w.appendLocation(w.AvailableBuffer(), sum.From), sum.To)
		w.endLine(append(strconv.AppendUint(line, sum.Mispredicted, 10), ' '), sum.Count)
	}
}

func (w *fdataWriter) samples(list []Sample) {
	slices.SortFunc(list, func(a, b Sample) int { return cmp.Compare(w.key(a.At), w.key(b.At)) })
	for len(list) > 0 {
		sum := Sample{At: list[0].At}
		for ; len(list) > 0 && w.key(sum.At) == w.key(list[0].At); list = list[1:] {
			sum.Count = addCounts(sum.Count, list[0].Count)
		}
		w.endLine(w.appendLocation(w.AvailableBuffer(), sum.At), sum.Count)
	}
}

func (w *fdataWriter) appendLocation(line []byte, l Location) []byte {
	if l.Name == Unknown {
		return append(line, "0 [unknown] 0 "...)
	}
	line = append(append(append(line, "1 "...), w.escaped[l.Name]...), ' ')
	return append(strconv.AppendUint(line, uint64(l.Offset), 16), ' ')
}

func (w *fdataWriter) endLine(line []byte, count uint64) {
	w.Write(append(strconv.AppendUint(line, count, 10), '\n'))
}

// addCounts stops at the largest count that llvm-bolt reads.
func addCounts(a, b uint64) uint64 {
	const most = math.MaxInt64
	return min(min(a, most)+min(b, most), most)
}
