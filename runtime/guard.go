package runtime

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/gobolt/gobolt/internal/addr"
)

// If the profile file is emptied, the next probe raises SIGBUS. The guard is a handler
// that then puts plain memory in the place of the counts, so that the probe can go on.
// Every other SIGBUS gets what the program had asked for.
//
// The guard lies in a mapping of its own, as it must outlive a library that is unloaded,
// and serves all instrumented files of the process. It has one entry for each action that
// the program has had for SIGBUS. So the kernel's record alone says which action holds,
// and that stays right when the program saves and restores it, or a child of vfork resets it.

// The guard's mapping. Its code, behind a checksum, is within the first 4 KiB.
const (
	guardCode     = 16
	guardActions  = 64 << 10 // the first writable byte; each action has a word behind it that says it is taken
	actionStride  = actionSize + wordSize
	maxActions    = 32
	guardMappings = guardActions + maxActions*actionStride // how often shards were set up
	guardClients  = guardMappings + wordSize               // the addresses of the files' private words
	guardSize     = 128 << 10
)

// A file's private words.
const (
	privateStarted    = 0
	privateMark       = 8 // clientMark, by which the guard knows that the file is still loaded
	privateGuard      = 16
	privateSize       = 24 // of the counts
	privateCounts     = 32
	privateTrial      = 40 // the hook's second mapping of the counts, while it has one
	privateShards     = 48 // their address
	privateShardsSize = 56
	// What the probes read:
	privateArea       = 64 // the offset of a thread's rseq area from its pointer, or 0 if there are no shards
	privateShardCount = 72 // 0 once they are given up
	privateShardWords = 80 // the size of one, in words
	privateFirstWord  = 88 // their address, in words
	privateSequences  = 96 // their descriptors

	privateImports = privateSequences + 2*descriptorSize // the functions that wrappers stand for

	clientMark imm = 0x67b017c5
)

// guard is the guard's code, ready to be copied.
type guard struct {
	image                 []byte
	checksum              uint32
	firstEntry, entrySize imm
}

// The handler's frame.
const (
	handlerSignal  = 0
	handlerInfo    = 8
	handlerContext = 16
	handlerScratch = 32 // an action or a mask
	handlerFrame   = 64
)

// Registers in the handler.
const (
	programAction = kept0 // an address
	faultCode     = kept1
	faultAddress  = kept2
	clientEntry   = kept3
	client        = kept4
)

// makeGuard assembles the guard with c, which writes to d.
func makeGuard(c cpu, d *draft) (*guard, error) {
	d.origin = guardCode
	caller{c}.call(sysSigreturn) // the restorer, in the form that unwinders know
	handler := c.here()
	c.function(handlerFrame, guardWriter{signals{caller{c}}}.handle)
	entries := make([]label, maxActions)
	for i := range entries {
		entries[i] = c.here()
		c.landing()
		c.address(arg3, addr.Out(guardActions+i*actionStride))
		c.jump(handler)
	}
	end := c.here()
	code, err := d.finish()
	if err != nil {
		return nil, err
	}
	g := &guard{image: make([]byte, addr.AlignUp(uint64(guardCode+len(code)), wordSize)), checksum: crc32.ChecksumIEEE(code),
		firstEntry: imm(guardCode + entries[0].Pc), entrySize: imm(entries[1].Pc - entries[0].Pc)}
	if len(g.image) > smallestPage || imm(end.Pc-entries[0].Pc) != maxActions*g.entrySize {
		return nil, errors.New("the guard against SIGBUS does not have its shape")
	}
	binary.LittleEndian.PutUint32(g.image, g.checksum)
	copy(g.image[guardCode:], code)
	return g, nil
}

type guardWriter struct{ signals }

// handle takes a handler's three arguments, and the program's action.
func (w guardWriter) handle() {
	dispatch, resend, toHandler := w.newLabel(), w.newLabel(), w.newLabel()
	back, leave := w.newLabel(), w.newLabel()
	w.save(handlerSignal, arg0)
	w.save(handlerInfo, arg1)
	w.save(handlerContext, arg2)
	w.set(programAction, arg3)
	// Another handler that passes a signal on may give no details.
	w.set(faultCode, imm(0))
	w.jumpIf(arg1, equal, imm(0), dispatch)
	w.load(faultCode, arg1, infoCode, bits32)
	w.load(faultAddress, arg1, infoAddress, bits64)
	w.replaceCounts(back)

	// If the program believes that SIGBUS is blocked, block it, and let it come again.
	saved(handlerContext).into(w, arg3)
	w.jumpIf(arg3, equal, imm(0), dispatch)
	w.load(arg0, arg3, w.abi().contextMask, bits64)
	w.translate(arg0, reveal, dispatch)
	w.store(arg3, w.abi().contextMask, arg0, bits64)
	w.jump(resend)

	w.mark(dispatch)
	w.load(arg0, programAction, actionHandler, bits64)
	w.jumpIf(arg0, atLeast, firstHandler, toHandler)
	fatal := w.newLabel()
	w.jumpIf(arg0, equal, actionDefault, fatal)
	w.jumpIfFault(fatal) // a fault cannot be ignored
	w.jump(back)
	w.mark(fatal)
	w.takeDefault()

	w.mark(resend)
	w.jumpIfFault(back) // the instruction will fault again
	w.sendAgain()
	w.mark(back)
	w.set(goOnTo, imm(0))
	w.jump(leave)

	w.mark(toHandler)
	w.enterAsKernelWould()
	w.load(goOnTo, programAction, actionHandler, bits64)
	saved(handlerSignal).into(w, arg0)
	saved(handlerInfo).into(w, arg1)
	saved(handlerContext).into(w, arg2)
	w.mark(leave)
}

// replaceCounts goes on to replaced if the fault was in some file's counts.
func (w guardWriter) replaceCounts(replaced label) {
	done := w.newLabel()
	w.jumpIf(faultCode, unequal, codeNoSuchPage, done)
	w.address(clientEntry, guardClients)
	next := w.here()
	w.address(arg0, guardSize)
	w.jumpIf(clientEntry, atLeast, arg0, done)
	w.load(client, clientEntry, 0, bits64)
	w.jumpIf(client, equal, imm(0), done)
	w.compute(clientEntry, plus, imm(wordSize))
	w.set(arg0, client)
	w.compute(arg0, plus, imm(privateMark))
	w.jumpUnlessHolds(clientMark, next)
	w.giveUpShards(replaced, done)
	for _, start := range []int64{privateCounts, privateTrial} {
		outside := w.newLabel()
		w.load(arg0, client, start, bits64)
		w.jumpIf(arg0, equal, imm(0), outside)
		w.load(arg1, client, privateSize, bits64)
		w.set(arg2, faultAddress)
		w.compute(arg2, minus, arg0)
		w.jumpIf(arg2, atLeast, arg1, outside)
		w.mapPlainMemory(arg0, arg1, done)
		w.jump(replaced)
		w.mark(outside)
	}
	w.jump(next)
	w.mark(done)
}

// giveUpShards goes on to replaced if the fault was in the client's shards, as on a full disk. The signal
// has aborted the probe's sequence, so it and all later ones add to the common counts, and nothing is lost.
func (w guardWriter) giveUpShards(replaced, failed label) {
	outside := w.newLabel()
	w.load(arg0, client, privateShards, bits64)
	w.load(arg1, client, privateShardsSize, bits64)
	w.set(arg2, faultAddress)
	w.compute(arg2, minus, arg0)
	w.jumpIf(arg2, atLeast, arg1, outside)
	w.set(arg0, imm(0))
	w.store(client, privateShardCount, arg0, bits64)
	// A thread that the kernel does not abort would fault for ever.
	w.set(arg0, faultAddress)
	w.compute(arg0, and, imm(-smallestPage))
	w.mapPlainMemory(arg0, imm(smallestPage), failed)
	w.jump(replaced)
	w.mark(outside)
}

// mapPlainMemory puts zeros in the place of a mapping.
func (c caller) mapPlainMemory(start, size argument, failed label) {
	c.call(sysMmap, start, size, protReadWrite, mapPrivate|mapAnonymous|mapFixed|mapNoReserve, imm(-1), imm(0))
	c.jumpIf(result, less, imm(0), failed)
}

// jumpIfFault jumps if an instruction raised the signal, and nobody sent it.
func (w guardWriter) jumpIfFault(to label) {
	w.set(arg0, faultCode)
	w.compute(arg0, minus, imm(1))
	w.jumpIf(arg0, below, lastFaultCode, to)
}

func (w guardWriter) takeDefault() {
	for offset := int64(0); offset < actionSize; offset += wordSize {
		w.save(handlerScratch+offset, imm(0))
	}
	w.call(sysSigaction, signalBus, local(handlerScratch), imm(0), signalSetSize)
}

// sendAgain sends SIGBUS to this thread or to the process, as it was sent before.
func (w guardWriter) sendAgain() {
	const process = kept2
	toThread, done := w.newLabel(), w.newLabel()
	w.call(sysGetpid)
	w.set(process, result)
	w.constant(arg0, codeSentToThread)
	w.jumpIf(faultCode, equal, arg0, toThread)
	w.call(sysKill, process, signalBus)
	w.jump(done)
	w.mark(toThread)
	w.call(sysGettid)
	w.call(sysTgkill, process, result, signalBus)
	w.mark(done)
}

// enterAsKernelWould carries out the mask and the flags of the program's action. The mask
// is not concealed, as the handler may unblock SIGBUS by a call that has no wrapper.
func (w guardWriter) enterAsKernelWould() {
	const flags, mask = kept2, kept3
	stays, nests, done := w.newLabel(), w.newLabel(), w.newLabel()
	w.load(flags, programAction, actionFlags, bits32)
	w.jumpUnlessAny(flags, flagResetHandler, stays)
	w.takeDefault()
	w.mark(stays)

	saved(handlerContext).into(w, arg0)
	w.jumpIf(arg0, equal, imm(0), done)
	w.load(arg0, arg0, w.abi().contextMask, bits64)
	w.load(mask, programAction, actionMask, bits64)
	w.compute(mask, or, arg0)
	w.compute(flags, xor, flagNoDefer)
	w.jumpUnlessAny(flags, flagNoDefer, nests)
	w.compute(mask, or, busBit)
	w.mark(nests)
	w.save(handlerScratch, mask)
	w.call(sysSigprocmask, signalsSet, local(handlerScratch), imm(0), signalSetSize)
	w.mark(done)
}
