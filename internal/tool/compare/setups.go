package compare

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/tool/bindmount"
	"github.com/gobolt/gobolt/internal/tool/overlay"
	"github.com/gobolt/gobolt/internal/tool/train"
)

// OfFolder compares the copies in dir with their originals.
func OfFolder(dir string, args []string) (Setup, error) {
	plan, err := overlay.NewPlan(dir)
	switch {
	case err != nil:
		return nil, err
	case len(plan.Stale) > 0:
		return nil, fmt.Errorf("%s: %s; make the folder again", dir, plan.Stale[0])
	case len(plan.InPlace) > 0:
		return nil, fmt.Errorf("%s: its copy already hides %s; compare outside of 'gobolt run'", dir, plan.InPlace[0])
	case len(plan.Mounts) == 0:
		return nil, fmt.Errorf("%s: it holds no copies", dir)
	}
	for _, m := range plan.Mounts {
		dropFromCache(m.Source)
		dropFromCache(m.Target)
	}
	return func(side Side, run func(bindmount.Command, []string) error) error {
		c := bindmount.Command{Args: args, Env: os.Environ()}
		var files []string
		for _, m := range plan.Mounts {
			// An original is mounted on itself, so that both sides run in the same surroundings.
			if side == Original {
				m.Source = m.Target
			}
			c.Mounts = append(c.Mounts, m)
			files = append(files, m.Source)
		}
		return run(c, files)
	}, nil
}

// dropFromCache lets the warm-up read a file afresh, but for pages that are in use. The page cache keeps a file
// that was just written in larger pieces than one that was read, which alone can make it start a fifth faster.
func dropFromCache(path string) {
	if f, err := os.Open(path); err == nil {
		defer f.Close()
		f.Sync()
		unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
	}
}

// OfFiles compares two files, of which copies take turns in the place that session has for one.
func OfFiles(session *train.Session, rewritten string) (Setup, error) {
	f, err := input.Open(rewritten)
	if err != nil {
		return nil, err
	}
	f.Close()
	waiting := [2]string{session.Copy + ".0", session.Copy + ".1"}
	if err := session.CopyInput(); err != nil {
		return nil, err
	}
	info, err := os.Stat(session.Copy)
	if err != nil {
		return nil, err
	}
	if err := os.Rename(session.Copy, waiting[Original]); err != nil {
		return nil, err
	}
	if err := copyFile(rewritten, waiting[Rewritten], info.Mode().Perm()); err != nil {
		return nil, err
	}
	dropFromCache(waiting[Original])
	dropFromCache(waiting[Rewritten])
	return func(side Side, run func(bindmount.Command, []string) error) error {
		if err := os.Rename(waiting[side], session.Copy); err != nil {
			return err
		}
		err := session.Lend(func(c bindmount.Command) error { return run(c, []string{session.Copy}) })
		return cmp.Or(err, os.Rename(session.Copy, waiting[side]))
	}, nil
}

func copyFile(from, to string, mode os.FileMode) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return cmp.Or(err, out.Chmod(mode), out.Close())
}
