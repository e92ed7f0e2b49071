package perf

import (
	"path"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/profile"
)

// moduleName returns the kernel's name for a recorded module, or "". perf gives the path of its file, or else the name in brackets.
func (f *File) moduleName() string {
	name, _, isFile := strings.Cut(path.Base(f.Path), ".ko")
	if !isFile && !strings.HasPrefix(f.Path, "[") {
		return ""
	}
	return strings.ReplaceAll(strings.Trim(name, "[]"), "-", "_")
}

// moduleLocator is for the linked form of a kernel module. Offsets count from the start of the module's
// lasting code, in which the loader puts the sections one after another. Only those in .text are located.
func moduleLocator(f *input.File) locator {
	text := f.Object.Section(".text")
	var start uint64
	for _, s := range f.Object.Sections {
		if s.IsCode() && !strings.HasPrefix(s.Name, ".init") {
			start = addr.AlignUp(start, max(s.Align, 1))
			if s == text {
				break
			}
			start += s.Size()
		}
	}
	return func(offset uint64) addr.In {
		if text == nil || offset-start >= text.Size() {
			return profile.Outside
		}
		return f.Section(".text").Start + addr.In(offset-start)
	}
}
