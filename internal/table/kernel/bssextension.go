package kernel

import (
	"debug/elf"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/table"
)

// bssExtension is room for data between .bss and the brk area, which moves up. The
// kernel maps all below _end, reserves all below __end_of_kernel_reserve, and
// clears only .bss and the brk, so the bss extension needs no code of its own. These
// symbols share their addresses with others, and only relocations tell the
// references apart; bssextension_brk.go has what can be done without them.
//
// As a table it comes after all that put something into it.
type bssExtension struct {
	file *input.File
	// brk is nil if the kernel's end is not laid out as expected.
	brk *input.Section
	// above are the sections behind the brk: scratch space for memory encryption.
	above     []*input.Section
	relocated bool
	// limitFields hold __brk_limit, in a kernel without relocations.
	limitFields []addr.In

	end addr.Out // of what it holds
	err error
}

const (
	extensionPage  = 4096
	extensionAlign = 64
	// maxImageSize is the least KERNEL_IMAGE_SIZE, and kernelMap the address from which it counts.
	maxImageSize         = 512 << 20
	kernelMap    addr.In = 0xffffffff80000000
)

// openBSSExtension finds out what room the kernel has behind its .bss.
func openBSSExtension(f *input.File) *bssExtension {
	x := &bssExtension{file: f, relocated: f.Section(".text").Relocs != nil}
	brk := f.Section(".brk")
	if brk == nil || !brk.Loaded() || brk.Start%extensionPage != 0 || brk.Start < kernelMap || brk.End > kernelMap+maxImageSize {
		return x
	}
	for name, want := range map[string]addr.In{"__end_of_kernel_reserve": brk.Start, "__brk_base": brk.Start, "__brk_limit": brk.End, "_end": brk.End} {
		if s := f.Symbols.Lookup(name); s == nil || addr.AlignUp(s.Value, extensionPage) != addr.AlignUp(want, extensionPage) {
			return x
		}
	}
	for _, s := range f.Sections {
		if s.Loaded() && s.End > brk.Start {
			if s.Relocs != nil || slices.ContainsFunc(s.Data, func(b byte) bool { return b != 0 }) || !output.CanGrowAt(f, s.Start) {
				return x
			}
			if s != brk {
				x.above = append(x.above, s)
			}
		}
	}
	x.brk = brk
	x.end = brk.Start.Unmoved()
	if !x.relocated {
		x.findLimitFields()
	}
	return x
}

// hasBSSExtension reports whether moveToBSSExtension may be called.
func (k *Kernel) hasBSSExtension() bool { return k.bssExtension.brk != nil && k.bssExtension.relocated }

// moveToBSSExtension stores read-only data that outgrew its place, as a section of
// that name. The symbols, given by their offsets in it, and all references to
// them will name the new place. data is not copied, and may be filled afterwards.
func (k *Kernel) moveToBSSExtension(out *table.Output, name string, data []byte, symbols map[string]uint64) addr.Out {
	s := k.bssExtension.add(out, &output.Section{Name: name, Align: extensionAlign, Data: data})
	for symbol, offset := range symbols {
		k.bssExtension.moveSymbol(out, symbol, s, s.Addr+addr.Out(offset))
	}
	return s.Addr
}

// growBrk reserves zeroed, writable memory of at most brkRoom bytes, at the
// start of a page. It has a section of its own, which the caller may rename.
func (k *Kernel) growBrk(out *table.Output, size uint64) addr.Out {
	if room := k.brkRoom(); size > room {
		k.bssExtension.err = fmt.Errorf("%d bytes are needed behind the kernel's .bss, and there is room for %d; keep its relocations", size, room)
		return k.bssExtension.end
	}
	return k.bssExtension.add(out, &output.Section{Name: ".gobolt.brk", Flags: elf.SHF_WRITE, Align: extensionPage, Data: make([]byte, size)}).Addr
}

// brkRoom is the most that growBrk can give.
func (k *Kernel) brkRoom() uint64 {
	x := k.bssExtension
	if x.brk == nil || !x.relocated && len(x.limitFields) == 0 {
		return 0
	}
	// Without relocations, most uses of _end stay, and they map up to the end of its huge page.
	top := addr.AlignUp(x.brk.End, hugePage)
	if x.relocated {
		top = kernelMap + maxImageSize
	}
	room := uint64(top - addr.AlignUp(x.brk.End, extensionPage))
	return room - min(room, x.size())
}

// size is how far the brk moves.
func (x *bssExtension) size() uint64 {
	return addr.AlignUp(uint64(x.end-x.brk.Start.Unmoved()), extensionPage)
}

func (x *bssExtension) add(out *table.Output, s *output.Section) *output.Section {
	s.Name = out.FreshName(s.Name)
	s.Type = elf.SHT_PROGBITS
	s.Addr = addr.AlignUp(x.end, s.Align)
	out.Grow(s)
	x.end = s.Range().End
	return s
}

func (x *bssExtension) moveSymbol(out *table.Output, name string, home *output.Section, to addr.Out) {
	s := x.file.Symbols.Lookup(name)
	if s == nil {
		x.err = fmt.Errorf("has no symbol %s; use the file as the linker left it", name)
		return
	}
	out.MoveSymbol(s, home, to)
}

// Read implements table.Table.
func (*bssExtension) Read(*table.Input) error { return nil }

// Write implements table.Table.
func (x *bssExtension) Write(out *table.Output) error {
	if x.err != nil || x.brk == nil || x.size() == 0 {
		return x.err
	}
	size, brk := addr.Out(x.size()), out.Of(x.brk)
	brk.Addr += size
	if brk.Range().End > (kernelMap + maxImageSize).Unmoved() {
		return fmt.Errorf("the kernel would take more than %d MiB; build a smaller one", maxImageSize>>20)
	}
	brk.Type, brk.Data = elf.SHT_NOBITS, nil
	for _, in := range x.above {
		if s := out.Of(in); x.relocated {
			s.Addr += addr.AlignUp(size, hugePage)
			s.Type, s.Data = elf.SHT_NOBITS, nil
		}
	}
	raise := func(name string, by addr.Out) {
		x.moveSymbol(out, name, brk, x.file.Symbols.Lookup(name).Value.Unmoved()+by)
	}
	raise("__brk_limit", size)
	raise("_end", size)
	if !x.relocated {
		raise("__brk_base", 0)
		raise("__end_of_kernel_reserve", 0)
		return x.allocateFromBrk(out)
	}
	raise("__brk_base", size)
	raise("__end_of_kernel_reserve", size)
	return x.patchReferences(out)
}
