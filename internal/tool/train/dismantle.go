package train

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/gobolt/gobolt/internal/atomicfile"
)

// dismantle removes the mirror, and moves what the run wrote there to where it was meant to go.
func (m *mirror) dismantle() error {
	for path, target := range m.links {
		if now, _ := os.Readlink(path); now == target {
			os.Remove(path)
		} else if path == m.of(target) {
			m.gone[target] = true
		}
	}
	if atomicfile.SameFile(m.copy, m.source) {
		os.Remove(m.copy)
	}
	for _, c := range m.changes() {
		if err := m.apply(c); err != nil {
			return fmt.Errorf("cannot make %s (%w); what the command wrote stays in %s", c.to, err, filepath.Dir(m.root))
		}
	}
	for _, folder := range slices.Backward(m.order) {
		os.Remove(folder)
	}
	return nil
}

// change is an entry that the run made in the mirror, and the real path that it was meant to have.
type change struct {
	path, to string
	// renamed is set if the entry is one of our links under a new name. It is the file that was meant.
	renamed string
}

// changes lists renamings first, as a new file may take the old name, like a log that is rotated.
func (m *mirror) changes() []change {
	var renamings, others []change
	for _, folder := range m.order {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			c := change{path: filepath.Join(folder, entry.Name()), to: filepath.Join(m.folders[folder], entry.Name())}
			if _, isOurs := m.folders[c.path]; isOurs {
				continue
			}
			if target, _ := os.Readlink(c.path); m.gone[target] {
				c.renamed = target
				renamings = append(renamings, c)
			} else {
				others = append(others, c)
			}
		}
	}
	// In a chain such as log to log.1 to log.2, the far end must move first.
	var ordered []change
	for len(renamings) > 0 {
		next := max(0, slices.IndexFunc(renamings, func(c change) bool {
			return !slices.ContainsFunc(renamings, func(other change) bool { return other.renamed == c.to })
		}))
		ordered = append(ordered, renamings[next])
		renamings = slices.Delete(renamings, next, next+1)
	}
	return append(ordered, others...)
}

// apply replaces a file only if the run replaced the link to it.
func (m *mirror) apply(c change) error {
	if _, err := os.Lstat(c.to); err == nil && !m.gone[c.to] {
		return fs.ErrExist
	}
	if c.renamed == "" {
		return move(c.path, c.to)
	}
	if err := move(c.renamed, c.to); err != nil {
		return err
	}
	delete(m.gone, c.to)
	return os.Remove(c.path)
}

func move(path, to string) error {
	err := os.Rename(path, to)
	if errors.Is(err, syscall.EXDEV) {
		// mv carries whole trees to another file system, with their owners, modes and times.
		return exec.Command("mv", "-fT", "--", path, to).Run()
	}
	return err
}
