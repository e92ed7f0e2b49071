package rewrite

// Result describes a finished rewrite. Its JSON form is what --stats writes.
type Result struct {
	Functions Tally `json:"functions"`
	Bytes     Tally `json:"bytes"`
	// Reasons counts the functions that are not free, by why.
	Reasons []Reason `json:"reasons"`
	// Profile is nil if none was given.
	Profile *ProfileResult `json:"profile,omitempty"`
	// Instrumentation is set by Instrument only.
	Instrumentation *InstrumentationResult `json:"instrumentation,omitempty"`
	Warnings        []string               `json:"warnings"`
}

// InstrumentationResult says how an instrumented file counts.
type InstrumentationResult struct {
	// Hook is the start-up hook that was taken: "entry_point", "init" or "init_array".
	Hook        string `json:"hook,omitempty"`
	ProfileFile string `json:"profile_file,omitempty"`
	Counters    uint64 `json:"counters"`
	// Kernel is set for a kernel, which has neither a hook nor a profile file.
	Kernel *KernelCounting `json:"kernel,omitempty"`
}

// KernelCounting says how many of a kernel's functions count, and how many more would if there were room.
type KernelCounting struct {
	Counting uint64 `json:"counting"`
	LeftOut  uint64 `json:"left_out"`
}

// Tally counts functions, or their bytes, by treatment. Free, Rigid and Pinned
// add up to Total.
type Tally struct {
	Total  uint64 `json:"total"`
	Free   uint64 `json:"free"`   // blocks may be reordered
	Rigid  uint64 `json:"rigid"`  // may move only as a whole
	Pinned uint64 `json:"pinned"` // stays where it is
	Moved  uint64 `json:"moved"`
}

// Reason is one cause for functions being rigid or pinned.
type Reason struct {
	Treatment string `json:"treatment"`
	// Code is stable, while the wording of Reason may change.
	Code      string `json:"code"`
	Reason    string `json:"reason"`
	Functions uint64 `json:"functions"`
	Bytes     uint64 `json:"bytes"`
	// Example is the name of the largest such function.
	Example string `json:"example"`
}

// ProfileResult says how well the profile fit, and what it predicts.
type ProfileResult struct {
	// Matched is the share of the profile's counts, from 0 to 1, that fit the input.
	Matched float64 `json:"matched"`
	// Stale is set if a profile was of another build.
	Stale *StaleShares `json:"stale,omitempty"`
	// Samples is set if a profile was a recording of perf's.
	Samples *Samples `json:"samples,omitempty"`
	// HotBytes is the size of the 64-byte cache lines that hold code which ran.
	HotBytes Change `json:"hot_bytes"`
	// HotPages is the number of 4 KiB pages that hold such code.
	HotPages Change `json:"hot_pages"`
	// TakenBranches is how often a direct jump is taken.
	TakenBranches Change `json:"taken_branches"`
	// Executed covers the free functions that ran.
	Executed Executed `json:"executed"`
}

// Samples says where the recorded time went. Matched covers only what lies in the input.
type Samples struct {
	Total uint64 `json:"total"`
	// InInput is the share, from 0 to 1, that lies in the input and its rewrites.
	InInput float64 `json:"in_input"`
	// Elsewhere has all other files, with the most samples first.
	Elsewhere []FileShare `json:"elsewhere"`
}

// FileShare is the share of all samples that lies in one file.
type FileShare struct {
	// File is the recorded path, "[kernel.kallsyms]", or "[unknown]" for code in no file.
	File  string  `json:"file"`
	Share float64 `json:"share"`
}

// Executed is how often each kind of instruction runs, by the profile's counts.
type Executed struct {
	Instructions Change `json:"instructions"`
	// Conditional branches, by direction. One that leaves its function is forward.
	ForwardBranches  Change `json:"forward_branches"`
	ForwardTaken     Change `json:"forward_taken"`
	BackwardBranches Change `json:"backward_branches"`
	BackwardTaken    Change `json:"backward_taken"`
	Jumps            Change `json:"jumps"` // direct and unconditional
	IndirectJumps    Change `json:"indirect_jumps"`
	Calls            Change `json:"calls"` // includes the next two
	IndirectCalls    Change `json:"indirect_calls"`
	PLTCalls         Change `json:"plt_calls"`
}

// StaleShares say what became of the counts of another build. They add up to 1.
type StaleShares struct {
	Exact    float64 `json:"exact"`    // in blocks that have not changed
	Inferred float64 `json:"inferred"` // in other blocks of functions that were found
	Lost     float64 `json:"lost"`     // in functions that were not
}

// Change is a figure in the input's layout and in the output's.
type Change struct {
	Before uint64 `json:"before"`
	After  uint64 `json:"after"`
}
