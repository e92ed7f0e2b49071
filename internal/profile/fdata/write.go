package fdata

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/profile"
)

// ErrMixed is the error for a profile that has both kinds of record.
var ErrMixed = errors.New("samples (no_lbr) and branch records cannot share an fdata file; merge each kind on its own")

// Write writes p with one record for each place or pair of places, sorted by
// name and offset. It unlinks and compacts p.
func Write(out io.Writer, p *profile.Profile) error {
	if p.HasBothKinds() {
		return ErrMixed
	}
	p.Unlink()
	p.Compact()
	w, err := newWriter(out, p)
	if err != nil {
		return err
	}
	w.writeHeaders()
	for _, b := range p.Branches {
		line := w.appendLocation(w.AvailableBuffer(), b.From)
		line = w.appendLocation(line, b.To)
		line = append(strconv.AppendUint(line, b.Mispredicted, 10), ' ')
		w.endLine(line, b.Count)
	}
	for _, s := range p.Samples {
		w.endLine(w.appendLocation(w.AvailableBuffer(), s.At), s.Count)
	}
	return w.Flush()
}

type writer struct {
	*bufio.Writer
	profile *profile.Profile
	escaped []string // by symbol
}

func newWriter(out io.Writer, p *profile.Profile) (*writer, error) {
	w := &writer{bufio.NewWriterSize(out, 64<<10), p, make([]string, p.SymbolCount())}
	escapes := strings.NewReplacer(`\`, `\\`, " ", `\ `)
	for id := range p.SymbolCount() {
		name := p.Symbol(id).Name
		if name == "" || strings.ContainsAny(name, "\x00\t\r\n") {
			return nil, fmt.Errorf("fdata has no way to spell the symbol name %s", lines.Quote(name))
		}
		w.escaped[id] = escapes.Replace(name)
	}
	return w, nil
}

func (w *writer) writeHeaders() {
	if len(w.profile.Samples) > 0 {
		w.WriteString("no_lbr")
		for _, event := range w.profile.Events {
			// An event's name is one word that ends in a colon.
			word := strings.Join(strings.FieldsFunc(event, breaksWord), "_")
			w.WriteString(" " + strings.TrimSuffix(word, ":") + ":")
		}
		w.WriteByte('\n')
	}
	if w.profile.MappedBack {
		w.WriteString("boltedcollection\n")
	}
}

func breaksWord(r rune) bool { return r == ' ' || !strconv.IsPrint(r) }

func (w *writer) appendLocation(line []byte, a addr.In) []byte {
	id, offset := w.profile.Locate(a)
	if id == profile.NoSymbol {
		return append(line, "0 "+profile.NoSymbolName+" 0 "...)
	}
	line = append(append(append(line, "1 "...), w.escaped[id]...), ' ')
	return append(strconv.AppendUint(line, uint64(offset), 16), ' ')
}

func (w *writer) endLine(line []byte, count uint64) {
	w.Write(append(strconv.AppendUint(line, count, 10), '\n'))
}
