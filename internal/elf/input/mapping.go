package input

import (
	"bytes"
	"cmp"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/parallel"
)

// Open maps and parses a file. Its errors do not repeat the path.
func Open(path string) (*File, error) {
	return OpenWrapped(path, func([]byte) ([]byte, error) { return nil, nil })
}

// OpenWrapped is Open for a file that may hold an ELF file in another form. unwrap returns that, or nil to take the file as it is.
func OpenWrapped(path string, unwrap func(data []byte) ([]byte, error)) (*File, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	handle, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	f := &File{handle: handle}
	err = f.mapAll()
	if err == nil {
		err = f.Guard(func() error { return f.parseWrapped(unwrap) })
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) parseWrapped(unwrap func([]byte) ([]byte, error)) (err error) {
	f.Data, err = unwrap(f.mapping)
	if err != nil {
		return err
	}
	if f.Data == nil {
		f.Data = f.mapping
		f.dataIsMapping = true
	}
	return f.parse()
}

// IsUnwrapped reports whether Data was made from the open file, and is not its own bytes.
func (f *File) IsUnwrapped() bool { return f.handle != nil && !f.dataIsMapping }

func (f *File) mapAll() error {
	info, err := f.handle.Stat()
	switch {
	case err != nil:
		return errors.Unwrap(err)
	case info.IsDir():
		return errors.New("is a directory, not an ELF file")
	case !info.Mode().IsRegular():
		return errors.New("is not a regular file; copy its content to one first")
	case info.Size() == 0:
		return errors.New("is empty, not an ELF file")
	}
	f.Mode = info.Mode()
	f.opened = info
	f.mapping, err = unix.Mmap(int(f.handle.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	return err
}

// Handle is the open file.
func (f *File) Handle() *os.File { return f.handle }

// ErrChanged says that nothing which was read from a file can be trusted.
var ErrChanged = errors.New("changed while it was being read; try again once nothing writes to it")

// CheckUnchanged returns ErrChanged if the file was written to since it was opened.
func (f *File) CheckUnchanged() error {
	if f.handle == nil {
		return nil
	}
	now, err := f.handle.Stat()
	if err != nil {
		return errors.Unwrap(err)
	}
	if now.Size() != f.opened.Size() || !now.ModTime().Equal(f.opened.ModTime()) {
		return ErrChanged
	}
	return nil
}

// Guard runs work that reads the file. If the file changes meanwhile, that is the error, whatever it led to.
func (f *File) Guard(work func() error) error {
	err := parallel.Guard(work)
	return cmp.Or(f.CheckUnchanged(), err)
}

// Close unmaps the file.
func (f *File) Close() {
	if f.handle == nil {
		return
	}
	if f.mapping != nil {
		_ = unix.Munmap(f.mapping) // fails only for what is no mapping
	}
	f.handle.Close()
}

// Draft returns a writable copy of the file's first size bytes, which takes
// memory only for the pages that are used, and a function that frees it.
func (f *File) Draft(size addr.Offset) ([]byte, func(), error) {
	if !f.dataIsMapping {
		return bytes.Clone(f.Data[:size]), func() {}, nil
	}
	data, err := unix.Mmap(int(f.handle.Fd()), 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE)
	return data, func() { _ = unix.Munmap(data) }, err
}

// Release gives back the memory behind a part of Data. The bytes stay readable.
func (f *File) Release(offset addr.Offset, size uint64) {
	page := uint64(os.Getpagesize())
	start, end := addr.AlignUp(uint64(offset), page), (uint64(offset)+size)&^(page-1)
	if f.dataIsMapping && start < end {
		_ = unix.Madvise(f.Data[start:end], unix.MADV_DONTNEED) // only a hint
	}
}

// ReleaseAll is Release for the whole file. A step calls it when the next reads other parts.
func (f *File) ReleaseAll() { f.Release(0, uint64(len(f.Data))) }

// Discard gives back the memory behind whole pages of a draft, whose changes are lost.
func (f *File) Discard(pages []byte) {
	if f.dataIsMapping {
		_ = unix.Madvise(pages, unix.MADV_DONTNEED) // only a hint
	}
}
