package overlay

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/tool/bindmount"
)

// Plan is what can be done with the copies of a folder.
type Plan struct {
	Mounts []bindmount.Mount
	// InPlace are the paths at which the copy is already seen, as within another run.
	InPlace []string
	// Stale says of each other original why its copy does not fit.
	Stale []string
}

// NewPlan fails if a copy that fits its original cannot be used.
func NewPlan(dir string) (*Plan, error) {
	m, err := Read(dir)
	if err != nil {
		return nil, err
	}
	dir, err = atomicfile.Resolve(dir)
	if err != nil {
		return nil, err
	}
	p := &Plan{}
	for _, e := range m.Files {
		if err := p.add(e, CopyOf(dir, e.Path)); err != nil {
			return nil, fmt.Errorf("the copy of %s cannot be used: %w", e.Path, err)
		}
	}
	return p, nil
}

func (p *Plan) add(e Entry, source string) error {
	// An update may have replaced some of the links, so each is judged alone.
	for _, name := range slices.Concat([]string{e.Path}, e.Links) {
		e.Path = name
		if atomicfile.SameFile(name, source) && isMounted(name) {
			p.InPlace = append(p.InPlace, name)
			continue
		}
		if why := e.whyStale(); why != "" {
			p.Stale = append(p.Stale, name+" "+why)
			continue
		}
		if err := checkCopy(source, name); err != nil {
			return err
		}
		p.Mounts = append(p.Mounts, bindmount.Mount{Source: source, Target: name})
	}
	return nil
}

func (e Entry) whyStale() string {
	_, err := os.Stat(e.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "is gone"
	case atomicfile.IsPrivilegedAt(e.Path):
		return "is set-ID or has capabilities"
	case e.Unchanged():
		return ""
	case unix.Access(e.Path, unix.R_OK) != nil:
		return "cannot be read"
	case isMounted(e.Path):
		return "has changed, as another file is mounted on it"
	}
	return "has changed since it was optimized"
}

func checkCopy(source, original string) error {
	resolved, err := filepath.EvalSymlinks(source)
	if err != nil {
		return err
	}
	if resolved != source {
		return fmt.Errorf("%s leads through a symbolic link; put the file itself there", source)
	}
	f, _, err := openRegular(source)
	if err != nil {
		return err
	}
	defer f.Close()
	magic, _ := io.ReadAll(io.LimitReader(f, int64(len(elf.ELFMAG))))
	switch {
	case string(magic) != elf.ELFMAG:
		return fmt.Errorf("%s is no ELF file; make the folder again", source)
	case atomicfile.SameFile(source, original):
		return fmt.Errorf("%s is the original itself; make the folder again", source)
	case atomicfile.IsPrivileged(f):
		return fmt.Errorf("%s is set-ID or has capabilities; remove them", source)
	case !bindmount.AllowsPrograms(source):
		return fmt.Errorf("%s is on a noexec file system; move the folder", source)
	case unix.Access(original, unix.X_OK) == nil && unix.Access(source, unix.X_OK) != nil:
		return fmt.Errorf("%s is not executable; give it the original's mode", source)
	}
	return nil
}

// isMounted is false before Linux 5.8, which does not tell.
func isMounted(path string) bool {
	var stat unix.Statx_t
	return unix.Statx(unix.AT_FDCWD, path, 0, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}
