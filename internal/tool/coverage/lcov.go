package coverage

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/gobolt/gobolt/internal/format/display"
)

// IsLcov tells a tracefile by its first bytes.
func IsLcov(head []byte) bool {
	return bytes.HasPrefix(head, []byte("TN:")) || bytes.HasPrefix(head, []byte("SF:"))
}

// WriteLcov writes a tracefile. The format cannot say that something is unknown, so that is left out.
func WriteLcov(out io.Writer, binaries []*Binary) error {
	sources, err := listed(binaries)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(out)
	fmt.Fprintln(w, "TN:")
	for _, s := range sources {
		writeLcovRecord(w, s)
	}
	return w.Flush()
}

func writeLcovRecord(w io.Writer, s *Source) {
	functions, lines, branches := s.Tallies()
	if lines.Known() == 0 {
		return
	}
	fmt.Fprintf(w, "SF:%s\n", display.Printable(s.Path))
	for _, f := range s.Functions {
		if f.State != Unknown {
			fmt.Fprintf(w, "FN:%d,%s\n", f.Line, lcovName(f.Name))
		}
	}
	for _, f := range s.Functions {
		if f.State != Unknown {
			fmt.Fprintf(w, "FNDA:%d,%s\n", f.Entries, lcovName(f.Name))
		}
	}
	fmt.Fprintf(w, "FNF:%d\nFNH:%d\n", functions.Known(), functions.Covered)
	for _, line := range s.Lines {
		for i, b := range line.Branches {
			if b.Taken+b.NotTaken == 0 {
				fmt.Fprintf(w, "BRDA:%d,0,%d,-\nBRDA:%[1]d,0,%[3]d,-\n", line.Number, 2*i, 2*i+1)
			} else {
				fmt.Fprintf(w, "BRDA:%d,0,%d,%d\nBRDA:%[1]d,0,%[4]d,%d\n", line.Number, 2*i, b.NotTaken, 2*i+1, b.Taken)
			}
		}
	}
	fmt.Fprintf(w, "BRF:%d\nBRH:%d\n", branches.Known(), branches.Covered)
	for _, line := range s.Lines {
		if line.State != Unknown {
			fmt.Fprintf(w, "DA:%d,%d\n", line.Number, line.Count)
		}
	}
	fmt.Fprintf(w, "LF:%d\nLH:%d\nend_of_record\n", lines.Known(), lines.Covered)
}

// lcovName escapes commas too, at which lcov ends a name.
func lcovName(name string) string {
	return strings.ReplaceAll(display.Printable(cmp.Or(name, "?")), ",", `\x2c`)
}
