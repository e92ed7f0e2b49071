package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Folder is new content for a folder. It lies beside its destination under a temporary name.
type Folder struct {
	// Path is where the content lies for now.
	Path         string
	name, target string
}

// CreateFolder starts a folder that is to be at path. A symbolic link is followed.
func CreateFolder(path string) (*Folder, error) {
	target, err := filepath.Abs(path)
	if err != nil {
		return nil, writeError(path, err)
	}
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		target = resolved
	}
	if info, err := os.Lstat(target); err == nil && !info.IsDir() {
		return nil, writeError(path, syscall.ENOTDIR)
	}
	f := &Folder{Path: temporaryIn(filepath.Dir(target)), name: path, target: target}
	if err := os.Mkdir(f.Path, 0o777); err != nil {
		return nil, writeError(path, err)
	}
	return f, nil
}

// Mirror makes the folders that lead to the counterpart of an absolute path, and returns that.
// None lets in more users than its original does, and only the owner may write to it.
func (f *Folder) Mirror(path string) (string, error) {
	counterpart := filepath.Join(f.Path, path)
	dir := filepath.Dir(path)
	if _, err := os.Lstat(filepath.Dir(counterpart)); err == nil {
		return counterpart, nil
	}
	folder, err := f.Mirror(dir)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	if err := os.Mkdir(folder, 0o700); err != nil {
		return "", writeError(f.name, err)
	}
	mode := info.Mode().Perm()&0o055 | 0o700
	if os.Chown(folder, -1, int(info.Sys().(*syscall.Stat_t).Gid)) != nil {
		mode = fs.FileMode(withoutGroupRights(uint32(mode))) // it has another group
	}
	return counterpart, os.Chmod(folder, mode)
}

// Replace puts the folder in place. What was there goes with Discard.
func (f *Folder) Replace() error {
	old, err := os.Stat(f.target)
	if errors.Is(err, fs.ErrNotExist) {
		err = unix.Rename(f.Path, f.target)
	} else if err == nil {
		err = errors.Join(os.Chmod(f.Path, old.Mode()), f.exchange())
	}
	if err != nil {
		return writeError(f.name, err)
	}
	return nil
}

func (f *Folder) exchange() error {
	both := File{temporary: f.Path, target: f.target}
	err := both.exchange()
	f.Path = both.temporary
	return err
}

// Merge moves each file to its place below the destination, whose other files stay.
func (f *Folder) Merge() error {
	err := filepath.WalkDir(f.Path, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		to := filepath.Join(f.target, path[len(f.Path):])
		if _, err := os.Lstat(to); err == nil && entry.IsDir() {
			return nil
		}
		if err := os.Rename(path, to); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
	if err != nil {
		return writeError(f.name, err)
	}
	return nil
}

// Discard removes what lies under the temporary name.
func (f *Folder) Discard() { os.RemoveAll(f.Path) }
