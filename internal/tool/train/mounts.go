package train

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/ldcache"
	"github.com/gobolt/gobolt/internal/tool/bindmount"
)

// gainsPrivilege finds a command that starts one of the usual set-user-ID programs.
var gainsPrivilege = regexp.MustCompile(`(?:^|[;&|(\n])\s*(?:\S*/)?(sudo|doas|su|pkexec)\s`)

// checkMounting says why command cannot run with a copy mounted over file, or returns nil.
func checkMounting(file, command string) error {
	if found := gainsPrivilege.FindStringSubmatch(command); found != nil && os.Geteuid() != 0 {
		return fmt.Errorf("%s does not work in a user namespace", found[1])
	}
	return bindmount.Check(file)
}

// planMounts puts the copy under each name of the input.
func (s *Session) planMounts(f *input.File) error {
	s.mounts = Copy{Path: s.Copy, Original: s.file}.mounts()
	if s.isProgram {
		return nil
	}
	cache := s.cacheWithLibrary(f)
	if cache == nil {
		return nil
	}
	path := filepath.Join(s.scratch.public, "ld.so.cache")
	s.mounts = append(s.mounts, bindmount.Mount{Source: path, Target: ldcache.Path})
	return writeFile(path, cache, 0o644)
}

// cacheWithLibrary returns a cache for glibc's loader in which a library that is not installed
// seems to be. It is nil if the library is listed already, or there is no cache to add to.
// LD_LIBRARY_PATH would also lead to the library's neighbours, or give it another $ORIGIN.
func (s *Session) cacheWithLibrary(f *input.File) []byte {
	data, err := os.ReadFile(ldcache.Path)
	if err != nil {
		return nil
	}
	cache, err := ldcache.Parse(data)
	machine := elf.Machine(f.Header.Machine)
	name := s.soname(f)
	if err != nil || atomicfile.SameFile(cache.Lookup(machine, name), s.file) {
		return nil
	}
	data, _ = cache.With(machine, name, s.given)
	return data
}

// soname is the name that programs ask for.
func (s *Session) soname(f *input.File) string {
	if name := dynamicString(f, elf.DT_SONAME); name != "" {
		return name
	}
	return filepath.Base(s.given)
}

func dynamicString(f *input.File, tag elf.DynTag) string {
	entry := f.DynamicEntry(tag)
	names := f.Dynsyms.Strings
	if entry == nil || names == nil || entry.Value >= uint64(len(names.Data)) {
		return ""
	}
	return f.Dynsyms.Name(&input.Symbol{NameOffset: uint32(entry.Value)})
}
