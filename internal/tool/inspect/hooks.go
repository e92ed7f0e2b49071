package inspect

import (
	"debug/elf"
	"errors"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/llvmmap"
	"github.com/gobolt/gobolt/internal/isa/machines"
	"github.com/gobolt/gobolt/internal/table/inithook"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

type hookList struct {
	// Hooks has the outcome of each first choice, starting with the default.
	Hooks []hookChoice `json:"hooks"`
	Slots []initSlot   `json:"slots"`
	// Problem is why the slots cannot be read.
	Problem string `json:"problem,omitempty"`
}

type hookChoice struct {
	Asked   string    `json:"asked"`
	Taken   string    `json:"taken,omitempty"`
	Target  *location `json:"target,omitempty"`
	Problem string    `json:"problem,omitempty"`
}

type initSlot struct {
	Address address         `json:"address"`
	Source  inithook.Source `json:"source"`
	Target  *location       `json:"target,omitempty"`
	Problem string          `json:"problem,omitempty"`
}

// Hooks says which start-up hook instrumenting would take, and what is in .init_array.
func Hooks(f *input.File) (Report, error) {
	v := hookList{Slots: []initSlot{}}
	names := newSymbols(f)
	for first := inithook.EntryPoint; first <= inithook.InitArray; first++ {
		choice := hookChoice{Asked: first.String()}
		if h, err := findHook(f, first); err != nil {
			choice.Problem = err.Error()
		} else {
			choice.Taken = h.Kind.String()
			choice.Target = new(names.locate(nil, h.Target))
		}
		v.Hooks = append(v.Hooks, choice)
	}
	if f.DynamicEntry(elf.DT_INIT_ARRAY) == nil || f.Class == elf.ELFCLASS32 {
		err := v.readSections(f, names)
		return document{v}, err
	}
	slots, err := inithook.InitArraySlots(f, machines.ForRelocs(f))
	if err != nil {
		v.Problem = err.Error()
	}
	for _, s := range slots {
		slot := initSlot{Address: address(s.At), Source: s.Source}
		if s.Err != nil {
			slot.Problem = s.Err.Error()
		} else {
			slot.Target = new(names.locate(nil, s.Target))
		}
		v.Slots = append(v.Slots, slot)
	}
	return document{v}, nil
}

func findHook(f *input.File, first inithook.Kind) (*inithook.Hook, error) {
	switch {
	case f.Type != elf.ET_EXEC && f.Type != elf.ET_DYN:
		return nil, errors.New("only a program or shared library has a start-up hook")
	case kernel.Is(f):
		return nil, errors.New("a kernel counts without a start-up hook")
	case f.Class == elf.ELFCLASS32:
		return nil, errors.New("a 32-bit file cannot be instrumented")
	}
	return inithook.Find(f, machines.ForRelocs(f), first)
}

// readSections finds the slots by section type, where there is no loader's view of them.
func (v *hookList) readSections(f *input.File, names *symbols) error {
	for _, s := range f.Sections {
		if s.Type != elf.SHT_INIT_ARRAY {
			continue
		}
		resolver, err := llvmmap.NewResolver(f, s)
		if err != nil {
			return err
		}
		c := f.Cursor(s)
		size := f.PointerSize()
		for c.Remaining() >= uint64(size) {
			field := llvmmap.Address{Field: c.Offset(), Size: size}
			field.Value = addr.In(c.Uint(size))
			slot := initSlot{Address: address(s.Start + addr.In(field.Field)), Source: inithook.Word}
			if f.Type == elf.ET_REL {
				slot.Source = inithook.Static
			}
			switch target, err := names.resolve(resolver, field); {
			case err != nil:
				slot.Problem = err.Error()
			case f.Type != elf.ET_REL && field.Value == 0:
				slot.Problem = "the file stores no address in it"
			default:
				slot.Target = &target
			}
			v.Slots = append(v.Slots, slot)
		}
	}
	return nil
}

func (v hookList) text(say say) {
	for i, h := range v.Hooks {
		label := "hook"
		if i > 0 {
			label = "  with --runtime-lib-init-hook " + h.Asked
		}
		if h.Target != nil {
			say("%s: %s, which leads to %s", label, h.Taken, h.Target)
		} else if i == 0 || h.Problem != v.Hooks[0].Problem {
			say("%s: none: %s", label, h.Problem)
		}
	}
	if v.Problem != "" {
		say(".init_array: %s", v.Problem)
	} else if len(v.Slots) == 0 {
		say("no .init_array")
	}
	for i, s := range v.Slots {
		if s.Target == nil {
			say(".init_array[%d] at %s: unresolved: %s", i, s.Address, s.Problem)
		} else {
			say(".init_array[%d] at %s: %s, by its %s", i, s.Address, s.Target, s.Source)
		}
	}
}
