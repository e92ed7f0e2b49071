package compare

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gobolt/gobolt/internal/tool/bindmount"
)

// outcome is one run. Its texts are equal if what they describe is.
type outcome struct {
	bindmount.Usage
	status, stdout, stderr string
}

func runOnce(ctx context.Context, c bindmount.Command, input *input) (outcome, error) {
	stdin, stopInput, err := input.open()
	if err != nil {
		return outcome{}, err
	}
	stdout, errOut := newDigest()
	stderr, errErr := newDigest()
	var o outcome
	err = cmp.Or(errOut, errErr)
	if err == nil {
		o.Usage, err = bindmount.Measure(ctx, c, stdin, stdout.writer, stderr.writer)
	}
	o.stdout, o.stderr = stdout.finish(), stderr.finish()
	o.status = fmt.Sprint("status ", o.Status.ExitStatus())
	if o.Status.Signaled() {
		o.status = unix.SignalName(o.Status.Signal())
	}
	return o, cmp.Or(err, stopInput())
}

// digest is a pipe of which only a description is kept.
type digest struct {
	reader, writer *os.File
	description    chan string
}

func newDigest() (*digest, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	d := &digest{reader, writer, make(chan string, 1)}
	go func() {
		const shown = 60
		start, _ := io.ReadAll(io.LimitReader(reader, shown))
		hash := crc32.NewIEEE() // a slower one would hold up the command
		hash.Write(start)
		rest, _ := io.Copy(hash, reader)
		if rest == 0 {
			d.description <- fmt.Sprintf("%q", start)
		} else {
			d.description <- fmt.Sprintf("%d bytes with CRC %08x", shown+rest, hash.Sum32())
		}
	}()
	return d, nil
}

func (d *digest) finish() string {
	if d == nil {
		return ""
	}
	defer d.reader.Close()
	d.writer.Close()
	// The command may have handed the pipe to a service.
	d.reader.SetReadDeadline(time.Now().Add(2 * time.Second))
	return <-d.description
}

// watch is an inotify descriptor, or noWatch.
type watch int

const noWatch watch = -1

// watchOpening watches files if that is wanted, and the system allows it.
func watchOpening(files []string, wanted bool) watch {
	if !wanted {
		return noWatch
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return noWatch
	}
	for _, file := range files {
		if _, err := unix.InotifyAddWatch(fd, file, unix.IN_OPEN|unix.IN_ACCESS); err != nil {
			unix.Close(fd)
			return noWatch
		}
	}
	return watch(fd)
}

func (w watch) sawNothing() bool {
	if w == noWatch {
		return false
	}
	_, err := unix.Read(int(w), make([]byte, 4096))
	return err == unix.EAGAIN
}

func (w watch) close() {
	if w != noWatch {
		unix.Close(int(w))
	}
}
