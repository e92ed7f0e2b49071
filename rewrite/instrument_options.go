package rewrite

// InstrumentOptions says what Instrument does.
type InstrumentOptions struct {
	// Input is the ELF file to read. Output is written atomically, with the
	// input's owner, mode and extended attributes, and may name the input.
	Input, Output string

	// ProfileFile is where the output will count into. A relative name is taken
	// from the folder that it runs in. The default is the output's absolute
	// name with ".profile" added.
	ProfileFile string
	// AppendPID gives each run a file of its own, by adding ".PID.fdata" to the name.
	AppendPID bool
	// ReplaceProfile lets a run remove any other profile that it finds under that name,
	// such as that of an earlier build. It has no effect with AppendPID.
	ReplaceProfile bool
	// Hook is the first choice of the place where counting is set up.
	Hook Hook
	// Profiles are earlier profiles of the input. Counters then avoid the edges
	// that ran most, which makes the output faster and changes no count.
	Profiles []string

	// DebugFile, DebugDirs, SkipFuncs, OnlyFuncs, StripDebug, Verify, Finish, Threads and Progress are as in Options.
	DebugFile  string
	DebugDirs  []string
	SkipFuncs  []string
	OnlyFuncs  []string
	StripDebug bool
	Verify     bool
	Finish     func(*Result) ([]File, error)
	Threads    int
	Progress   func(Progress)
}

// Hook is a place where a file's code runs at start-up. Where a file lacks one, the next is tried.
type Hook int

// The hooks.
const (
	HookEntryPoint Hook = iota
	HookInit            // DT_INIT
	HookInitArray       // slot 0 of DT_INIT_ARRAY
)
