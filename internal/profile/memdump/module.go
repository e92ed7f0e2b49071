package memdump

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/table/kernel"
	"github.com/gobolt/gobolt/internal/table/kernel/module"
)

// sysModules has a folder for each loaded module.
const sysModules = "/sys/module"

// loadable is what it takes to find an instrumented module. The loader places each of its sections apart.
type loadable struct {
	name string
	// text is the module's .text, at the locator's addresses.
	text addr.OutRange
}

// CountersSize returns the bytes that a file's probes count in, which is 0 unless it is an instrumented kernel or module.
func CountersSize(f *input.File) (uint64, error) {
	locator, description := f.Section(LocatorSection), f.Section(DescriptionSection)
	if locator == nil || description == nil {
		return 0, nil
	}
	l, err := ReadLocator(locator.Data, description.Data)
	if err != nil {
		return 0, err
	}
	return l.countsSize(), nil
}

func newLoadable(f *input.File) (*loadable, error) {
	name, stored := module.Name(f), f.Object.Section(".text")
	if name == "" || strings.ContainsAny(name, "/.") || stored == nil {
		return nil, errors.New("its .modinfo gives no name by which to find the loaded module")
	}
	start := f.Section(".text").Start.Unmoved()
	return &loadable{name, addr.OutRange{Start: start, End: start + addr.Out(stored.Size())}}, nil
}

// sectionAddress returns where the loader has put a section. folder is the module's in sysfs.
func sectionAddress(folder, section string) (uint64, error) {
	text, err := os.ReadFile(filepath.Join(folder, "sections", section))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, errors.New("the module that is loaded is not instrumented, or the kernel has no CONFIG_KALLSYMS; unload it, and load this file")
	}
	if err != nil {
		return 0, err
	}
	at, err := strconv.ParseUint(strings.TrimSpace(string(text)), 0, 64)
	if err != nil || at < kernelMap {
		return 0, errors.New("the kernel hides the addresses of modules; run as root, with kernel.kptr_restrict below 2")
	}
	return at, nil
}

// moduleSnapshot reads a module's counts from the running kernel's memory. modules is sysModules.
func (l *Locator) moduleSnapshot(file io.ReaderAt, size int64, modules string) (*Snapshot, error) {
	folder := filepath.Join(modules, l.module.name)
	load, err := loadOf(folder)
	if err != nil {
		return nil, fmt.Errorf("the module %q is not loaded; its counts last only until it is unloaded", l.module.name)
	}
	counters, err := sectionAddress(folder, kernel.ModuleCounters)
	if err != nil {
		return nil, err
	}
	text, err := sectionAddress(folder, ".text")
	if err != nil {
		return nil, err
	}
	d, err := openDump(file, size)
	if err != nil {
		return nil, unreadable(err)
	}
	textShift := text - uint64(l.module.text.Start)
	id := make([]byte, len(l.ID.Bytes))
	if err := d.read(id, uint64(l.ID.At)+textShift); err != nil {
		return nil, unreadable(err)
	}
	if !bytes.Equal(id, l.ID.Bytes) {
		return nil, errors.New("the module that is loaded was instrumented differently; name the very file that was loaded")
	}
	s := &Snapshot{id: sha256.Sum256(id), Counts: make([]byte, l.countsSize()), tableOffset: l.tableOffset()}
	s.textLead = textShift - (counters - uint64(l.Counters.Start))
	if err := d.read(s.Counts, counters); err != nil {
		return nil, unreadable(err)
	}
	if now, err := loadOf(folder); err != nil || now != load {
		return nil, errors.New("the module was unloaded while its counts were read")
	}
	s.boot[1] = signOf(binary.LittleEndian.AppendUint64(nil, load))
	return s, nil
}

// loadOf tells one load of a module from the next, as sysfs gives each new folder a new number.
func loadOf(folder string) (uint64, error) {
	var info unix.Stat_t
	err := unix.Stat(folder, &info)
	return info.Ino, err
}
