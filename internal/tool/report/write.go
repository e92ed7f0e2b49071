package report

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/format/display"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

var (
	// head starts each page, whose title it takes.
	//go:embed head.html
	head string
	//go:embed page.html
	markup string
	//go:embed page.css
	style template.CSS
	//go:embed page.js
	script template.JS
)

// Write writes the page as HTML.
func (p *Page) Write(w io.Writer) error {
	data, err := p.pack()
	if err != nil {
		return err
	}
	return render(w, markup, script, packedPage{p, data})
}

type packedPage struct {
	*Page
	Data []byte
}

func render[T packedPage | *Overview | *coveragePage](w io.Writer, markup string, script template.JS, content T) error {
	// The page's policy lets no other script run, and nothing load.
	hash := sha256.Sum256([]byte(script))
	// Parsed here, so that a run without a report pays nothing.
	t, err := template.New("report").Funcs(template.FuncMap{
		"grouped": display.Grouped, "signed": signed, "percent": percent, "visible": display.Printable,
		"odd":        func(i int) bool { return i%2 == 1 },
		"style":      func() template.CSS { return style },
		"script":     func() template.JS { return script },
		"scriptHash": func() string { return base64.StdEncoding.EncodeToString(hash[:]) },
	}).Parse(head + markup)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(w)
	if err := t.Execute(buffered, content); err != nil {
		return err
	}
	return buffered.Flush()
}

// pack returns what the script reads: gzipped lines of JSON, with a header and then one function each.
func (p *Page) pack() ([]byte, error) {
	header := struct {
		Map   HeatMap           `json:"map"`
		Cures map[string]string `json:"cures"`
	}{p.Map, map[string]string{}}
	for i := range p.Functions {
		if f := &p.Functions[i]; f.Treatment != program.Free {
			header.Cures[display.Printable(f.Reason.String())] = f.Reason.Cure()
		}
	}
	var packed bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	encoder := json.NewEncoder(zipper)
	encoder.SetEscapeHTML(false) // it reaches the page in base64
	if err := encoder.Encode(header); err != nil {
		return nil, err
	}
	for _, f := range p.Functions {
		f.Symbol = display.Printable(f.Symbol)
		f.Name = display.Printable(f.Name)
		f.Reason = reason.Reason(display.Printable(string(f.Reason)))
		if err := encoder.Encode(&f); err != nil {
			return nil, err
		}
	}
	err = zipper.Close()
	return packed.Bytes(), err
}

// CheckReplaceable returns an error if writing a page to path would destroy another kind of file.
func CheckReplaceable(path string) error {
	return atomicfile.CheckKind(path, ".html", "<!doctype html>")
}
