package profile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/internal/format/lines"
)

// ErrMixed is the error for a profile that has both kinds of record.
var ErrMixed = errors.New("samples (no_lbr) and branch records cannot share an fdata file; merge each kind on its own")

// WriteFdata writes p as fdata, with one record for each place or pair of
// places, sorted by name and offset. It sorts p.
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
	p.Sort()
	for _, b := range p.Branches {
		line := w.appendLocation(w.appendLocation(w.AvailableBuffer(), b.From), b.To)
		w.endLine(append(strconv.AppendUint(line, b.Mispredicted, 10), ' '), b.Count)
	}
	for _, s := range p.Samples {
		w.endLine(w.appendLocation(w.AvailableBuffer(), s.At), s.Count)
	}
	return w.Flush()
}

func isNoLetter(r rune) bool { return r == ' ' || !strconv.IsPrint(r) }

type fdataWriter struct {
	*bufio.Writer
	escaped []string // by NameID
}

func newFdataWriter(out io.Writer, names []string) (*fdataWriter, error) {
	w := &fdataWriter{bufio.NewWriterSize(out, 64<<10), make([]string, len(names))}
	escapes := strings.NewReplacer(`\`, `\\`, " ", `\ `)
	for id, name := range names {
		if name == "" || strings.ContainsAny(name, "\x00\t\r\n") {
			return nil, fmt.Errorf("fdata has no way to spell the symbol name %s", lines.Quote(name))
		}
		w.escaped[id] = escapes.Replace(name)
	}
	return w, nil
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
