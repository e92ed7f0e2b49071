package train

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/isa"
)

// auditor is an instruction set that can write the code of an auditing library.
type auditor interface {
	LoaderAudit(name string, device, inode uint64, replacement string) (code []byte, version, search int)
}

// redirectLoader makes the command's processes load the copy wherever they would load the library.
//
// glibc asks an auditing library about each name and each path that it tries, so
// that also catches DT_RPATH and dlopen. LD_PRELOAD would instead run the
// library's constructors in every process, and change which symbols win.
// musl has no auditing, but searches LD_LIBRARY_PATH before all else.
func (s *Session) redirectLoader(f *elffile.File, arch isa.Arch, input string) error {
	writer, ok := arch.(auditor)
	if !ok {
		return fmt.Errorf("%s libraries cannot be trained; use 'gobolt instrument'", arch.Name())
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(input, &stat); err != nil {
		return err
	}
	name := soname(f)
	if name == "" {
		name = filepath.Base(input)
	}
	code, version, search := writer.LoaderAudit(name, uint64(stat.Dev), stat.Ino, s.named)
	library, err := auditLibrary(f, arch.PageSize(), code, version, search)
	if err != nil {
		return err
	}
	audit, searched := filepath.Join(s.root, "audit.so"), filepath.Join(s.root, "lib")
	if err := os.WriteFile(audit, library, 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(searched, 0o700); err != nil {
		return err
	}
	s.env = append(s.env, auditSetting(f, audit), prepended("LD_LIBRARY_PATH", searched))
	return os.Symlink(s.Copy, filepath.Join(searched, filepath.Base(name)))
}

// auditSetting returns the variable that names the auditing library. The loader of the shell, and of
// all else that is native, would complain of a library for another machine. So that one is left to
// qemu-user, which sets the variables in QEMU_SET_ENV only for the program that it runs.
func auditSetting(library *elffile.File, audit string) string {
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
func isNative(f *elffile.File) bool {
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

func soname(f *elffile.File) string {
	entry, names := f.DynamicEntry(elf.DT_SONAME), f.Dynsyms.Strings
	if entry == nil || names == nil || entry.Value >= uint64(len(names.Data)) {
		return ""
	}
	return f.Dynsyms.Name(&elffile.Symbol{NameOffset: uint32(entry.Value)})
}

// auditHead is all of an auditing library but its code, which starts on the next page.
type auditHead struct {
	Header   elf.Header64
	Segments [4]elf.Prog64
	Dynamic  [6]elf.Dyn64
	Symbols  [3]elf.Sym64
	Hash     [6]uint32
	Names    [32]byte
}

// auditLibrary wraps code in a shared library for the same machine as like.
func auditLibrary(like *elffile.File, page uint64, code []byte, version, search int) ([]byte, error) {
	var h auditHead
	segmentsAt := uint64(binary.Size(h.Header))
	dynamicAt := segmentsAt + uint64(binary.Size(h.Segments))
	symbolsAt := dynamicAt + uint64(binary.Size(h.Dynamic))
	hashAt := symbolsAt + uint64(binary.Size(h.Symbols))
	namesAt := hashAt + uint64(binary.Size(h.Hash))

	h.Header = elf.Header64{Ident: like.Header.Ident, Type: uint16(elf.ET_DYN), Machine: like.Header.Machine,
		Version: uint32(elf.EV_CURRENT), Flags: like.Header.Flags, Phoff: segmentsAt, Ehsize: uint16(segmentsAt),
		Phentsize: uint16(binary.Size(h.Segments[0])), Phnum: uint16(len(h.Segments))}
	segment := func(t elf.ProgType, flags elf.ProgFlag, at, size, align uint64) elf.Prog64 {
		return elf.Prog64{Type: uint32(t), Flags: uint32(elf.PF_R | flags), Off: at, Vaddr: at, Filesz: size, Memsz: size, Align: align}
	}
	h.Segments = [...]elf.Prog64{
		segment(elf.PT_LOAD, elf.PF_W, 0, uint64(binary.Size(h)), page),
		segment(elf.PT_LOAD, elf.PF_X, page, uint64(len(code)), page),
		segment(elf.PT_DYNAMIC, elf.PF_W, dynamicAt, symbolsAt-dynamicAt, 8),
		segment(elf.PT_GNU_STACK, elf.PF_W, 0, 0, 16),
	}
	h.Dynamic = [len(h.Dynamic)]elf.Dyn64{
		{Tag: int64(elf.DT_HASH), Val: hashAt},
		{Tag: int64(elf.DT_SYMTAB), Val: symbolsAt},
		{Tag: int64(elf.DT_SYMENT), Val: elffile.SymbolSize},
		{Tag: int64(elf.DT_STRTAB), Val: namesAt},
		{Tag: int64(elf.DT_STRSZ), Val: uint64(len(h.Names))},
	}
	nameAt := 1
	export := func(name string, offset int) elf.Sym64 {
		symbol := elf.Sym64{Name: uint32(nameAt), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Shndx: 1, Value: page + uint64(offset)}
		nameAt += copy(h.Names[nameAt:], name) + 1
		return symbol
	}
	h.Symbols[1], h.Symbols[2] = export("la_version", version), export("la_objsearch", search)
	// One bucket and three chain links: the bucket holds symbol 1, which leads to symbol 2.
	h.Hash = [...]uint32{1, 3, 1, 0, 2, 0}

	file := make([]byte, page)
	_, err := binary.Encode(file, like.Order, &h)
	return append(file, code...), err
}
