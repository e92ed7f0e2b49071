package coverage

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/gobolt/gobolt/internal/format/display"
)

// The elements of coverage-04.dtd. A folder is a package, and a source file a class.
type (
	xmlCoverage struct {
		XMLName xml.Name `xml:"coverage"`
		xmlRates
		LinesCovered    int      `xml:"lines-covered,attr"`
		LinesValid      int      `xml:"lines-valid,attr"`
		BranchesCovered int      `xml:"branches-covered,attr"`
		BranchesValid   int      `xml:"branches-valid,attr"`
		Version         string   `xml:"version,attr"`
		Timestamp       int64    `xml:"timestamp,attr"`
		Sources         []string `xml:"sources>source"`
		Packages        struct {
			All []*xmlPackage `xml:"package"`
		} `xml:"packages"`
	}
	xmlRates struct {
		LineRate   string `xml:"line-rate,attr"`
		BranchRate string `xml:"branch-rate,attr"`
		Complexity int    `xml:"complexity,attr"`
	}
	xmlPackage struct {
		Name string `xml:"name,attr"`
		xmlRates
		Classes         []xmlClass `xml:"classes>class"`
		lines, branches Tally
	}
	xmlClass struct {
		Name     string `xml:"name,attr"`
		Filename string `xml:"filename,attr"`
		xmlRates
		Methods struct {
			All []xmlMethod `xml:"method"`
		} `xml:"methods"`
		Lines []xmlLine `xml:"lines>line"`
	}
	xmlMethod struct {
		Name      string `xml:"name,attr"`
		Signature string `xml:"signature,attr"`
		xmlRates
		Line xmlLine `xml:"lines>line"`
	}
	xmlLine struct {
		Number     int    `xml:"number,attr"`
		Hits       uint64 `xml:"hits,attr"`
		Branch     bool   `xml:"branch,attr"`
		Conditions string `xml:"condition-coverage,attr,omitempty"`
	}
)

const coberturaType = `<!DOCTYPE coverage SYSTEM "http://cobertura.sourceforge.net/xml/coverage-04.dtd">`

// IsCobertura tells such a report by its first bytes.
func IsCobertura(head []byte) bool {
	for d := xml.NewDecoder(bytes.NewReader(head)); ; {
		token, err := d.Token()
		if err != nil {
			return false
		}
		if root, is := token.(xml.StartElement); is {
			return root.Name.Local == "coverage"
		}
	}
}

// WriteCobertura writes Cobertura's XML. What is unknown is left out. Paths
// below the current folder are relative to it, which is how CI services find them.
func WriteCobertura(out io.Writer, binaries []*Binary) error {
	sources, err := listed(binaries)
	if err != nil {
		return err
	}
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	report := xmlCoverage{Version: "gobolt", Timestamp: time.Now().Unix(), Sources: []string{display.Printable(root)}}
	packages := map[string]*xmlPackage{}
	for _, s := range sources {
		_, lines, branches := s.Tallies()
		if lines.Known() == 0 {
			continue
		}
		name := display.Printable(strings.TrimPrefix(s.Path, root+"/"))
		folder := path.Dir(name)
		if packages[folder] == nil {
			packages[folder] = &xmlPackage{Name: folder}
			report.Packages.All = append(report.Packages.All, packages[folder])
		}
		p := packages[folder]
		p.Classes = append(p.Classes, newClass(s, name, rates(lines, branches)))
		p.lines = p.lines.Plus(lines)
		p.branches = p.branches.Plus(branches)
	}
	var lines, branches Tally
	for _, p := range report.Packages.All {
		p.xmlRates = rates(p.lines, p.branches)
		lines = lines.Plus(p.lines)
		branches = branches.Plus(p.branches)
	}
	report.xmlRates = rates(lines, branches)
	report.LinesCovered, report.LinesValid = lines.Covered, lines.Known()
	report.BranchesCovered, report.BranchesValid = branches.Covered, branches.Known()

	w := bufio.NewWriter(out)
	fmt.Fprintln(w, xml.Header+coberturaType)
	encoder := xml.NewEncoder(w)
	encoder.Indent("", " ")
	if err := encoder.Encode(report); err != nil {
		return err
	}
	fmt.Fprintln(w)
	return w.Flush()
}

func newClass(s *Source, name string, all xmlRates) xmlClass {
	class := xmlClass{Name: name, Filename: name, xmlRates: all}
	for _, f := range s.Functions {
		if f.State == Unknown {
			continue
		}
		var entered Tally
		entered.Add(f.State)
		class.Methods.All = append(class.Methods.All,
			xmlMethod{Name: display.Printable(f.Name), xmlRates: rates(entered, entered), Line: xmlLine{Number: f.Line, Hits: f.Entries}})
	}
	for _, line := range s.Lines {
		if line.State == Unknown {
			continue
		}
		shown := xmlLine{Number: line.Number, Hits: line.Count, Branch: len(line.Branches) > 0}
		if shown.Branch {
			var t Tally
			t.addBranches(line.Branches)
			shown.Conditions = fmt.Sprintf("%d%% (%d/%d)", 100*t.Covered/t.Known(), t.Covered, t.Known())
		}
		class.Lines = append(class.Lines, shown)
	}
	return class
}

func rates(lines, branches Tally) xmlRates {
	rate := func(t Tally) string {
		if t.Known() == 0 {
			return "1"
		}
		return strconv.FormatFloat(float64(t.Covered)/float64(t.Known()), 'f', 4, 64)
	}
	return xmlRates{LineRate: rate(lines), BranchRate: rate(branches)}
}
