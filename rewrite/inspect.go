package rewrite

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/display"
	"github.com/gobolt/gobolt/internal/format/llvmmap"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table/kernel"
	"github.com/gobolt/gobolt/internal/table/kernel/vmlinuz"
	"github.com/gobolt/gobolt/internal/tool/inspect"
)

// View is one thing that Inspect shows.
type View string

// The views.
const (
	ViewOverview    View = ""            // what the file is, and how well it can be optimized
	ViewFunctions   View = "functions"   // each function's address, size, treatment and reason
	ViewDisassembly View = "disassemble" // one function's blocks, edges and counts
	ViewHooks       View = "hooks"       // the start-up hook, and the slots of .init_array
	ViewFrames      View = "eh-frame"    // CIEs, FDEs and LSDAs
	ViewFuncMap     View = "func-map"    // the entries of .llvm_func_map
	ViewBlockMap    View = "bb-addr-map" // the blocks in SHT_LLVM_BB_ADDR_MAP sections
	ViewBTF         View = "btf"         // BPF types, line records and CO-RE relocations
	ViewKernel      View = "kernel"      // a Linux kernel's tables
)

// InspectOptions says what Inspect shows.
type InspectOptions struct {
	// Input, DebugFile and DebugDirs are as in Options.
	Input, DebugFile string
	DebugDirs        []string
	View             View
	// JSON asks for one JSON object, in place of text for a terminal.
	JSON bool

	// Function names the function of ViewDisassembly.
	Function string
	// Profiles give that function its counts. They and the fields below are as in Options.
	Profiles                          []string
	IgnoreBuildID, IgnoreBranchStacks bool
	PID                               uint32
	SampledFile                       string
}

// Inspect reads a file as a rewrite would, and writes one view of it to w.
func Inspect(ctx context.Context, w io.Writer, opts InspectOptions) error {
	if opts.View != ViewDisassembly && (opts.Function != "" || len(opts.Profiles) > 0) {
		return errors.New("a function and profiles go only with [ViewDisassembly]")
	}
	in, err := load.Open(opts.Input, load.DebugSearch{File: opts.DebugFile, Roots: opts.DebugDirs})
	if err != nil {
		return err
	}
	defer in.Close()
	return in.Guard(func() error {
		report, err := opts.report(ctx, in.File)
		if bad, ok := errors.AsType[profileError](err); ok {
			return bad.error
		}
		if err != nil {
			return fmt.Errorf("%s: %w", opts.Input, err)
		}
		return writeView(w, report, opts.JSON)
	})
}

// profileError already names the file at fault.
type profileError struct{ error }

func (opts *InspectOptions) report(ctx context.Context, f *input.File) (inspect.Report, error) {
	pool := parallel.NewPool(ctx, 0)
	switch opts.View {
	case ViewOverview:
		return inspect.Overview(pool, f)
	case ViewFunctions:
		return inspect.Functions(pool, f)
	case ViewDisassembly:
		return inspect.Disassemble(pool, f, opts.Function, opts.profileReader(ctx, pool))
	case ViewHooks:
		return inspect.Hooks(f)
	case ViewFrames:
		return inspect.Frames(f)
	case ViewFuncMap:
		return inspect.FuncMap(f)
	case ViewBlockMap:
		return inspect.BlockMap(f)
	case ViewBTF:
		return inspect.BTF(f)
	case ViewKernel:
		return inspect.Kernel(pool, f)
	}
	return nil, fmt.Errorf("there is no view %q", opts.View)
}

// profileReader returns nil if there are no profiles.
func (opts *InspectOptions) profileReader(ctx context.Context, pool parallel.Pool) inspect.ProfileReader {
	if len(opts.Profiles) == 0 {
		return nil
	}
	sampling := convert.Sampling{IgnoreBuildID: opts.IgnoreBuildID, IgnoreBranches: opts.IgnoreBranchStacks, SampledFile: opts.SampledFile, PID: opts.PID}
	return func(p *program.Program) (*profile.Profile, error) {
		reader := convert.Reader{Pool: pool, Program: p, Path: opts.Input, Sampling: sampling}
		prof, err := reader.Read(ctx, opts.Profiles)
		if err != nil {
			return nil, profileError{err}
		}
		return prof, nil
	}
}

func writeView(w io.Writer, report inspect.Report, asJSON bool) error {
	buffer := bufio.NewWriter(w)
	if asJSON {
		report.WriteJSON(buffer)
		return buffer.Flush()
	}
	for line := range report.Lines {
		fmt.Fprintln(buffer, display.Printable(line))
	}
	return buffer.Flush()
}

// Identity is what a file's headers say about the options that suit it.
type Identity struct {
	// Kernel says that it is a Linux kernel, which counts in its memory and takes no ProfileFile.
	Kernel bool
	// HasFuncMap says that it has a .llvm_func_map, whose counts can stand in for a profile.
	HasFuncMap bool
}

// Identify looks at an ELF file without decoding it, and so is far quicker than Inspect.
func Identify(path string) (Identity, error) {
	if vmlinuz.IsImage(path) {
		return Identity{Kernel: true}, nil
	}
	in, err := load.Open(path, load.DebugSearch{})
	if err != nil {
		return Identity{}, err
	}
	defer in.Close()
	var id Identity
	err = in.Guard(func() error {
		id = Identity{Kernel: kernel.Is(in.File), HasFuncMap: len(llvmmap.FuncMaps(in.File)) > 0}
		return nil
	})
	return id, err
}
