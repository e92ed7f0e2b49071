package boltyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"github.com/gobolt/gobolt/internal/format/lines"
)

// The library's tree takes some thirty times the bytes of its text. So the list of
// functions is cut between its items, and each piece is parsed as a document of
// its own, under a copy of the line "functions:".

const (
	// MaxSize is the most bytes that a file may have.
	MaxSize = 1 << 30
	// MaxPieceSize is the most bytes between two places at which a file can be cut.
	MaxPieceSize = 16 << 20
	// MaxDepth is how deep collections may nest.
	MaxDepth = 16

	usualPieceSize = 64 << 10
	blanks         = " \t\r\n"
)

// Is reports whether a file that starts with head is a YAML profile.
func Is(head []byte) bool {
	text := lines.First(head)
	key, _, isPair := bytes.Cut(text, []byte(":"))
	return hasPrefix(text, "---") || hasPrefix(text, "%YAML") || string(text) == "{" || isPair && isTopKey(string(bytes.Trim(key, blanks+`{"'`)))
}

func isTopKey(key string) bool { return key == "header" || key == "functions" }

func isComment(text []byte) bool { return len(text) == 0 || text[0] == '#' }

func hasPrefix(text []byte, prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) }

// piece is a part of a file that is a YAML document.
type piece struct {
	file string
	text []byte
	// linesBefore turns a line of text into a line of the file.
	linesBefore int
	// continues says that text starts with a copy of the line "functions:".
	continues bool
}

// errorAt returns the error for a line of the piece.
func (p *piece) errorAt(line int, format string, args ...any) error {
	return &lines.Error{File: p.file, Line: p.linesBefore + line, Err: fmt.Errorf(format, args...)}
}

// cutter cuts a file into pieces.
type cutter struct {
	piece
	use func(*piece) error

	listLine   []byte // "functions:" with its indentation, while in that list
	itemIndent int    // of the list's dashes, or -1 before the first
	begun      bool   // the document has content
	ended      bool
}

// eachPiece passes the pieces of a file to use, which must not keep their text.
func eachPiece(in io.Reader, file string, use func(*piece) error) error {
	c := cutter{piece: piece{file: file}, use: use}
	limited := &io.LimitedReader{R: in, N: MaxSize + 1}
	err := lines.Each(limited, file, MaxPieceSize, func(line []byte, number int) error {
		if limited.N == 0 {
			return fmt.Errorf("the file is larger than %d MiB", MaxSize>>20)
		}
		return c.add(bytes.TrimRight(line, blanks), number)
	})
	if err != nil {
		return err
	}
	return use(&c.piece)
}

func (c *cutter) add(line []byte, number int) error {
	text := bytes.TrimLeft(line, blanks)
	switch indent := len(line) - len(text); {
	case isComment(text):
		line = nil
	case !utf8.Valid(text) || bytes.ContainsFunc(text, isControl):
		// The library would name no line.
		return fmt.Errorf("%s has a control character, or is not UTF-8", lines.Quote(text))
	case string(text) == "...":
		line, c.ended = nil, true
	case c.ended || c.begun && string(text) == "---":
		return errors.New("a second document starts here; keep each in a file of its own, and merge those")
	case string(text) == "---":
		line = text
	case c.listLine != nil:
		if err := c.followList(text, indent, number); err != nil {
			return err
		}
	case string(text) == "functions:":
		c.listLine = bytes.Clone(line)
		c.itemIndent = -1
	default:
		c.begun = c.begun || text[0] != '%'
	}
	c.text = append(append(c.text, line...), '\n')
	if len(c.text) > MaxPieceSize {
		return fmt.Errorf("more than %d MiB have passed without the start of a function", MaxPieceSize>>20)
	}
	return nil
}

func isControl(r rune) bool { return r < ' ' && r != '\t' || r >= 0x7f && r < 0xa0 }

// followList ends the piece if it is large enough and text starts a function.
func (c *cutter) followList(text []byte, indent, number int) error {
	isItem := hasPrefix(text, "- ") || string(text) == "-"
	c.begun = true
	switch {
	case c.itemIndent < 0 && isItem:
		c.itemIndent = indent
	case c.itemIndent < 0 || indent < c.itemIndent || indent == c.itemIndent && !isItem:
		c.listLine = nil
	case indent == c.itemIndent && len(c.text) >= usualPieceSize:
		if err := c.use(&c.piece); err != nil {
			return err
		}
		c.piece = piece{file: c.file, text: append(append(c.text[:0], c.listLine...), '\n'), linesBefore: number - 2, continues: true}
	}
	return nil
}

// parse returns the root of the piece, or nil if it is empty. Aliases are not expanded.
func (p *piece) parse() (*yaml.Node, error) {
	loader, err := yaml.NewLoader(bytes.NewReader(p.text), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(MaxDepth))))
	if err != nil {
		return nil, err
	}
	var document, second yaml.Node
	if err = loader.Load(&document); err == io.EOF {
		return nil, nil
	} else if err == nil {
		if err = loader.Load(&second); err == io.EOF {
			return document.Content[0], nil
		} else if err == nil {
			return nil, p.errorAt(second.Line, "a second document starts here")
		}
	}
	line, cause := 1, err.Error()
	if fault, ok := errors.AsType[*yaml.LoadError](err); ok {
		line = max(fault.Mark.Line, 1)
		cause = fault.Message
		if start := fault.ContextMark.Line; start > 0 && start != line {
			cause += fmt.Sprintf(" (%s that starts in line %d)", fault.ContextMsg, p.linesBefore+start)
		}
	}
	// The line shows what the library's words do not, such as a tab or a space of another kind.
	if all := bytes.SplitN(p.text, []byte("\n"), line+1); line <= len(all) && len(all[line-1]) > 0 {
		return nil, p.errorAt(line, "%s is not valid YAML here: %.200s", lines.Quote(all[line-1]), cause)
	}
	return nil, p.errorAt(line, "not valid YAML: %.200s", cause)
}
