package train

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// mirror stands in for the file system, with one file replaced. The folders on
// the way to that file are real, and all else in them is a symbolic link to the
// original. So a copy there finds what the file finds by $ORIGIN/.. or by its
// own path, and nothing is written beside the original.
type mirror struct {
	root string
	// hidden is the folder that holds the mirror, which would otherwise contain itself.
	hidden string
}

// of returns the mirror's counterpart of an absolute path.
func (m mirror) of(path string) string { return filepath.Join(m.root, path) }

// build leaves the place of file free, and makes its other names in its own folder,
// and in that of alias, lead there. Neither folder's path has a symbolic link.
func (m mirror) build(file, alias string) error {
	original, err := os.Stat(file)
	if err != nil {
		return err
	}
	folders := map[string]bool{} // true for those where other names are looked for
	for _, path := range []string{file, alias} {
		dir := filepath.Dir(path)
		if err := os.MkdirAll(m.of(dir), 0o700); err != nil {
			return err
		}
		for folders[dir] = true; dir != "/"; {
			dir = filepath.Dir(dir)
			if _, seen := folders[dir]; !seen {
				folders[dir] = false
			}
		}
	}
	if alias != file {
		if err := os.Symlink(m.of(file), m.of(alias)); err != nil {
			return err
		}
	}
	for dir, near := range folders {
		// A folder that may be entered but not listed stays empty.
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			// The copy gets split DWARF of its own, which a link would lead onto the original's.
			if path == file || path == m.hidden || path == file+".dwp" || path == file+".dwo" {
				continue
			}
			target := path
			if near && isSameFile(path, original) {
				target = m.of(file)
			}
			if err := os.Symlink(target, m.of(path)); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}

func isSameFile(path string, file fs.FileInfo) bool {
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, file)
}
