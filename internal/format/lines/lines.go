// Package lines reads text files a line at a time, and names the line in errors.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
)

const byteOrderMark = "\xef\xbb\xbf"

// Error is a fault in one line of a file.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// Each passes each line to use, without its ending or a byte order mark. A line may have
// maxLength bytes with its ending. An error from use is of that line, unless it is an *Error.
func Each(in io.Reader, file string, maxLength int, use func(line []byte, number int) error) error {
	scanner := bufio.NewScanner(in)
	scanner.Buffer(make([]byte, min(maxLength, 64<<10)), maxLength)
	number := 1
	for ; scanner.Scan(); number++ {
		if number == 1 && bytes.ContainsRune(bytes.TrimSpace(scanner.Bytes()), '\r') {
			return &Error{file, number, errors.New("lines end with a carriage return alone; save the file with LF or CRLF")}
		}
		// Files that were joined have a mark in later lines too.
		if err := use(bytes.TrimPrefix(scanner.Bytes(), []byte(byteOrderMark)), number); err != nil {
			if _, placed := errors.AsType[*Error](err); placed {
				return err
			}
			return &Error{file, number, err}
		}
	}
	if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		return &Error{file, number, fmt.Errorf("the line is longer than %d bytes", maxLength)}
	} else if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// First returns the first line in a file's head that is neither blank nor a comment, trimmed.
func First(head []byte) []byte {
	for line := range bytes.Lines(bytes.TrimPrefix(head, []byte(byteOrderMark))) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '#' {
			return line
		}
	}
	return nil
}

// Quote makes text from a file short and safe enough for a message.
func Quote[Text string | []byte](text Text) string {
	const limit = 80
	if len(text) > limit {
		return strconv.Quote(string(text[:limit])) + "..."
	}
	return strconv.Quote(string(text))
}
