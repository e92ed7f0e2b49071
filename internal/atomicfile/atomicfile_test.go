package atomicfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// inEmptyFolder also makes that folder the temporary one, to show what is left behind.
func inEmptyFolder(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("TMPDIR", dir)
}

func stage(t *testing.T, path string) *File {
	t.Helper()
	f, err := Create(path, 0o775)
	must(t, err)
	_, err = f.WriteString("new")
	must(t, err)
	return f
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func wantMode(t *testing.T, path string, mask, want fs.FileMode) {
	t.Helper()
	info, err := os.Lstat(path)
	must(t, err)
	if info.Mode()&mask != want {
		t.Errorf("%s has mode %v, want %v", path, info.Mode(), want)
	}
}

func wantFiles(t *testing.T, want int) {
	t.Helper()
	if entries, err := os.ReadDir("."); err != nil || len(entries) != want {
		t.Errorf("folder holds %v, %v; want %d files", entries, err, want)
	}
}

func TestCommitAndDiscard(t *testing.T) {
	inEmptyFolder(t)
	must(t, os.WriteFile("out", []byte("old"), 0o600))
	stage(t, "out").Discard()
	f := stage(t, "out")
	wantContent(t, "out", "old")
	must(t, f.Commit())
	f.Discard()
	wantContent(t, "out", "new")
	wantMode(t, "out", fs.ModePerm, 0o600)
	wantFiles(t, 1)
}

func TestLinksSurvive(t *testing.T) {
	inEmptyFolder(t)
	must(t, os.MkdirAll("a/b", 0o755), os.Symlink("a/b", "deep"),
		os.Symlink("deep/../real", "second"), os.Symlink("second", "first"))
	for range 2 { // first dangling, then not
		if !Overwrites("first", "a/real") || Overwrites("first", "real") {
			t.Error("Overwrites does not follow the links")
		}
		must(t, stage(t, "first").Commit())
		wantContent(t, "a/real", "new")
		wantMode(t, "first", fs.ModeType, fs.ModeSymlink)
		wantMode(t, "second", fs.ModeType, fs.ModeSymlink)
	}
}

func TestPipeIsWrittenTo(t *testing.T) {
	inEmptyFolder(t)
	must(t, syscall.Mkfifo("pipe", 0o600))
	reader, err := os.OpenFile("pipe", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer reader.Close()
	must(t, stage(t, "pipe").Commit())
	if got, err := io.ReadAll(reader); err != nil || string(got) != "new" {
		t.Errorf("read %q, %v", got, err)
	}
	if Overwrites("pipe", "pipe") {
		t.Error("a pipe cannot be overwritten")
	}
	wantMode(t, "pipe", fs.ModeType|fs.ModePerm, fs.ModeNamedPipe|0o600)
	wantFiles(t, 1)
}

func TestOpenDescriptorIsAppendedTo(t *testing.T) {
	inEmptyFolder(t)
	log, err := os.Create("log")
	must(t, err)
	defer log.Close()
	_, err = log.WriteString("old ")
	must(t, err, stage(t, fmt.Sprintf("/dev/fd/%d", log.Fd())).Commit())
	wantContent(t, "log", "old new")
}

func TestErrorsNameTheDestination(t *testing.T) {
	inEmptyFolder(t)
	must(t, os.Mkdir("dir", 0o755), os.Symlink("loop", "loop"))
	for path, cause := range map[string]string{
		"dir":      "is a directory",
		"missing/": "no such file or directory",
		"no/out":   "no such file or directory",
		"loop":     "too many levels of symbolic links",
	} {
		if _, err := Create(path, 0o644); err == nil || err.Error() != "cannot write "+path+": "+cause {
			t.Errorf("%s: %v", path, err)
		}
	}
	f := stage(t, "out")
	must(t, f.Close())
	_, writeErr := f.WriteString("late")
	for _, err := range []error{writeErr, f.Commit()} {
		if err == nil || !strings.Contains(err.Error(), " out: ") || strings.Contains(err.Error(), ".gobolt") {
			t.Errorf("error %v", err)
		}
	}
	wantFiles(t, 2)
}

func TestNothingHasANameBeforeCommit(t *testing.T) {
	inEmptyFolder(t)
	defer syscall.Umask(syscall.Umask(0o027))
	var s Set
	must(t, s.Write("out", []byte("new"), 0o666), s.Write("folder/part", []byte("new"), 0o666))
	wantFiles(t, 0)
	must(t, s.Commit())
	wantContent(t, "folder/part", "new")
	wantMode(t, "out", fs.ModePerm, 0o640)
}

func TestSetIsUndoneIfAnyFileFails(t *testing.T) {
	names := []string{"first", "old", "new", "folder/part", "last"}
	for _, bad := range []string{"first", "new", "last"} {
		inEmptyFolder(t)
		must(t, os.WriteFile("old", []byte("old"), 0o600))
		var s Set
		for _, name := range names {
			must(t, s.Write(name, []byte("new"), 0o666))
		}
		must(t, os.Mkdir(bad, 0o755))
		if err := s.Commit(); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("%s: got %v", bad, err)
		}
		wantContent(t, "old", "old")
		wantFiles(t, 2)
	}
}

func TestSetMayHaveMoreFilesThanCanBeOpen(t *testing.T) {
	inEmptyFolder(t)
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit), syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: limit.Max}))
	defer syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
	for _, content := range []string{"old", "new"} {
		var s Set
		for i := range 100 {
			must(t, s.Write(fmt.Sprint("folder/", i), []byte(content), 0o666))
		}
		must(t, s.Commit())
		wantFiles(t, 1)
	}
	t.Chdir("folder")
	wantContent(t, "99", "new")
	wantFiles(t, 100)
}
