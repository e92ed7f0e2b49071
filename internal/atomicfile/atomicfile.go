// Package atomicfile writes a file so that its destination has either the old
// content or all of the new, never a part.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxLinks is the longest chain of symbolic links that Linux follows.
const maxLinks = 40

// File is new content for a destination, held in a temporary file that is open
// for reading and writing. Name, and so every error, gives the destination.
type File struct {
	*os.File
	mode      fs.FileMode
	temporary string // empty once committed or discarded
	target    string // what the temporary file is renamed to; empty if it is copied
}

// Create starts a file that Commit puts at path, with exactly the given mode.
// A symbolic link is followed. A device, a pipe or an open descriptor such as
// /dev/stdout is written to, not replaced.
func Create(path string, mode fs.FileMode) (*File, error) {
	target, err := renameTarget(path)
	if err != nil {
		return nil, writeError(path, err)
	}
	dir := filepath.Dir(target)
	if target == "" {
		dir = os.TempDir()
	}
	temporary := filepath.Join(dir, ".gobolt-"+rand.Text())
	// Unlike os.OpenFile, this lets the file go by the destination's name.
	fd, err := syscall.Open(temporary, os.O_RDWR|os.O_CREATE|os.O_EXCL|syscall.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: creating a file in %s: %w", path, dir, err)
	}
	return &File{File: os.NewFile(uintptr(fd), path), mode: mode, temporary: temporary, target: target}, nil
}

// renameTarget follows links to the regular file, existing or not, that path
// names. It returns "" for a destination that must not be replaced.
func renameTarget(path string) (string, error) {
	if path == "" {
		return "", errors.New("the file name is empty")
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return "", err
	case info.IsDir():
		return "", syscall.EISDIR
	case !info.Mode().IsRegular():
		return "", nil
	}
	// filepath.EvalSymlinks alone fails on a link to a file that is yet to be made.
	for range maxLinks + 1 {
		dir, base := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, base)
		link, err := os.Readlink(path)
		switch {
		case err != nil:
			return path, nil
		case strings.HasPrefix(path, "/proc/"):
			return "", nil // an open descriptor, whose owner would not see a new file
		case filepath.IsAbs(link):
			path = link
		default:
			path = dir + "/" + link // Join would drop a ".." that follows another link
		}
	}
	return "", syscall.ELOOP
}

// Commit closes the file and puts it in place. It does not wait for the disk.
// Whether or not it fails, the temporary file is gone afterwards.
func (f *File) Commit() error {
	defer f.Discard()
	place := f.rename
	if f.target == "" {
		place = f.copyOut
	}
	if err := place(); err != nil {
		return writeError(f.Name(), err)
	}
	return nil
}

func (f *File) rename() error {
	// The mode is set last, because writing clears the set-user-ID bit.
	if err := f.Chmod(f.mode); err != nil {
		return err
	}
	if err := f.Close(); err != nil {
		return err
	}
	if err := os.Rename(f.temporary, f.target); err != nil {
		return err
	}
	f.temporary = ""
	return nil
}

func (f *File) copyOut() error {
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return err
	}
	// Unlinked first, so that nothing stays if we are killed waiting for a pipe's reader.
	f.removeTemporary()
	out, err := os.OpenFile(f.Name(), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if _, err := io.Copy(out, f.File); err != nil {
		out.Close()
		return err
	}
	return out.Close()
}

// Discard drops the new content and leaves the destination as it was. After
// Commit it does nothing.
func (f *File) Discard() {
	f.Close()
	f.removeTemporary()
}

func (f *File) removeTemporary() {
	if f.temporary != "" {
		os.Remove(f.temporary)
		f.temporary = ""
	}
}

// writeError names the destination in place of whatever path err names.
func writeError(path string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// Overwrites reports whether a file committed at destination would land on the
// regular file that path names. That file need not exist yet.
func Overwrites(destination, path string) bool {
	if info, err := os.Stat(path); err == nil {
		return info.Mode().IsRegular() && sameFile(destination, path)
	}
	a, _ := renameTarget(destination)
	b, _ := renameTarget(path)
	return a != "" && b != "" && filepath.Base(a) == filepath.Base(b) && sameFile(filepath.Dir(a), filepath.Dir(b))
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
