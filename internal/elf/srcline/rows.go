package srcline

import (
	"cmp"
	"debug/dwarf"
	"io"
	"path"
	"slices"
	"sort"
	"strings"
)

// Rows are all line tables of a file as one, for a caller with many addresses. They are safe for concurrent use.
type Rows struct {
	// Files are the paths that rows name, each once.
	Files []string
	rows  []Row
}

// Row gives the source line of the code from its address up to the next row's. Several may have one address.
type Row struct {
	Address uint64
	// File is a position in Rows.Files. Line is 0 for code that has none.
	File, Line uint32
	// IsStatement says that a statement starts here.
	IsStatement bool
	// IsUnmarked says that the table does not mark statements, so that any instruction of the row may start one.
	IsUnmarked bool
	// IsInlined is known only of such a row.
	IsInlined bool
	// IsGenerated says that the code has no line because the compiler made it up.
	IsGenerated bool
	ends        bool
}

// Rows reads all line tables.
func (t *Table) Rows() (*Rows, error) {
	all := &Rows{}
	numbers := map[string]uint32{}
	for _, u := range t.units {
		if u.root.Tag == dwarf.TagPartialUnit || u.root.Tag == dwarf.TagTypeUnit {
			continue // it shares the table of a unit with code
		}
		if err := t.appendRows(all, u.root, numbers); err != nil {
			return nil, err
		}
	}
	t.appendGoRows(all, numbers)
	// One sequence may start where another ends.
	slices.SortStableFunc(all.rows, func(a, b Row) int {
		if a.Address != b.Address || a.ends == b.ends {
			return cmp.Compare(a.Address, b.Address)
		}
		if a.ends {
			return -1
		}
		return 1
	})
	return all, nil
}

func (t *Table) appendRows(all *Rows, root *dwarf.Entry, numbers map[string]uint32) error {
	lines, err := t.lineReader(root)
	if lines == nil {
		return err
	}
	known := map[*dwarf.LineFile]uint32{}
	first := len(all.rows) // of the sequence
	var entry dwarf.LineEntry
	for {
		if err := lines.Next(&entry); err == io.EOF {
			all.rows = all.rows[:first]
			return nil
		} else if err != nil {
			return err
		}
		if entry.EndSequence {
			all.endSequence(first, entry.Address)
			first = len(all.rows)
			continue
		}
		if entry.File == nil {
			all.rows = append(all.rows, Row{Address: entry.Address})
			continue
		}
		number, isKnown := known[entry.File]
		if !isKnown {
			number = all.fileNumber(t.pathOf(root, entry.File), numbers)
			known[entry.File] = number
		}
		all.rows = append(all.rows, Row{Address: entry.Address, File: number, Line: uint32(max(0, entry.Line)), IsStatement: entry.IsStmt})
	}
}

// fileNumber returns the position of a path in Files, and adds a copy of it if it is new.
func (r *Rows) fileNumber(name string, numbers map[string]uint32) uint32 {
	number, isKnown := numbers[name]
	if !isKnown {
		number = uint32(len(r.Files))
		r.Files = append(r.Files, strings.Clone(name))
		numbers[r.Files[number]] = number
	}
	return number
}

// endSequence drops rows that describe no code: those at the very end, and all of a sequence that the linker discarded.
func (r *Rows) endSequence(first int, end uint64) {
	for len(r.rows) > first && r.rows[len(r.rows)-1].Address >= end {
		r.rows = r.rows[:len(r.rows)-1]
	}
	if len(r.rows) == first || r.rows[first].Address == 0 {
		r.rows = r.rows[:first]
		return
	}
	r.rows = append(r.rows, Row{Address: end, ends: true})
}

// pathOf adds the folder of the compilation, where debug/dwarf has not.
func (t *Table) pathOf(root *dwarf.Entry, file *dwarf.LineFile) string {
	name := path.Clean(file.Name)
	folder := path.Clean(t.text(root.AttrField(dwarf.AttrCompDir)))
	_, seesFolder := root.Val(dwarf.AttrCompDir).(string)
	if path.IsAbs(name) || strings.HasPrefix(name, folder+"/") || seesFolder && !t.hasVersion5Lines(root) {
		return name
	}
	return path.Join(folder, name)
}

func (t *Table) hasVersion5Lines(root *dwarf.Entry) bool {
	const versionOffset = 4
	at, _ := root.Val(dwarf.AttrStmtList).(int64)
	return at >= 0 && at < int64(len(t.lines))-versionOffset && t.lines[at+versionOffset] >= 5
}

// In returns the rows whose addresses are from start up to, but without, end.
func (r *Rows) In(start, end uint64) []Row { return r.rows[r.below(start):r.below(max(start, end))] }

// At returns the row that holds an address. Its Line is 0 if there is none.
func (r *Rows) At(pc uint64) Row {
	if n := r.below(pc + 1); n > 0 {
		return r.rows[n-1]
	}
	return Row{}
}

func (r *Rows) below(pc uint64) int {
	return sort.Search(len(r.rows), func(i int) bool { return r.rows[i].Address >= pc })
}
