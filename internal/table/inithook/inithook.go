// Package inithook finds a place where a file's code runs at start-up, and points it at other code.
package inithook

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// Kind is a place where a file's code runs at start-up.
type Kind int

// The kinds, in the order of the search.
const (
	EntryPoint Kind = iota
	Init            // DT_INIT
	InitArray       // slot 0 of DT_INIT_ARRAY
)

func (k Kind) String() string {
	switch k {
	case EntryPoint:
		return "entry_point"
	case Init:
		return "init"
	case InitArray:
		return "init_array"
	}
	return fmt.Sprintf("hook %d", int(k))
}

// Hook is the place that was chosen.
type Hook struct {
	Kind Kind
	// Target is the function that is there now.
	Target addr.In

	// InLoader is set for the entry point of a dynamic loader.
	InLoader bool

	slot Slot // of an InitArray
}

// Find returns the first hook, from first on, that the file has and that will run.
func Find(f *input.File, arch isa.Arch, first Kind) (*Hook, error) {
	if first < EntryPoint || first > InitArray {
		return nil, fmt.Errorf("there is no start-up %v", first)
	}
	program := IsProgram(f)
	// No loader reads the dynamic section of a static program.
	if program && (first == EntryPoint || f.Segment(elf.PT_INTERP) == nil) {
		return &Hook{Kind: EntryPoint, Target: f.Entry}, nil
	}
	init := f.DynamicEntry(elf.DT_INIT)
	// Start-up code from before glibc 2.34 calls a program's _init by name.
	initRuns := init != nil && f.BytesAt(init.At, wordSize) != nil && !(program && f.Symbols.Lookup("__libc_csu_init") != nil)
	if first <= Init && initRuns {
		return &Hook{Kind: Init, Target: addr.In(init.Value)}, nil
	}
	if f.DynamicEntry(elf.DT_INIT_ARRAY) == nil {
		return nil, noHookError(program, init != nil)
	}
	slots, err := InitArraySlots(f, arch)
	if err != nil {
		return nil, err
	}
	if slots[0].Err != nil {
		return nil, slots[0].Err
	}
	return &Hook{Kind: InitArray, Target: slots[0].Target, slot: slots[0]}, nil
}

// OfLoader returns the entry point of a dynamic loader, or nil for any other file.
// A loader runs long before any constructor, and may have none.
func OfLoader(f *input.File) *Hook {
	// Debuggers know a loader by these names: glibc's and musl's.
	exports := func(name string) bool {
		symbol := f.Dynsyms.Lookup(name)
		return symbol != nil && symbol.IsDefined()
	}
	standsAlone := f.Entry != 0 && f.Segment(elf.PT_INTERP) == nil && f.DynamicEntry(elf.DT_NEEDED) == nil
	if IsProgram(f) || !standsAlone {
		return nil
	}
	if !exports("_r_debug") && !exports("_dl_debug_addr") {
		return nil
	}
	return &Hook{Kind: EntryPoint, Target: f.Entry, InLoader: true}
}

func noHookError(program, hasInit bool) error {
	switch {
	case program && hasInit:
		return errors.New("the program has no DT_INIT_ARRAY to hook; choose the hook entry_point")
	case program:
		return errors.New("the program has neither DT_INIT nor DT_INIT_ARRAY to hook; choose the hook entry_point")
	case hasInit:
		return errors.New("the library has no DT_INIT_ARRAY to hook; choose the hook init")
	}
	return errors.New("the library has neither DT_INIT nor DT_INIT_ARRAY, so none of it runs when it is loaded; " +
		"give it a constructor, or link it without -nostartfiles")
}

// IsProgram tells a file that starts at its entry point from a library, even one that can also be run.
func IsProgram(f *input.File) bool {
	flags := f.DynamicEntry(elf.DT_FLAGS_1)
	if f.Type == elf.ET_EXEC || f.DynamicEntry(elf.DT_DEBUG) != nil || flags != nil && flags.Value&uint64(elf.DF_1_PIE) != 0 {
		return true
	}
	return f.Segment(elf.PT_INTERP) != nil && f.DynamicEntry(elf.DT_SONAME) == nil && !looksLinkedShared(f)
}

// looksLinkedShared goes by two marks of -shared: it links in no _start, and exports whatever is global.
func looksLinkedShared(f *input.File) bool {
	start := f.Symbols.Lookup("_start")
	return start == nil || start.Value != f.Entry ||
		slices.ContainsFunc(f.Dynsyms.All, func(s input.Symbol) bool { return s.IsDefined() && s.Value == f.Entry })
}
