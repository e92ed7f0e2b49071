package lines

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestEach(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{byteOrderMark + "a\r\n\n" + byteOrderMark + "b", `1"a" 2"" 3"b" <nil>`},
		{"a\nbad\nc\n", `1"a" f:2: refused`},
		{"earlier\n", `g:7: refused`},
		{"123456789\n1234567890\n", `1"123456789" f:2: the line is longer than 10 bytes`},
		{"a\rb\r", "f:1: lines end with a carriage return alone; save the file with LF or CRLF"},
	} {
		got, refused := "", errors.New("refused")
		err := Each(strings.NewReader(c.text), "f", 10, func(line []byte, number int) error {
			switch string(line) {
			case "bad":
				return refused
			case "earlier":
				return &Error{"g", 7, refused}
			}
			got += fmt.Sprintf("%d%q ", number, line)
			return nil
		})
		got += fmt.Sprint(err)
		if got != c.want {
			t.Errorf("%q: got %s, want %s", c.text, got, c.want)
		}
	}
}

func TestFailedReadNamesTheFile(t *testing.T) {
	err := Each(iotest.ErrReader(io.ErrClosedPipe), "f", 10, nil)
	if !errors.Is(err, io.ErrClosedPipe) || !strings.HasPrefix(err.Error(), "f: ") {
		t.Error(err)
	}
}

func TestQuoteIsShortAndPlain(t *testing.T) {
	if got := Quote("\x1b[2J" + strings.Repeat("a", 1000)); len(got) > 100 || !strings.HasPrefix(got, `"\x1b[2Ja`) {
		t.Errorf("got %q", got)
	}
}
