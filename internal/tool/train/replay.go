package train

import (
	"io"
	"io/fs"
	"os"
	"sync"
)

// Replay gives each run of a command the same standard input.
type Replay struct {
	source io.Reader
	// start is where a regular file stood at first.
	start int64
	// spool, if not nil, has what was read from the source so far. reading is held to add to it.
	spool   *os.File
	reading sync.Mutex
}

// NewReplay reads from source only what a run asks for. A terminal or another device is passed on as it is.
func (g *Group) NewReplay(source io.Reader) (r *Replay, err error) {
	r = &Replay{source: source}
	if file, isFile := source.(*os.File); isFile {
		if info, err := file.Stat(); err != nil || info.Mode().IsRegular() || info.Mode()&fs.ModeDevice != 0 {
			r.start, _ = file.Seek(0, io.SeekCurrent)
			return r, nil
		}
	}
	if source != nil {
		r.spool, err = os.Create(g.NewPath())
	}
	return r, err
}

// With calls run with the input from its start.
func (r *Replay) With(run func(io.Reader) error) error {
	if r.spool == nil {
		if file, isFile := r.source.(*os.File); isFile {
			file.Seek(r.start, io.SeekStart) // fails for a terminal, which has no start
		}
		return run(r.source)
	}
	in, out, err := os.Pipe()
	if err != nil {
		return err
	}
	defer in.Close()
	go r.feed(out)
	return run(in)
}

func (r *Replay) feed(out *os.File) {
	defer out.Close()
	buffer := make([]byte, 64<<10)
	for at := int64(0); ; {
		n, _ := r.spool.ReadAt(buffer, at)
		if n == 0 && !r.extend(at, buffer) {
			return
		}
		if _, err := out.Write(buffer[:n]); err != nil {
			return
		}
		at += int64(n)
	}
}

// extend reports whether the spool may now be longer than size.
func (r *Replay) extend(size int64, buffer []byte) bool {
	r.reading.Lock()
	defer r.reading.Unlock()
	if n, _ := r.spool.ReadAt(buffer[:1], size); n > 0 {
		return true // an earlier run was still waiting for this
	}
	n, errRead := r.source.Read(buffer)
	_, errWrite := r.spool.Write(buffer[:n])
	return errWrite == nil && (n > 0 || errRead == nil)
}

// Close frees the spool.
func (r *Replay) Close() {
	if r.spool != nil {
		r.spool.Close()
	}
}
