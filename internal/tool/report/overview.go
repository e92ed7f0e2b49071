package report

import (
	_ "embed"
	"io"
	"os"
)

//go:embed overview.html
var overviewMarkup string

// Overview is the report of many files. It holds the page of each.
type Overview struct {
	Output   string
	Warnings []string
	Files    []File
}

// File is a row of an overview. It has either LeftOut or the fields that follow.
type File struct {
	Path    string
	Share   float64
	LeftOut string
	// PagePath is the file that its Page was written to.
	PagePath                string
	HotPages, TakenBranches Figure
}

// Page returns the HTML of the file's own page.
func (f File) Page() (string, error) {
	page, err := os.ReadFile(f.PagePath)
	return string(page), err
}

// Write writes the overview as HTML.
func (o *Overview) Write(w io.Writer) error { return render(w, overviewMarkup, script, o) }
