package profile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/profile/counters"
)

// headSize is how much of a file is looked at to tell its format.
const headSize = 16 << 10

// File is an open profile of any format. It may be a pipe.
type File struct {
	*bufio.Reader
	Path string
	// Head is its first bytes, until it is read.
	Head []byte

	handle *os.File
	opened fs.FileInfo
	// counted says that running programs may be adding to the counts.
	counted bool
}

// Open opens a profile, and waits for any process that is just creating it.
func Open(path string) (*File, error) {
	handle, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{Reader: bufio.NewReaderSize(handle, headSize), Path: path, handle: handle}
	info, err := counters.Await(handle)
	if err == nil {
		f.opened = info
		f.Head, err = f.Peek(headSize)
		f.counted = bytes.HasPrefix(f.Head, []byte(counters.Magic))
	}
	if err != nil && err != io.EOF {
		handle.Close()
		return nil, err
	}
	return f, nil
}

// CheckUnchanged returns an error if the file was written to since it was opened, as a part of a profile may look like a whole one.
func (f *File) CheckUnchanged() error {
	now, err := f.handle.Stat()
	if err != nil || !now.Mode().IsRegular() {
		return err
	}
	if now.Size() < f.opened.Size() || !f.counted && !now.ModTime().Equal(f.opened.ModTime()) {
		return fmt.Errorf("%s: changed while it was being read; try again once nothing writes to it", f.Path)
	}
	return nil
}

// Close closes the file.
func (f *File) Close() { f.handle.Close() }

// Read adds the records of f to p: fdata, or gobolt's own format. After an error p has the records it had before.
func (p *Profile) Read(f *File) error { return p.read(f.Reader, f.Path, f.opened.Size()) }

// ReadFile is Read for a file that is not yet open.
func (p *Profile) ReadFile(path string) error {
	f, err := Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return p.Read(f)
}

// read is Read on a stream. size only guides allocation, and may be 0.
func (p *Profile) read(r io.Reader, name string, size int64) error {
	in := bufio.NewReaderSize(r, headSize)
	head, err := in.Peek(headSize)
	if err != nil && err != io.EOF {
		return err
	}
	readRecords := p.readFdata
	if bytes.HasPrefix(head, []byte(counters.Magic)) {
		readRecords = p.readCounted
	} else if err := checkFormat(head); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	branches, samples := len(p.Branches), len(p.Samples)
	if err := readRecords(in, name, size); err != nil {
		p.Branches, p.Samples = p.Branches[:branches], p.Samples[:samples]
		return err
	}
	if len(p.Branches) == branches && len(p.Samples) == samples {
		return fmt.Errorf("%s: %w", name, ErrEmpty)
	}
	return nil
}

// ErrEmpty says that a well-formed file has no records.
var ErrEmpty = errors.New("the profile is empty: it has no branch or sample records")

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
