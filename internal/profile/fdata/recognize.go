package fdata

import (
	"bytes"
	"errors"

	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/hint"
)

// HeadSize is how much of a file is looked at to tell its format.
const HeadSize = 16 << 10

// ConvertFirst is the cure for a format that cannot be read without the program.
const ConvertFirst = "first use " + hint.ConvertOne

// checkFormat explains what a file is if its first bytes rule out fdata.
func checkFormat(head []byte) error {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case starts("\x7fELF"):
		return errors.New("an ELF file, not a profile")
	case starts("PERFILE2"), starts("2ELIFREP"):
		return errors.New("a perf.data file, not an fdata profile; " + ConvertFirst)
	case starts("---"):
		return errors.New("a YAML file, not an fdata profile; " + ConvertFirst)
	case starts("\x1f\x8b"), starts("\x28\xb5\x2f\xfd"), starts("\xfd7zXZ"):
		return errors.New("a compressed file, not an fdata profile; decompress it first")
	case starts("\xff\xfe"), starts("\xfe\xff"):
		return errors.New("UTF-16 text, not an fdata profile; save it as UTF-8")
	case bytes.IndexByte(lines.First(head), 0) >= 0:
		return errors.New("a binary file, not an fdata profile")
	}
	return nil
}
