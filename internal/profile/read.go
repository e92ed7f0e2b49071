package profile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gobolt/gobolt/internal/countfile"
)

// headSize is how much of a file is looked at to tell its format.
const headSize = 512

// ReadFile adds the records of the file at path to p: fdata, or what an
// instrumented program counts into. It may be a pipe. After an error p has the
// records it had before.
func (p *Profile) ReadFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := countfile.Await(f)
	if err != nil {
		return err
	}
	return p.read(f, path, info.Size())
}

// read is ReadFile on a stream. size only guides allocation, and may be 0.
func (p *Profile) read(r io.Reader, name string, size int64) error {
	in := bufio.NewReaderSize(r, headSize)
	head, err := in.Peek(headSize)
	if err != nil && err != io.EOF {
		return err
	}
	readRecords := p.readFdata
	if bytes.HasPrefix(head, []byte(countfile.Magic)) {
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
		return fmt.Errorf("%s: the profile is empty: it has no branch or sample records", name)
	}
	return nil
}

// checkFormat explains what a file is if its first bytes rule out fdata.
func checkFormat(head []byte) error {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case starts("\x7fELF"):
		return errors.New("an ELF file, not a profile")
	case starts("PERFILE2"), starts("2ELIFREP"):
		return errors.New("a perf.data file, not an fdata profile; convert it with perf2bolt")
	case starts("---"):
		return errors.New("a YAML file, not an fdata profile")
	case starts("\x1f\x8b"), starts("\x28\xb5\x2f\xfd"), starts("\xfd7zXZ"):
		return errors.New("a compressed file, not an fdata profile; decompress it first")
	case starts("\xff\xfe"), starts("\xfe\xff"):
		return errors.New("UTF-16 text, not an fdata profile; save it as UTF-8")
	case bytes.IndexByte(head, 0) >= 0:
		return errors.New("a binary file, not an fdata profile")
	case bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(bytes.TrimSpace(head), '\r') >= 0:
		return errors.New("lines end with a carriage return alone; save the file with LF or CRLF")
	}
	return nil
}
