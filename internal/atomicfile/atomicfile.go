// Package atomicfile writes files so that their destinations have either the
// old content or all of the new. New content has no name until it is committed,
// so a process that is killed leaves nothing behind.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// File is new content for a destination, held in a temporary file that is open
// for reading and writing. Name, and so every error, gives the destination.
type File struct {
	*os.File
	// target is the name that the file gets. It is empty if the content is copied to a stream.
	target string
	// temporary is empty while the content has no name.
	temporary string
	// newFolders lead to the target and are yet to be made, the outermost first.
	newFolders []string
	// onlyCopy says that the target is what the content was made from.
	onlyCopy bool
}

// Create starts a file that Commit puts at path. It gets the owner and the
// permissions of the file that it replaces, or else perm less the umask.
// A symbolic link is followed. A device, a pipe or an open descriptor such as
// /dev/stdout is written to, not replaced.
func Create(path string, perm fs.FileMode) (*File, error) {
	f, err := create(path, perm)
	if err != nil {
		return nil, err
	}
	if old, err := os.Open(f.target); err == nil {
		defer old.Close()
		// The destination is the user's choice, whoever owned it before.
		_, _ = f.copyAttributes(old, Unprivileged)
	}
	return f, nil
}

// CreatePrivate is Create for a file that only its maker may use until Inherit is called.
func CreatePrivate(path string) (*File, error) { return create(path, 0o600) }

func create(path string, perm fs.FileMode) (*File, error) {
	target, err := renameTarget(path)
	if err != nil {
		return nil, writeError(path, err)
	}
	if target == "" {
		return createIn(os.TempDir(), path, "", 0o600)
	}
	return createIn(filepath.Dir(target), path, target, perm)
}

func createIn(dir, path, target string, perm fs.FileMode) (*File, error) {
	f := &File{target: target}
	fd, err := openUnnamed(dir, perm)
	if err != nil {
		f.temporary = temporaryIn(dir)
		fd, err = unix.Open(f.temporary, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, uint32(perm.Perm()))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: creating a file in %s: %w", path, dir, err)
	}
	// Unlike os.OpenFile, this lets the file go by the destination's name.
	f.File = os.NewFile(uintptr(fd), path)
	if f.IsStream() {
		f.removeTemporary()
	}
	return f, nil
}

// openUnnamed fails on a file system without O_TMPFILE, and without the /proc that naming the file takes.
func openUnnamed(dir string, perm fs.FileMode) (fd int, err error) {
	if err := unix.Access(descriptors, unix.X_OK); err != nil {
		return 0, err
	}
	return unix.Open(dir, unix.O_RDWR|unix.O_TMPFILE|unix.O_CLOEXEC, uint32(perm.Perm()))
}

const descriptors = "/proc/self/fd"

func temporaryIn(dir string) string { return filepath.Join(dir, ".gobolt-"+rand.Text()) }

// IsStream reports whether the destination is written to rather than replaced.
func (f *File) IsStream() bool { return f.target == "" }

// Commit closes the file and puts it in place. Whether or not it fails, the temporary file is gone afterwards.
func (f *File) Commit() error {
	var s Set
	s.Add(f)
	return s.Commit()
}

// link gives a name to content that has none.
func (f *File) link(name string) error {
	return unix.Linkat(unix.AT_FDCWD, fmt.Sprintf("%s/%d", descriptors, f.Fd()), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
}

// park closes the file, and keeps its content under a temporary name.
func (f *File) park() error {
	if f.temporary == "" {
		name := temporaryIn(filepath.Dir(f.target))
		if len(f.newFolders) > 0 {
			name = temporaryIn(filepath.Dir(f.newFolders[0]))
		}
		if err := f.link(name); err != nil {
			return err
		}
		f.temporary = name
	}
	if err := f.Close(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}

func (f *File) copyOut() error {
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return err
	}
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

// WriteFile is os.WriteFile, by way of Create and Commit.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	f, err := Create(path, perm)
	if err != nil {
		return err
	}
	defer f.Discard()
	if _, err := f.Write(data); err != nil {
		return err
	}
	return f.Commit()
}
