package program

import "github.com/gobolt/gobolt/internal/addr"

// Constraints say what a file allows. The steps ask for these, and never for the kind of file.
type Constraints struct {
	// NoRelocs says that there are no static relocations, so not all that holds an address is known.
	NoRelocs bool
	// Validated says that a tool has checked the code: it holds no data, and no function runs into the next.
	Validated bool
	// Described says that a table gives the bounds of the functions, and that the tables know all that names them,
	// so static relocations are neither read nor written. Other code is foreign, and stays as it is.
	Described bool
	// MovesTogether says that tools look for all described functions in the section .text, so every one moves that can.
	MovesTogether bool
	// DemandsMarks says that an indirect call or jump faults unless it lands on a landing mark.
	DemandsMarks bool

	// MayGrow says that the file can get new segments. If not, moved code has only the room that it leaves.
	MayGrow bool
	// MayOmit says that dead code and obsolete tables can be left out of the file, as nothing reads them or counts on their offsets.
	MayOmit bool
	// MayKeepOldCopies says that a function can move and still be whole at its old address.
	MayKeepOldCopies bool
	// MayReuseText says that it pays to put moved code in the place of old code.
	MayReuseText bool
	// MayPad says that code can get padding and branch islands, as its size decides neither its room nor its reach.
	MayPad bool
	// MayDropNops says that nothing patches a nop or counts on its place, unless a table has asked for it to stay.
	MayDropNops bool
	// FixedEntries says that each function must still start where it does.
	FixedEntries bool
	// FunctionAlign is the alignment that every function needs, or 0 if each needs only what its address shows.
	FunctionAlign uint64
	// FragmentGap is how many bytes behind each fragment must belong to no other, as stack traces may name its last instruction by them.
	FragmentGap uint64
	// TracesByName says that stack traces are searched for the names of functions, so a shuffle must not split off a call.
	TracesByName bool

	// RedefinesHotText says that __hot_start and __hot_end get new values, so the code between them need not stay.
	RedefinesHotText bool

	// HasStartUp says that added code can run when the file is loaded. Probes then count into a file, and record indirect targets.
	HasStartUp bool
	// ProbesMayCall says that the probe for an edge may call a routine, which can use thread-local storage. If not, it is one locked addition.
	ProbesMayCall bool

	// StackIsTight says that the stack has no room below its pointer, so probes must do with the registers that Go's compiler leaves them.
	StackIsTight bool
	// OnlyAssemblyKeepsFlags says that no compiled function passes flags to another, but that one may count on assembly to keep them.
	OnlyAssemblyKeepsFlags bool
	// NoExceptionTables says that the unwinder finds where to resume by other means, so a landing pad may start a fragment.
	NoExceptionTables bool
	// RecoversFromFaults says that any access to memory may end its function while the program goes on.
	RecoversFromFaults bool
	// RestartsFunctions says that a function may call for more stack, and then jump back to its start. That is no second entry.
	RestartsFunctions bool
	// CopiesFrom is where the code begins that rewrites without relocations added, or would add. As
	// they left all else valid, only what they wrote themselves can name it.
	CopiesFrom addr.In
}

// KeepsAllOldCopies reports whether unknown references may exist, and the old copy of every function stays for them.
func (t Constraints) KeepsAllOldCopies() bool { return t.NoRelocs && t.MayKeepOldCopies }
