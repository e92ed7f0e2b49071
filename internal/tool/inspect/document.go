package inspect

import (
	"bufio"
	"encoding/json"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
)

// say adds a line to the text of a view.
type say func(format string, args ...any)

// content is a view whose fields are its JSON form.
type content interface{ text(say) }

// document makes a Report of a content.
type document struct{ content }

func (d document) Lines(yield func(string) bool) {
	more := true
	d.text(func(format string, args ...any) { more = more && yield(fmt.Sprintf(format, args...)) })
}

func (d document) WriteJSON(w *bufio.Writer) {
	object, _ := json.Marshal(d.content) // it holds nothing that lacks an encoding
	fmt.Fprintf(w, "{\"version\":%d,%s\n", jsonVersion, object[1:])
}

// address is a string in JSON, since not every reader has 64-bit numbers.
type address addr.In

func (a address) String() string               { return addr.In(a).String() }
func (a address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// location is an address and what holds it.
type location struct {
	Name    string  `json:"name"`
	Address address `json:"address"`
	// Section is set in an object file, whose addresses count from its start.
	Section string `json:"section,omitempty"`
}

// label is the name as text shows it.
func (l location) label() string {
	if l.Name == "" {
		return "<?>"
	}
	return l.Name
}

func (l location) String() string {
	text := l.Address.String()
	if l.Section != "" {
		text = l.Section + "+" + text
	}
	if l.Name != "" {
		text += " <" + l.Name + ">"
	}
	return text
}

// optional returns nil for a value that is not present, so that JSON leaves it out.
func optional[T comparable](v T, present bool) *T {
	if !present {
		return nil
	}
	return &v
}
