package convert

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/profile/fdata"
	"github.com/gobolt/gobolt/internal/profile/pprof"
)

// profileFile is an open profile of any format. It may be a pipe.
type profileFile struct {
	*bufio.Reader
	Path string
	// Head is its first bytes, until it is read.
	Head []byte

	handle *os.File
	opened fs.FileInfo
	// counted says that it is in gobolt's own format, so running programs may be adding to the counts.
	counted bool
}

// openProfile opens a profile, and waits for any process that is just creating it.
func openProfile(path string) (*profileFile, error) {
	handle, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &profileFile{Reader: bufio.NewReaderSize(handle, fdata.HeadSize), Path: path, handle: handle}
	info, err := counters.Await(handle)
	if err == nil {
		f.opened = info
		f.Head, err = f.Peek(fdata.HeadSize)
		f.counted = bytes.HasPrefix(f.Head, []byte(counters.Magic))
	}
	if err != nil && err != io.EOF {
		handle.Close()
		return nil, err
	}
	return f, nil
}

func (f *profileFile) isPprof() bool { return !f.counted && pprof.Is(f.Head) }

// checkUnchanged returns an error if the file was written to since it was opened, as a part of a profile may look like a whole one.
func (f *profileFile) checkUnchanged() error {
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
func (f *profileFile) Close() { f.handle.Close() }

// addTo adds the records of a file that names its own symbols: fdata, or gobolt's own format.
func (f *profileFile) addTo(sum *profile.Profile) error {
	if !f.counted {
		return fdata.Read(sum, f.Reader, f.Path, f.opened.Size())
	}
	prof, err := counters.ReadProfile(f, f.Path, f.opened.Size())
	if err != nil {
		return err
	}
	sum.Add(prof)
	return nil
}
