package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Toolchain is the tools that build, strip and run programs for one machine.
type Toolchain struct {
	Name string
	// Drivers gives the command for a variant's compiler followed by a source's
	// extension, such as "gcc.cc".
	Drivers map[string][]string
	// Binutils is the prefix of GNU strip, objcopy and readelf.
	Binutils string
	// Emulator is put before a program to run it.
	Emulator []string
	// PortableOnly is set if the machine is not x86-64.
	PortableOnly bool
}

// Native returns the toolchain for x86-64.
func Native() Toolchain {
	return Toolchain{
		Name: "x86-64",
		Drivers: map[string][]string{
			"gcc.c": {"gcc"}, "gcc.cc": {"g++"},
			"clang.c": {"clang-19"}, "clang.cc": {"clang++-19"},
			"musl.c": {"musl-gcc"},
			// Debian's, whichever rustup has put on the path.
			"rustc.rs": {"/usr/bin/rustc"},
		},
	}
}

// AArch64 returns the toolchain for that machine, whose programs run in an emulator. The flags go to every compilation.
func AArch64(flags ...string) Toolchain {
	const target = "aarch64-linux-gnu"
	driver := func(words ...string) []string { return append(words, flags...) }
	return Toolchain{
		Name: strings.Join(append([]string{"AArch64"}, flags...), ""),
		Drivers: map[string][]string{
			"gcc.c": driver(target + "-gcc"), "gcc.cc": driver(target + "-g++"),
			"clang.c": driver("clang-19", "--target="+target), "clang.cc": driver("clang++-19", "--target="+target),
		},
		Binutils: target + "-",
		// The architecture's own way to sign pointers is slow to emulate.
		Emulator:     []string{"qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", "/usr/" + target},
		PortableOnly: true,
	}
}

// Builds reports whether the toolchain has all that a variant of a sample needs.
func (tc Toolchain) Builds(sample Sample, v Variant) bool {
	if !tc.PortableOnly {
		return true
	}
	has := func(flag string) bool { return slices.Contains(v.Flags, flag) || slices.Contains(sample.Flags, flag) }
	lacking := has("-stdlib=libc++") || has("-fbasic-block-sections=all") ||
		v.Linker == "bfd" && (has("-Wl,-z,pack-relative-relocs") || has("-fexperimental-relative-c++-abi-vtables"))
	return sample.Portable && tc.Drivers[v.Compiler+filepath.Ext(sample.Path)] != nil && (v.Linker == "bfd" || v.Linker == "lld") && !lacking
}

// KeepRelocations is the link flag that keeps static relocations in the output.
const KeepRelocations = "-Wl,--emit-relocs"

// The files of a built sample.
const (
	programFile = "program"
	wholeFile   = "libwhole.so" // all of the sample, main included, in link mode "shared"
	partFile    = "libpart.so"  // the sample compiled with -DLIBRARY
)

// Build compiles and links one variant of a sample.
func (tc Toolchain) Build(t testing.TB, sample Sample, variant Variant, linkFlags ...string) Program {
	t.Helper()
	program := Program{Toolchain: tc, Dir: t.TempDir()}
	build := func(file, linkMode string, flags ...string) {
		t.Helper()
		v := variant
		v.LinkMode, v.Flags = linkMode, slices.Concat(sample.Flags, v.Flags, flags)
		Must(t, tc.command(t, sample.Path, program.Path(file), v, linkFlags)...)
		program.Files = append(program.Files, file)
	}
	var libraries []string
	if sample.Library != "" {
		build(partFile, "shared", "-DLIBRARY")
	}
	if sample.Library == "linked" {
		libraries = []string{"-L" + program.Dir, "-l:" + partFile}
	}
	if variant.LinkMode != "shared" {
		build(programFile, variant.LinkMode, libraries...)
		return program
	}
	build(wholeFile, "shared", libraries...)
	starter := tc.Drivers["gcc.c"]
	if variant.Compiler == "musl" {
		starter = tc.Drivers["musl.c"]
	}
	Must(t, slices.Concat(starter, linkerFlags(variant.Linker), []string{"-o", program.Path(programFile), "-L" + program.Dir, "-l:" + wholeFile})...)
	return program
}

func (tc Toolchain) command(t testing.TB, source, output string, v Variant, linkFlags []string) []string {
	t.Helper()
	driver := tc.Drivers[v.Compiler+filepath.Ext(source)]
	modeFlags, known := linkModeFlags(v)
	if driver == nil || !known {
		t.Fatalf("%s cannot build %s as %v", tc.Name, source, v)
	}
	linkFlags = slices.Concat(linkFlags, linkerFlags(v.Linker))
	level := v.Level
	if v.Compiler == "rustc" {
		level = "-Copt-level=" + strings.TrimPrefix(level, "-O")
		linkFlags = []string{"-Clink-args=" + strings.Join(linkFlags, " ")}
	}
	return slices.Concat(driver, []string{source, "-o", output, level}, strings.Fields(modeFlags), linkFlags, v.Flags)
}

func linkerFlags(linker string) []string {
	if linker == "lld" {
		return []string{"-fuse-ld=lld", "-B/usr/lib/llvm-19/bin"}
	}
	return []string{"-fuse-ld=" + linker}
}

func linkModeFlags(v Variant) (flags string, known bool) {
	modes := map[string]string{
		"pie":        "-fPIE -pie",
		"nopie":      "-fno-pie -no-pie",
		"static":     "-fno-pie -static",
		"static-pie": "-fPIE -static-pie",
		"shared":     "-fPIC -shared",
	}
	if v.Compiler == "rustc" {
		modes = map[string]string{
			"pie":        "",
			"nopie":      "-Crelocation-model=static",
			"static-pie": "-Ctarget-feature=+crt-static",
			"shared":     "--crate-type=cdylib",
		}
	}
	flags, known = modes[v.LinkMode]
	return flags, known
}

// Program is a folder with a program and its libraries.
type Program struct {
	Toolchain Toolchain
	Dir       string
	// Files names those that were compiled from the sample, libraries first.
	Files []string
}

// Path returns the path of one of the program's files.
func (p Program) Path(file string) string { return filepath.Join(p.Dir, file) }

// Main returns the path of the file that holds the function main.
func (p Program) Main() string { return p.Path(p.Files[len(p.Files)-1]) }

// Command returns the command that runs the program.
func (p Program) Command(args ...string) Command {
	return Command{
		Args:  slices.Concat(p.Toolchain.Emulator, []string{p.Path(programFile)}, args),
		Dir:   p.Dir,
		Env:   []string{"LD_LIBRARY_PATH=" + p.Dir},
		Limit: programLimit,
	}
}

// Output runs a program that has to succeed, and returns what it printed.
func (p Program) Output(t testing.TB) string {
	t.Helper()
	outcome := p.Command().Run(t)
	if outcome.Exit != 0 || outcome.Stdout == "" {
		t.Fatalf("the original program fails or prints nothing: %v", outcome)
	}
	return outcome.Stdout
}

// Expect runs the program and stops the test unless it prints want and succeeds.
func (p Program) Expect(t testing.TB, want, when string) {
	t.Helper()
	if fault := p.Fault(t, want); fault != "" {
		t.Fatalf("%s: %s", when, fault)
	}
}

// Fault runs the program and says how it fails to print want and succeed, or returns "".
func (p Program) Fault(t testing.TB, want string) string {
	t.Helper()
	outcome := p.Command().Run(t)
	if outcome.Exit != 0 {
		return outcome.String()
	}
	got, wanted := strings.Split(outcome.Stdout+"(end)", "\n"), strings.Split(want+"(end)", "\n")
	for i := range min(len(got), len(wanted)) {
		if got[i] != wanted[i] {
			return "printed " + got[i] + ", want " + wanted[i]
		}
	}
	return ""
}

// Derive returns a program in a new folder, each of whose Files is made by change.
func (p Program) Derive(t testing.TB, change func(in, out string)) Program {
	t.Helper()
	derived := p
	derived.Dir = t.TempDir()
	if !slices.Contains(p.Files, programFile) {
		if err := os.Link(p.Path(programFile), derived.Path(programFile)); err != nil {
			t.Fatal(err)
		}
	}
	for _, file := range p.Files {
		change(p.Path(file), derived.Path(file))
	}
	return derived
}
