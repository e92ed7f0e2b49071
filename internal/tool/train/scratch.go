package train

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/tool/bindmount"
)

// scratch is a temporary folder that goes away even if this process is killed.
type scratch struct {
	// Other users can enter public, but not list it. mirror is yet to be made.
	root, private, public, mirror string

	// mark is that of the commands that run here. Their clients have the next.
	mark mark

	sweeper *exec.Cmd
	alive   io.Closer // the sweeper starts work when this closes, as it does if we are killed
}

// sweep ends the processes of the commands. It spares the files that a command has written in the mirror. A copy there is a hard link.
const sweep = `read -r _
[ /proc/self -ef /proc/$$ ] && grep -ls -e " $2 " -e " $3 " /proc/[0-9]*/limits | while IFS=/ read -r _ _ pid _; do kill -KILL "$pid"; done 2>/dev/null
find "$1"/mirror* -type l -delete
for copy in "$1"/private/* "$1"/private/.[!.]*; do find "$1/mirror" -samefile "$copy" -delete; done
rm -rf "$1/private" "$1/public"
find "$1" -depth -type d -empty -delete`

func newScratch(runsPrograms bool) (*scratch, error) {
	root, err := makeRoot(runsPrograms)
	if err != nil {
		return nil, err
	}
	s := &scratch{mark: newMark(), root: root, private: root + "/private", public: root + "/public", mirror: root + "/mirror"}
	err = errors.Join(os.Chmod(root, 0o711), makeFolder(s.private, 0o700), makeFolder(s.public, 0o711))
	if err == nil {
		err = s.startSweeper()
	}
	if err != nil {
		os.RemoveAll(root)
		return nil, err
	}
	return s, nil
}

func (s *scratch) clientMark() mark { return s.mark + 1 }

// newProfile makes an empty file to count into. The command may change to any user, so only its name guards it.
func (s *scratch) newProfile() (string, error) {
	path := filepath.Join(s.public, rand.Text())
	return path, writeFile(path, nil, 0o666)
}

func (s *scratch) startSweeper() (err error) {
	s.sweeper = exec.Command("/bin/sh", "-c", sweep, "sh", s.root, fmt.Sprint(s.mark), fmt.Sprint(s.clientMark()))
	s.sweeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of signals to our group
	s.alive, err = s.sweeper.StdinPipe()
	if err != nil {
		return err
	}
	return s.sweeper.Start()
}

// remove leaves only a mirror that could not be dismantled.
func (s *scratch) remove() {
	os.RemoveAll(s.private)
	os.RemoveAll(s.public)
	os.Remove(s.root)
	s.sweeper.Process.Kill()
	s.sweeper.Wait()
}

// makeRoot makes a temporary folder whose path needs no quoting. Root's command
// may change to another user, so root prefers a folder that all users can reach.
func makeRoot(runsPrograms bool) (string, error) {
	for _, forAll := range []bool{os.Geteuid() == 0, false} {
		for _, dir := range []string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm"} {
			dir, err := atomicfile.Resolve(dir)
			usable := err == nil && isPlain(dir) && (!runsPrograms || bindmount.AllowsPrograms(dir))
			if !usable || forAll && !isOpenToAll(dir) {
				continue
			}
			if root, err := os.MkdirTemp(dir, "gobolt-train-"); err == nil {
				return root, nil
			}
		}
	}
	return "", errors.New("no temporary folder can hold a copy; " +
		"set TMPDIR to a writable one that allows programs to run, and whose path needs no quoting")
}

func isOpenToAll(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&0o001 != 0 && (dir == "/" || isOpenToAll(filepath.Dir(dir)))
}

// makeFolder and writeFile give exactly that mode, whatever the umask.
func makeFolder(path string, mode fs.FileMode) error {
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

func writeFile(path string, content []byte, mode fs.FileMode) error {
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}
