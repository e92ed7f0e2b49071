package srcline

import (
	"debug/dwarf"
	"path"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

// The codes of DWARF 5 that describe a line table's folders and files.
const (
	contentPath = 1

	formData2, formData4, formData8, formString, formBlock, formData1 = 0x05, 0x06, 0x07, 0x08, 0x09, 0x0b
	formStrp, formUdata, formData16, formLineStrp                     = 0x0e, 0x0f, 0x1e, 0x1f
)

// lineReader is that of debug/dwarf, which in version 5 puts a folder even before a name that is absolute. clang writes such names.
func (t *Table) lineReader(root *dwarf.Entry) (*dwarf.LineReader, error) {
	lines, err := t.data.LineReader(root)
	if lines == nil || !t.hasVersion5Lines(root) {
		return lines, err
	}
	files := lines.Files()
	for i, name := range t.fileNames(root) {
		if i < len(files) && files[i] != nil && path.IsAbs(name) {
			files[i].Name = name
		}
	}
	return lines, err
}

// fileNames returns the names in a header of version 5, as far as it can be read.
func (t *Table) fileNames(root *dwarf.Entry) []string {
	const versionAndSizes, programParameters = 4, 5
	at, _ := root.Val(dwarf.AttrStmtList).(int64)
	c := cursor.New(".debug_line", t.lines, t.order)
	c.Seek(uint64(at))
	offsetSize := 4
	if _, is64 := c.Length(); is64 {
		offsetSize = 8
	}
	c.Skip(versionAndSizes)
	header := c.Sub(c.Uint(offsetSize))
	header.Skip(programParameters)
	header.Skip(uint64(header.U8() - 1)) // the lengths of the opcodes
	t.readPaths(&header, offsetSize)     // of the folders
	return t.readPaths(&header, offsetSize)
}

func (t *Table) readPaths(c *cursor.Cursor, offsetSize int) (paths []string) {
	type field struct{ content, form uint64 }
	fields := make([]field, c.U8())
	for i := range fields {
		fields[i] = field{c.ULEB(), c.ULEB()}
	}
	for left := c.ULEB(); left > 0 && len(fields) > 0 && c.More(); left-- {
		var name string
		for _, f := range fields {
			if text := t.readText(c, f.form, offsetSize); f.content == contentPath {
				name = text
			}
		}
		paths = append(paths, name)
	}
	return paths
}

// readText reads a value, and returns it if it is a string.
func (t *Table) readText(c *cursor.Cursor, form uint64, offsetSize int) string {
	stringIn := func(section []byte) string {
		texts := cursor.New("strings", section, t.order)
		texts.Seek(c.Uint(offsetSize))
		return texts.CString()
	}
	switch form {
	case formString:
		return c.CString()
	case formLineStrp:
		return stringIn(t.lineStrings)
	case formStrp:
		return stringIn(t.strings)
	case formUdata:
		c.ULEB()
	case formBlock:
		c.Skip(c.ULEB())
	case formData1:
		c.Skip(1)
	case formData2:
		c.Skip(2)
	case formData4:
		c.Skip(4)
	case formData8:
		c.Skip(8)
	case formData16:
		c.Skip(16)
	default:
		c.Failf("unknown form %#x", form)
	}
	return ""
}
