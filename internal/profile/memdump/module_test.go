package memdump

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

func TestModuleSnapshot(t *testing.T) {
	const text, counters, loadedText, loadedCounters = 0xffffffffa0000000, 0xffffffffe0000000, 0xffffffffc0004000, 0xffffffffc0001000
	l := &Locator{Counters: addr.OutRange{Start: counters, End: counters + 16}, ID: Mark{At: text + 32},
		module: &loadable{"small", addr.OutRange{Start: text, End: text + 128}}}
	l.Identify(nil)
	modules := t.TempDir()
	read := func(id []byte) (*Snapshot, error) {
		memory := make([]byte, 0x4000)
		copy(memory, words(7, 9))
		copy(memory[loadedText-loadedCounters+32:], id)
		dump := core("CORE", segment{loadedCounters, ^uint64(0), memory})
		return l.moduleSnapshot(bytes.NewReader(dump), int64(len(dump)), modules)
	}
	mustFail := func(id []byte, want string) {
		t.Helper()
		if _, err := read(id); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
	mustFail(l.ID.Bytes, "not loaded")
	sections := filepath.Join(modules, "small", "sections")
	if err := os.MkdirAll(sections, 0o777); err != nil {
		t.Fatal(err)
	}
	mustFail(l.ID.Bytes, "not instrumented")
	for name, at := range map[string]uint64{".text": loadedText, kernel.ModuleCounters: loadedCounters} {
		if err := os.WriteFile(filepath.Join(sections, name), fmt.Appendf(nil, "%#x\n", at), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	mustFail([]byte(idMagic), "instrumented differently")
	s, err := read(l.ID.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(s.Counts, words(7, 9)) || s.textLead != loadedText-loadedCounters+counters-text {
		t.Errorf("the counts are %x, and the code leads by %#x", s.Counts, s.textLead)
	}
}
