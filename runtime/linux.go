package runtime

// The target's constants are spelled out, since those of package syscall are the host's.

type systemCall uint8

const (
	sysClose systemCall = iota
	sysExecve
	sysFallocate
	sysFlock
	sysFstat
	sysFstatat
	sysFtruncate
	sysFutex
	sysGetaffinity
	sysGetpid
	sysGetrusage
	sysGettid
	sysKill
	sysMadvise
	sysMmap
	sysMprotect
	sysMremap
	sysMunmap
	sysNanosleep
	sysOpenat
	sysPipe2
	sysPread
	sysPrlimit
	sysPwrite
	sysRead
	sysRseq
	sysSigaction
	sysSigprocmask
	sysSigreturn
	sysSigtimedwait
	sysTgkill
	sysUnlinkat
	sysVmsplice
	sysWrite
)

// linuxABI is what differs between machines, apart from the numbers of system calls.
type linuxABI struct {
	openNoFollow        imm
	statMode, statLinks int64 // offsets of 32 bits in struct stat
	contextMask         int64 // the offset of the signal mask in ucontext_t
}

// Failures, as system calls return them.
const (
	errNotPermitted imm = -1
	errNoDevice     imm = -6
	errBusy         imm = -11
	errFault        imm = -14
	errInUse        imm = -16
	errIsDirectory  imm = -21
	errInvalid      imm = -22
	errTooBig       imm = -27
	errNoSpace      imm = -28
	errBrokenPipe   imm = -32
	errLoop         imm = -40
	errQuota        imm = -122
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
	lockNoWait    imm = 4
	lockRelease   imm = 8

	statSize            = 48
	statBlocks          = 64
	statBlockShift  imm = 9
	modeTypeShift   imm = 12
	modeTypeRegular imm = 8

	limitFileSize     imm = 1
	limitAddressSpace imm = 9

	usageMinorFaults     = 64 // the offset in struct rusage
	usageSize            = 144
	usageOfThread    imm = 1

	protRead        imm = 0x1
	protReadWrite   imm = 0x3
	protReadExecute imm = 0x5
	protGuarded     imm = 0x10 // AArch64's PROT_BTI
	mapShared       imm = 0x1
	mapPrivate      imm = 0x2
	mapFixed        imm = 0x10
	mapAnonymous    imm = 0x20
	mapNoReserve    imm = 0x4000
	mapNoReplace    imm = 0x100000

	remapMayMove imm = 1
	remapFixed   imm = 2

	adviseRandom        imm = 1
	adviseHugePages     imm = 14
	advisePopulateRead  imm = 22
	advisePopulateWrite imm = 23
	adviseCollapse      imm = 25
	spliceNonBlocking   imm = 2

	signalsBlock     imm = 0
	signalsUnblock   imm = 1
	signalsSet       imm = 2
	signalSetSize    imm = 8
	signalTrap           = 5
	signalBus        imm = 7
	signalPipe           = 13
	signalFileSize       = 25
	signalSystemCall     = 31

	futexCompareRequeue imm = 128 | 4
	futexWakeAndChange  imm = 128 | 5
	futexAddZero        imm = 1 << 28

	auxiliaryEntry imm = 9

	smallestPage = 4096
	maxPath      = 4095
)

// The kernel's struct sigaction, and siginfo_t.
const (
	actionHandler  = 0
	actionFlags    = 8
	actionRestorer = 16
	actionMask     = 24
	actionSize     = 32

	actionDefault imm = 0
	firstHandler  imm = 2 // 1 is SIG_IGN

	flagInfo         imm = 0x4
	flagRestorer     imm = 0x4000000
	flagOnStack      imm = 0x8000000
	flagRestart      imm = 0x10000000
	flagNoDefer      imm = 0x40000000
	flagResetHandler imm = -0x80000000

	infoCode    = 8
	infoAddress = 16

	codeNoSuchPage   imm = 2         // BUS_ADRERR
	lastFaultCode    imm = 4         // BUS_MCEERR_AR; the codes of faults start at 1
	codeSentToThread     = 1<<32 - 6 // SI_TKILL
)

// The kernel's struct rseq, which is a thread's area, and struct rseq_cs, which describes a sequence.
const (
	rseqProcessor      = 4
	rseqDescriptor     = 8
	rseqSize       imm = 32 // and its alignment
	rseqUnregister imm = 1

	descriptorStart  = 8
	descriptorLength = 16
	descriptorAbort  = 24
	descriptorSize   = 32 // and its alignment
)
