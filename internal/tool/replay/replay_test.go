package replay

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
)

func newInput(t *testing.T, source io.Reader) *Input {
	in, err := New(source, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(in.Close)
	return in
}

// read is a run that takes up to size bytes.
func read(in *Input, size int64) (text string, err error) {
	err = in.With(func(stdin *os.File) error {
		data, err := io.ReadAll(io.LimitReader(stdin, size))
		text = string(data)
		return err
	})
	return text, err
}

func TestRunsGetTheSameOfAnEndlessStream(t *testing.T) {
	in := newInput(t, rand.Reader)
	var known string
	for _, size := range []int64{10, 1 << 20, 0, 2 << 20} {
		got, err := read(in, size)
		common := min(len(got), len(known))
		if err != nil || int64(len(got)) != size || got[:common] != known[:common] {
			t.Fatalf("asked for %d bytes, got %d, or others than before (%v)", size, len(got), err)
		}
		known = max(known, got)
	}
}

func TestFileIsRewoundToWhereItStood(t *testing.T) {
	f, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	f.WriteString("header body")
	f.Seek(int64(len("header ")), io.SeekStart)
	in := newInput(t, f)
	for range 2 {
		if got, err := read(in, 100); got != "body" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestInputThatIsCutShortIsAnError(t *testing.T) {
	var old syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old); err != nil {
		t.Fatal(err)
	}
	const room = 1 << 20
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: old.Max}); err != nil {
		t.Fatal(err)
	}
	defer syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)
	in := newInput(t, strings.NewReader(strings.Repeat("x", 2*room)))
	if got, err := read(in, 2*room); !errors.Is(err, syscall.EFBIG) {
		t.Errorf("got %d of %d bytes, and the error %v", len(got), 2*room, err)
	}
}
