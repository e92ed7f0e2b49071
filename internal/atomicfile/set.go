package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Set is files that are put in place together: if one cannot be, no destination changes.
// The zero value is empty.
type Set struct {
	files []*File
}

// Add makes f a part of the set. Files are put in place in the reverse order of
// adding, so the first never appears without the others.
func (s *Set) Add(f *File) { s.files = append(s.files, f) }

// Create adds an empty file, as the function Create would make it. Its folders need not exist yet.
func (s *Set) Create(path string, perm fs.FileMode) (*File, error) {
	f, err := createWithFolders(path, perm)
	if err == nil {
		s.Add(f)
	}
	return f, err
}

// Write is Create for a file with the given content.
func (s *Set) Write(path string, data []byte, perm fs.FileMode) error {
	f, err := s.Create(path, perm)
	if err != nil {
		return err
	}
	if _, err := f.Write(data); err != nil {
		return writeError(path, err)
	}
	if s.isShortOfDescriptors() && !f.IsStream() {
		if err := f.park(); err != nil {
			return writeError(path, err)
		}
	}
	return nil
}

// isShortOfDescriptors matters as content without a name must be held open, and split DWARF can come to thousands of files.
func (s *Set) isShortOfDescriptors() bool {
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && uint64(len(s.files)) > limit.Cur/2
}

func createWithFolders(path string, perm fs.FileMode) (*File, error) {
	var missing []string
	folder := filepath.Dir(path)
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Lstat(folder); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = slices.Insert(missing, 0, folder)
	}
	if len(missing) == 0 {
		return Create(path, perm)
	}
	f, err := createIn(folder, path, path, perm)
	if err != nil {
		return nil, err
	}
	f.newFolders = missing
	return f, nil
}

// Commit puts all the files in place, or none. What a stream was sent cannot be
// taken back, so streams come first.
func (s *Set) Commit() error {
	defer s.Discard()
	if err := s.checkDistinct(); err != nil {
		return err
	}
	for _, f := range slices.Backward(s.files) {
		if err := f.flush(); err != nil {
			return writeError(f.Name(), err)
		}
	}
	if len(s.files) > 0 {
		// Freeing a large old file is slow. Holding it puts that off until no temporary name is left.
		if old, err := unix.Open(s.files[0].target, unix.O_PATH|unix.O_CLOEXEC, 0); err == nil {
			defer unix.Close(old)
		}
	}
	var done journal
	for i, f := range slices.Backward(s.files) {
		if f.IsStream() {
			continue
		}
		if err := done.place(f, i == 0); err != nil {
			done.undo()
			return writeError(f.Name(), err)
		}
	}
	s.Discard() // while the old file is still held
	return nil
}

func (s *Set) checkDistinct() error {
	seen := map[string]bool{}
	for _, f := range s.files {
		if f.IsStream() {
			continue
		}
		target, err := filepath.Abs(f.target)
		if err != nil {
			return writeError(f.Name(), err)
		}
		if seen[target] {
			return fmt.Errorf("%s: two of the outputs have this name; choose another for one", f.Name())
		}
		seen[target] = true
	}
	return nil
}

// Discard drops all new content. After Commit it does nothing.
func (s *Set) Discard() {
	for _, f := range s.files {
		f.Discard()
	}
	s.files = nil
}

// flush does the slow part of a commit, before any name changes.
func (f *File) flush() error {
	if f.IsStream() {
		return f.copyOut()
	}
	if f.onlyCopy {
		return f.Sync()
	}
	if _, err := os.Lstat(f.target); err == nil {
		// Renaming over a file would start this writeback, while the temporary name exists.
		_ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
	}
	return nil
}

// journal holds, for each change so far, the step that reverses it.
type journal []func()

func (j journal) undo() {
	for _, step := range slices.Backward(j) {
		step()
	}
}

// place gives f its name. Unless it is the last, any file that it replaces takes
// f's temporary name, and so goes when f is discarded.
func (j *journal) place(f *File, last bool) error {
	for _, folder := range f.newFolders {
		if err := os.Mkdir(folder, 0o777); err == nil {
			*j = append(*j, func() { os.Remove(folder) })
		}
	}
	remove := func() { os.Remove(f.target) }
	if f.temporary == "" && f.link(f.target) == nil {
		*j = append(*j, remove)
		return nil
	}
	if err := f.park(); err != nil {
		return err
	}
	old, err := os.Lstat(f.target)
	if last || err != nil || old.IsDir() {
		if err := os.Rename(f.temporary, f.target); err != nil {
			return err
		}
		f.temporary = ""
		*j = append(*j, remove)
		return nil
	}
	if err := f.exchange(); err != nil {
		return err
	}
	*j = append(*j, func() {
		os.Rename(f.temporary, f.target)
		f.temporary = "" // if that failed, the old content must stay
	})
	return nil
}

// exchange puts the new content at the target, and the old under the temporary name.
func (f *File) exchange() error {
	err := unix.Renameat2(unix.AT_FDCWD, f.temporary, unix.AT_FDCWD, f.target, unix.RENAME_EXCHANGE)
	if err != unix.EINVAL && err != unix.ENOSYS {
		return err
	}
	aside := temporaryIn(filepath.Dir(f.target))
	if err := os.Rename(f.target, aside); err != nil {
		return err
	}
	if err := os.Rename(f.temporary, f.target); err != nil {
		os.Rename(aside, f.target)
		return err
	}
	f.temporary = aside
	return nil
}
