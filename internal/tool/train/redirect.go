package train

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/isa/machines"
	"github.com/gobolt/gobolt/runtime"
)

// auditor is an instruction set that can write the code of an auditing library.
type auditor interface {
	LoaderAudit(name string, device, inode uint64, replacement string) (code []byte, version, search int)
}

// leadToMirror sets the variables by which the command's processes find the copy in the mirror.
func (s *Session) leadToMirror(f *input.File) error {
	named := newMirror(s.scratch.mirror).of(s.given)
	searched := filepath.Join(s.scratch.public, "searched")
	if err := makeFolder(searched, 0o755); err != nil {
		return err
	}
	if !s.isProgram {
		return s.redirectLoader(f, named, searched)
	}
	if strings.Contains(s.command, placeholder) {
		return nil
	}
	if err := s.redirectSearch(named, searched); err != nil {
		return err
	}
	return s.redirectStart(f, named)
}

// redirectSearch makes each name under which PATH leads to the program lead to named.
func (s *Session) redirectSearch(named, searched string) error {
	s.env = append(s.env, prepended("PATH", searched))
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if !atomicfile.SameFile(filepath.Join(dir, entry.Name()), s.file) {
				continue
			}
			if found, _ := exec.LookPath(entry.Name()); !atomicfile.SameFile(found, s.file) {
				continue
			}
			if err := os.Symlink(named, filepath.Join(searched, entry.Name())); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}

// redirectStart catches a program that is started by its path, as from a script. A preloaded
// library executes named in its stead, before any code of the program has run. That takes glibc.
func (s *Session) redirectStart(f *input.File, named string) error {
	interpreter := f.Segment(elf.PT_INTERP)
	if interpreter == nil || !isNative(f) || !bytes.Contains(f.BytesAt(interpreter.Addr, int(interpreter.FileSize)), []byte("ld-linux")) {
		return nil
	}
	arch, err := machines.For(f)
	if err != nil {
		return err
	}
	machine, err := runtime.For(arch)
	if err != nil {
		return err
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(s.file, &stat); err != nil {
		return err
	}
	code, err := machine.LinkRelaunch(runtime.Relaunch{Device: uint64(stat.Dev), Inode: stat.Ino, Replacement: named})
	if err != nil {
		return err
	}
	library, err := helperLibrary(f, arch.PageSize(), code)
	if err != nil {
		return err
	}
	path := filepath.Join(s.scratch.public, "relaunch.so")
	// AddressSanitizer would refuse to run behind a preloaded library.
	s.env = append(s.env, prepended("LD_PRELOAD", path), prepended("ASAN_OPTIONS", "verify_asan_link_order=0"))
	return writeFile(path, library, 0o755)
}

// redirectLoader makes the command's processes load named wherever they would load the library.
//
// glibc asks an auditing library about each name and each path that it tries, so
// that also catches DT_RPATH and dlopen. LD_PRELOAD would instead run the
// library's constructors in every process, and change which symbols win.
// musl has no auditing, but searches LD_LIBRARY_PATH before all else.
func (s *Session) redirectLoader(f *input.File, named, searched string) error {
	arch, err := machines.For(f)
	if err != nil {
		return err
	}
	writer, ok := arch.(auditor)
	if !ok {
		return fmt.Errorf("%s libraries cannot be trained; use %s", arch.Name(), hint.Instrument)
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(s.file, &stat); err != nil {
		return err
	}
	name := s.soname(f)
	code, version, search := writer.LoaderAudit(name, uint64(stat.Dev), stat.Ino, named)
	library, err := helperLibrary(f, arch.PageSize(), code, export{"la_version", version}, export{"la_objsearch", search})
	if err != nil {
		return err
	}
	audit := filepath.Join(s.scratch.public, "audit.so")
	if err := writeFile(audit, library, 0o755); err != nil {
		return err
	}
	path := searched
	// $ORIGIN is the folder in which the library was found, so it must be found among its neighbours.
	usesOrigin := strings.Contains(dynamicString(f, elf.DT_RUNPATH)+dynamicString(f, elf.DT_RPATH), "ORIGIN")
	if usesOrigin && !strings.ContainsAny(named, ":;") {
		path = filepath.Dir(named) + ":" + searched
	}
	s.env = append(s.env, auditSetting(f, audit), prepended("LD_LIBRARY_PATH", path), staticTLSSetting(f))
	return os.Symlink(named, filepath.Join(searched, filepath.Base(name)))
}

// staticTLSSetting makes room for initial-exec thread-local storage. With an auditor, glibc fixes
// the size of that room before it has seen the libraries. The room comes out of each thread's stack.
func staticTLSSetting(library *input.File) string {
	room := uint64(8 << 10) // for other libraries, such as an allocator
	if tls := library.Segment(elf.PT_TLS); tls != nil {
		room += tls.MemSize + tls.Align
	}
	return prepended("GLIBC_TUNABLES", fmt.Sprint("glibc.rtld.optional_static_tls=", room))
}

// auditSetting returns the variable that names the auditing library. The loader of the shell, and of
// all else that is native, would complain of a library for another machine. So that one is left to
// qemu-user, which sets the variables in QEMU_SET_ENV only for the program that it runs.
func auditSetting(library *input.File, audit string) string {
	if isNative(library) {
		return prepended("LD_AUDIT", audit)
	}
	settings := "LD_AUDIT=" + audit
	if old := os.Getenv("QEMU_SET_ENV"); old != "" {
		settings = old + "," + settings
	}
	return "QEMU_SET_ENV=" + settings
}

// isNative goes by the shell, as gobolt itself may be running in an emulator.
func isNative(f *input.File) bool {
	shell, err := elf.Open("/bin/sh")
	if err != nil {
		return true
	}
	defer shell.Close()
	return shell.Machine == elf.Machine(f.Header.Machine)
}

func prepended(variable, path string) string {
	if old := os.Getenv(variable); old != "" {
		path += ":" + old
	}
	return variable + "=" + path
}
