// Package execwatch finds the files whose code a command and its descendants map.
//
// The command gets a seccomp filter that holds a few system calls until we have looked at the
// process. That needs no privilege and no variable in the environment, sees static programs and
// libraries that are unloaded again, and leaves ptrace free for the command's own use.
package execwatch

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Seen is what a command mapped.
type Seen struct {
	// Files are absolute paths without symbolic links, in order.
	Files []string
	// Closed are the names of the processes that we were not allowed to look into.
	Closed []string
}

// Watcher watches one command. The zero value is ready.
type Watcher struct {
	files, closed map[string]bool
	// Closing quit ends the goroutine, which then closes done.
	quit *os.File
	done chan struct{}
}

// Start is cmd.Start. Once Stop is called, none of the command's processes can load further code.
func (w *Watcher) Start(cmd *exec.Cmd) error {
	started := make(chan error)
	go func() {
		// A filter belongs to a thread, and passes to its children. This one stays locked, and so ends here.
		runtime.LockOSThread()
		listener, err := installFilter()
		if err != nil {
			started <- fmt.Errorf("cannot watch which files it loads (seccomp: %w); that takes Linux 5.5, or else give a recording of perf's", err)
			return
		}
		if err := w.listen(listener); err != nil {
			started <- err
			return
		}
		started <- cmd.Start()
	}()
	return <-started
}

// Stop returns what was seen.
func (w *Watcher) Stop() Seen {
	if w.quit != nil {
		w.quit.Close()
		<-w.done
	}
	return Seen{Files: slices.Sorted(maps.Keys(w.files)), Closed: slices.Sorted(maps.Keys(w.closed))}
}

func (w *Watcher) listen(l listener) error {
	quitting, quit, err := os.Pipe()
	if err != nil {
		l.close()
		return err
	}
	*w = Watcher{files: map[string]bool{}, closed: map[string]bool{}, quit: quit, done: make(chan struct{})}
	go func() {
		defer close(w.done)
		defer quitting.Close()
		defer l.close()
		for l.await(quitting) {
			if call, err := l.receive(); err == nil {
				w.look(call)
				l.resume(call)
			}
		}
	}()
	return nil
}

func (w *Watcher) look(call *heldCall) {
	proc := fmt.Sprint("/proc/", call.Thread)
	var paths []string
	var err error
	if call.Number == unix.SYS_MMAP {
		paths = make([]string, 1)
		paths[0], err = os.Readlink(fmt.Sprint(proc, "/fd/", int32(call.Args[mmapFile])))
	} else {
		paths, err = mappedCode(proc)
	}
	if errors.Is(err, fs.ErrPermission) {
		name, _ := os.ReadFile(proc + "/comm")
		w.closed[strings.TrimSpace(string(name))] = true
	}
	for _, path := range paths {
		if strings.HasPrefix(path, "/") && !strings.HasSuffix(path, " (deleted)") {
			w.files[path] = true
		}
	}
}

func mappedCode(proc string) (paths []string, err error) {
	mappings, err := os.ReadFile(proc + "/maps")
	for line := range strings.Lines(string(mappings)) {
		start := strings.IndexByte(line, '/')
		if start > 0 && strings.Contains(strings.Fields(line)[1], "x") {
			paths = append(paths, strings.ReplaceAll(strings.TrimSuffix(line[start:], "\n"), `\012`, "\n"))
		}
	}
	return paths, err
}
