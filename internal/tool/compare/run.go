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

func runOnce(ctx context.Context, c bindmount.Command, stdin *os.File) (outcome, error) {
	stdout, errOut := newDigest()
	stderr, errErr := newDigest()
	var o outcome
	err := cmp.Or(errOut, errErr)
	if err == nil {
		o.Usage, err = bindmount.Measure(ctx, c, stdin, stdout.writer, stderr.writer)
	}
	o.stdout, o.stderr = stdout.finish(), stderr.finish()
	o.status = fmt.Sprint("status ", o.Status.ExitStatus())
	if o.Status.Signaled() {
		o.status = unix.SignalName(o.Status.Signal())
	}
	return o, err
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
