package rewrite

import (
	"debug/elf"
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/emit"
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/inithook"
	"github.com/gobolt/gobolt/runtime"
)

// checksumSection is the section by which a file with the hook for huge pages is known.
const checksumSection = ".gobolt.hugify"

// errHugified is for a second rewrite, which would move the code from under the hook.
var errHugified = errors.New("was optimized with " + hint.Hugify + ", whose hook is tied to its layout; use the file that it was made from")

// hugifying is the addition of the start-up hook that puts the hot code on huge pages.
type hugifying struct {
	machine runtime.Machine
	hook    *inithook.Hook

	// These stay zero if no hot code moved.
	routines *runtime.Routines
	checksum *output.Section
	code     addr.OutRange // what the hook copies
}

func newHugifying(p *program.Program) (_ *hugifying, err error) {
	if !p.HasStartUp {
		return nil, errors.New("is a kernel, which chooses the pages for its code itself; leave out " + hint.Hugify)
	}
	var h hugifying
	h.hook, err = inithook.Find(p.File, p.Arch, inithook.EntryPoint)
	if err != nil {
		return nil, fmt.Errorf(hint.Hugify+" needs a start-up hook: %w", err)
	}
	h.machine, err = runtime.For(p.Arch)
	return &h, err
}

func (h *hugifying) load(out *table.Output, placement *emit.Placement) (err error) {
	pages := placement.HugePages
	if pages.Size() == 0 {
		out.Warn("no hot code moved, so " + hint.Hugify + " has no effect")
		return nil
	}
	plan := &runtime.HugePlan{Resume: out.Map.Pointer(h.hook.Target), AtEntry: h.hook.Kind == inithook.EntryPoint, Pages: pages,
		InFile: placement.AlignedInFile, Guarded: out.Program.DemandsMarks}
	for _, segment := range out.Added {
		if segment.Start == pages.Start {
			plan.CodeEnd = min(segment.End, pages.End)
		}
	}
	h.code = addr.OutRange{Start: pages.Start, End: plan.CodeEnd}
	h.checksum = &output.Section{Name: checksumSection, Type: elf.SHT_PROGBITS, Align: 8, Data: runtime.Checksum(nil)}
	out.Load(h.checksum)

	code := newRuntimeSection()
	plan.At = out.Next(code.Flags, code.Align)
	plan.Checksum = h.checksum.Addr
	h.routines, err = h.machine.LinkHugify(plan)
	if err != nil {
		return err
	}
	code.Data = h.routines.Bytes
	out.Load(code)
	describeRoutines(out, h.routines)
	return nil
}

func (h *hugifying) finish(out *table.Output) {
	if h.routines == nil {
		return
	}
	// The gaps between sections are zeros in the file.
	loaded := make([]byte, h.code.Size())
	for _, s := range out.Sections {
		if s.IsCode() && h.code.Contains(s.Addr) {
			copy(loaded[s.Addr-h.code.Start:], s.Data)
		}
	}
	copy(h.checksum.Data, runtime.Checksum(loaded))
	h.hook.Install(out, h.routines.Hook)
}

// askForAlignment has the file loaded at a multiple of the huge page. Loaders go by the largest
// alignment of any segment. That of the first costs no padding, as its address and offset agree.
func askForAlignment(img *output.Image) {
	for i := range img.Headers {
		if h := &img.Headers[i]; h.Type == elf.PT_LOAD {
			if h.Offset == 0 && h.Addr%runtime.HugePage == 0 {
				h.Align = max(h.Align, runtime.HugePage)
			}
			return
		}
	}
}
