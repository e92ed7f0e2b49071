package runtime

// The target's constants are spelled out, since those of package syscall are the host's.

type systemCall uint8

const (
	sysClose systemCall = iota
	sysFallocate
	sysFlock
	sysFstat
	sysFstatat
	sysFtruncate
	sysGetpid
	sysGetrusage
	sysMadvise
	sysMmap
	sysMprotect
	sysMremap
	sysMunmap
	sysOpenat
	sysPipe2
	sysPread
	sysPrlimit
	sysPwrite
	sysRead
	sysSigprocmask
	sysSigtimedwait
	sysUnlinkat
	sysVmsplice
	sysWrite
)

// linuxABI is what differs between machines, apart from the numbers of system calls.
type linuxABI struct {
	openNoFollow        imm
	statMode, statLinks int64 // offsets of 32 bits in struct stat
}

// Failures, as system calls return them.
const (
	errInterrupted imm = -4
	errNoDevice    imm = -6
	errIsDirectory imm = -21
	errInvalid     imm = -22
	errTooBig      imm = -27
	errNoSpace     imm = -28
	errBrokenPipe  imm = -32
	errLoop        imm = -40
	errQuota       imm = -122
)

const (
	currentDirectory imm = -100
	standardError    imm = 2

	openReadWrite   imm = 0x2
	openCreate      imm = 0x40
	openNoTerminal  imm = 0x100
	openNonBlocking imm = 0x800
	openCloseOnExec imm = 0x80000

	lockExclusive imm = 2
	lockRelease   imm = 8

	statSize            = 48
	statBlocks          = 64
	statBlockShift  imm = 9
	modeTypeShift   imm = 12
	modeTypeRegular imm = 8

	limitFileSize imm = 1

	usageMinorFaults     = 64 // the offset in struct rusage
	usageSize            = 144
	usageOfThread    imm = 1

	protReadWrite   imm = 0x3
	protReadExecute imm = 0x5
	protGuarded     imm = 0x10 // AArch64's PROT_BTI
	mapShared       imm = 0x1
	mapPrivate      imm = 0x2
	mapFixed        imm = 0x10
	mapAnonymous    imm = 0x20
	mapNoReplace    imm = 0x100000

	remapMayMove imm = 1
	remapFixed   imm = 2

	adviseHugePages     imm = 14
	advisePopulateRead  imm = 22
	advisePopulateWrite imm = 23
	spliceNonBlocking   imm = 2

	signalsBlock   imm = 0
	signalsSet     imm = 2
	signalSetSize  imm = 8
	signalPipe         = 13
	signalFileSize     = 25

	smallestPage = 4096
	maxPath      = 4095
)
