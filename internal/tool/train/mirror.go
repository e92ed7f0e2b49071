package train

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gobolt/gobolt/internal/atomicfile"
)

// mirror stands in for the file system during one run, with one file replaced. The
// folders on the way to that file are real, and all else in them is a symbolic link to
// the original. So a copy there finds what the file finds by $ORIGIN/.. or by its own path.
type mirror struct {
	root string
	// folders maps each folder of the mirror to the one that it stands for. order lists parents first.
	folders map[string]string
	order   []string
	// links maps each symbolic link that was made to its target.
	links map[string]string
	// gone has the real paths whose links the run removed, renamed or replaced.
	gone map[string]bool
	// copy is the path of the copy in the mirror, and source another hard link to it.
	copy, source string
}

func newMirror(root string) *mirror {
	return &mirror{root: root, folders: map[string]string{}, links: map[string]string{}, gone: map[string]bool{}}
}

// of returns the mirror's counterpart of an absolute path.
func (m *mirror) of(path string) string { return filepath.Join(m.root, path) }

// build puts source in the place of file, and makes the file's other names in its own
// folder, and in that of alias, lead there. Neither folder's path has a symbolic link.
func (m *mirror) build(file, alias, source string) error {
	near := []string{filepath.Dir(file), filepath.Dir(alias)}
	for _, dir := range near {
		if err := m.addFolder(dir); err != nil {
			return err
		}
	}
	m.copy = m.of(file)
	m.source = source
	if err := os.Link(source, m.copy); err != nil {
		return err
	}
	if alias != file {
		if err := m.link(m.copy, m.of(alias)); err != nil {
			return err
		}
	}
	for _, dir := range m.folders {
		// A folder that may be entered but not listed stays empty.
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if path == filepath.Dir(m.root) {
				continue // the mirror would contain itself
			}
			target := path
			if slices.Contains(near, dir) && atomicfile.SameFile(path, file) {
				target = m.copy
			}
			if err := m.link(target, m.of(path)); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}

// addFolder mirrors dir and those above it, each open to the users that the original is open to.
func (m *mirror) addFolder(dir string) error {
	if _, done := m.folders[m.of(dir)]; done {
		return nil
	}
	if dir != "/" {
		if err := m.addFolder(filepath.Dir(dir)); err != nil {
			return err
		}
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if err := m.standIn(m.of(dir), dir, info.Mode()|0o700); err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	if os.Chown(m.of(dir), int(owner.Uid), int(owner.Gid)) != nil {
		return os.Chmod(m.of(dir), info.Mode()&^0o020|0o700) // our own group must not get the original group's right to write
	}
	return nil
}

func (m *mirror) standIn(path, dir string, mode fs.FileMode) error {
	if err := makeFolder(path, mode); err != nil {
		return err
	}
	m.folders[path] = dir
	m.order = append(m.order, path)
	return nil
}

func (m *mirror) link(target, path string) error {
	err := os.Symlink(target, path)
	if err == nil {
		m.links[path] = target
	}
	return err
}

// plainPath returns a path to named that needs no quoting. Files that are made beside it belong in dir.
func (m *mirror) plainPath(named, dir string) (string, error) {
	if isPlain(named) {
		return named, nil
	}
	plain := m.root + "-plain"
	base := filepath.Base(named)
	if isPlain(base) {
		return filepath.Join(plain, base), m.link(filepath.Dir(named), plain)
	}
	if err := m.standIn(plain, dir, 0o755); err != nil {
		return "", err
	}
	path := filepath.Join(plain, strings.Map(plainRune, base))
	return path, m.link(named, path)
}
