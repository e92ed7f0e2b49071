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
// functions is cut between its items, and each chunk is parsed as a document of
// its own, under a copy of the line "functions:".

const (
	// MaxSize is the most bytes that a file may have.
	MaxSize = 1 << 30
	// MaxChunkSize is the most bytes between two places at which a file can be cut.
	MaxChunkSize = 16 << 20
	// MaxDepth is how deep collections may nest.
	MaxDepth = 16

	usualChunkSize = 64 << 10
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

// chunk is a part of a file that is a YAML document.
type chunk struct {
	file string
	text []byte
	// linesBefore turns a line of text into a line of the file.
	linesBefore int
	// continues says that text starts with a copy of the line "functions:".
	continues bool
}

// errorAt returns the error for a line of the chunk.
func (p *chunk) errorAt(line int, format string, args ...any) error {
	return &lines.Error{File: p.file, Line: p.linesBefore + line, Err: fmt.Errorf(format, args...)}
}

// cutter cuts a file into chunks.
type cutter struct {
	chunk
	use func(*chunk) error

	listLine   []byte // "functions:" with its indentation, while in that list
	itemIndent int    // of the list's dashes, or -1 before the first
	begun      bool   // the document has content
	ended      bool
}

// eachChunk passes the chunks of a file to use, which must not keep their text.
func eachChunk(in io.Reader, file string, use func(*chunk) error) error {
	c := cutter{chunk: chunk{file: file}, use: use}
	limited := &io.LimitedReader{R: in, N: MaxSize + 1}
	err := lines.Each(limited, file, MaxChunkSize, func(line []byte, number int) error {
		if limited.N == 0 {
			return fmt.Errorf("the file is larger than %d MiB", MaxSize>>20)
		}
		return c.add(bytes.TrimRight(line, blanks), number)
	})
	if err != nil {
		return err
	}
	return use(&c.chunk)
}

func (c *cutter) add(line []byte, number int) error {
	text := bytes.TrimLeft(line, blanks)
	indent := len(line) - len(text)
	switch {
	case isComment(text):
		line = nil
	case !utf8.Valid(text) || bytes.ContainsFunc(text, isControl):
		// The library would name no line.
		return fmt.Errorf("%s has a control character, or is not UTF-8", lines.Quote(text))
	case string(text) == "...":
		line = nil
		c.ended = true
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
	if len(c.text) > MaxChunkSize {
		return fmt.Errorf("more than %d MiB have passed without the start of a function", MaxChunkSize>>20)
	}
	return nil
}

func isControl(r rune) bool { return r < ' ' && r != '\t' || r >= 0x7f && r < 0xa0 }

// followList ends the chunk if it is large enough and text starts a function.
func (c *cutter) followList(text []byte, indent, number int) error {
	isItem := hasPrefix(text, "- ") || string(text) == "-"
	c.begun = true
	switch {
	case c.itemIndent < 0 && isItem:
		c.itemIndent = indent
	case c.itemIndent < 0 || indent < c.itemIndent || indent == c.itemIndent && !isItem:
		c.listLine = nil
	case indent == c.itemIndent && len(c.text) >= usualChunkSize:
		if err := c.use(&c.chunk); err != nil {
			return err
		}
		c.chunk = chunk{file: c.file, text: append(append(c.text[:0], c.listLine...), '\n'), linesBefore: number - 2, continues: true}
	}
	return nil
}

// parse returns the root of the chunk, or nil if it is empty. Aliases are not expanded.
func (p *chunk) parse() (*yaml.Node, error) {
	loader, err := yaml.NewLoader(bytes.NewReader(p.text), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(MaxDepth))))
	if err != nil {
		return nil, err
	}
	var document, second yaml.Node
	err = loader.Load(&document)
	if err == io.EOF {
		return nil, nil
	}
	if err != nil {
		return nil, p.syntaxError(err)
	}
	err = loader.Load(&second)
	if err == io.EOF {
		return document.Content[0], nil
	}
	if err != nil {
		return nil, p.syntaxError(err)
	}
	return nil, p.errorAt(second.Line, "a second document starts here")
}

// syntaxError gives an error of the library its line in the file.
func (p *chunk) syntaxError(err error) error {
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
		return p.errorAt(line, "%s is not valid YAML here: %.200s", lines.Quote(all[line-1]), cause)
	}
	return p.errorAt(line, "not valid YAML: %.200s", cause)
}
