package runtime

import "github.com/gobolt/gobolt/internal/addr"

// A program could take the guard away, by setting its own handler or blocking SIGBUS. So the
// hook leads the file's calls of the C library's signal functions to wrappers. Each puts back
// the state that the program believes in, makes the call, and guards whatever state results.

// Import is a slot of the global offset table that leads to another file's function.
type Import struct {
	Name string
	Slot addr.Out
}

// maxImports is room for each wrapped function to have two slots.
const maxImports = 28

// signalEffect is what a function of the C library reads or changes.
type signalEffect uint8

const (
	onAction signalEffect = 1 << iota // of the signal that is its first argument
	onMask
)

var signalFunctions = map[string]signalEffect{
	"sigaction": onAction, "__sigaction": onAction, "signal": onAction, "bsd_signal": onAction,
	"sysv_signal": onAction, "__sysv_signal": onAction, "sigignore": onAction, "sigset": onAction | onMask,
	"sigprocmask": onMask, "pthread_sigmask": onMask, "sighold": onMask, "sigrelse": onMask,
}

// Wraps reports whether an imported function belongs in Plan.Imports.
func Wraps(name string, sharded bool) bool {
	return signalFunctions[name] != 0 || sharded && isVfork(name)
}

func isVfork(name string) bool { return name == "vfork" || name == "__vfork" }

// The wrapper's frame.
const (
	wrapperArgs    = 0 // three, which is the most that these functions take
	wrapperResult  = 24
	wrapperScratch = 32 // an action or a mask
	wrapperFrame   = 64
)

type wrapper struct {
	signals
	Import
	guard   *guard
	private addr.Out
	real    int64 // the offset of the private word that has the function's address
	start   label
}

func newWrappers(c cpu, plan *Plan, g *guard) []*wrapper {
	var wrappers []*wrapper
	for i, imported := range plan.Imports[:min(len(plan.Imports), maxImports)] {
		wrappers = append(wrappers, &wrapper{signals: signals{caller{c}}, Import: imported, guard: g,
			private: plan.Private, real: privateImports + int64(i)*wordSize, start: c.newLabel()})
	}
	return wrappers
}

func (w *wrapper) write() {
	w.mark(w.start)
	w.landing()
	if isVfork(w.Name) {
		w.giveUpShards()
		return
	}
	w.function(wrapperFrame, func() {
		for i := range reg(3) {
			w.save(wrapperArgs+int64(i)*wordSize, arg0+i)
		}
		w.translateState(reveal)
		w.address(arg3, w.private)
		w.load(arg3, arg3, w.real, bits64)
		for i := range reg(3) {
			saved(wrapperArgs+int64(i)*wordSize).into(w, arg0+i)
		}
		w.callImport(arg3, w.Slot)
		w.save(wrapperResult, result)
		w.takeSlot() // lazy binding has just filled it, if this was the first call
		w.translateState(conceal)
		saved(wrapperResult).into(w, result)
		w.set(goOnTo, imm(0))
	})
}

// giveUpShards is the wrapper of vfork, whose child has its parent's rseq area, but no registration.
func (w *wrapper) giveUpShards() {
	w.function(0, func() {
		w.address(arg3, w.private)
		w.set(result, imm(0))
		w.store(arg3, privateShardCount, result, bits64)
		w.load(goOnTo, arg3, w.real, bits64)
	})
}

// takeSlot leads the slot to the wrapper, and the wrapper to where the slot led.
func (w *wrapper) takeSlot() {
	done := w.newLabel()
	w.address(arg0, w.Slot)
	w.load(arg1, arg0, 0, bits64)
	w.labelAddress(arg2, w.start)
	w.jumpIf(arg1, equal, arg2, done)
	w.jumpIf(arg1, equal, imm(0), done) // a weak symbol that nothing defines
	w.jumpIfReadOnly(done)
	w.address(arg0, w.Slot)
	w.load(arg1, arg0, 0, bits64)
	w.labelAddress(arg2, w.start)
	w.jumpIf(arg1, equal, arg2, done) // another thread came first
	w.address(arg3, w.private)
	w.store(arg3, w.real, arg1, bits64)
	w.store(arg0, 0, arg2, bits64)
	w.mark(done)
}

// jumpIfReadOnly has the kernel add 0 to the slot.
func (w *wrapper) jumpIfReadOnly(to label) {
	w.address(arg4, w.Slot)
	w.call(sysFutex, local(0), futexWakeAndChange, imm(0), imm(0), arg4, futexAddZero)
	w.jumpIf(result, less, imm(0), to)
}

func (w *wrapper) translateState(to direction) {
	effect := signalFunctions[w.Name]
	if effect&onMask != 0 {
		w.translateThreadMask(to, wrapperScratch)
	}
	if effect&onAction != 0 {
		w.translateAction(to)
	}
}

// translateAction sees to the guard for SIGBUS, and for other signals to the mask that their handler runs with.
func (w *wrapper) translateAction(to direction) {
	const signal = kept4
	other, done := w.newLabel(), w.newLabel()
	saved32(wrapperArgs).into(w, signal)
	w.jumpIf(signal, unequal, signalBus, other)
	w.address(guardAt, w.private)
	w.load(guardAt, guardAt, privateGuard, bits64)
	if to == reveal {
		w.lowerGuard(w.guard, wrapperScratch)
	} else {
		w.raiseGuard(w.guard, wrapperScratch)
	}
	w.jump(done)

	w.mark(other)
	w.call(sysSigaction, signal, imm(0), local(wrapperScratch), signalSetSize)
	w.jumpIf(result, unequal, imm(0), done)
	saved(wrapperScratch+actionHandler).into(w, arg0)
	w.jumpIf(arg0, below, firstHandler, done)
	saved(wrapperScratch+actionMask).into(w, arg0)
	w.translate(arg0, to, done)
	w.save(wrapperScratch+actionMask, arg0)
	w.call(sysSigaction, signal, local(wrapperScratch), imm(0), signalSetSize)
	w.mark(done)
}

// installWrappers also takes the slots that the loader has made read-only.
func (h *hook) installWrappers() {
	const page, pageSize = kept0, kept1
	for _, w := range h.wrappers {
		readOnly, opened, done := h.newLabel(), h.newLabel(), h.newLabel()
		w.jumpIfReadOnly(readOnly)
		w.takeSlot()
		h.jump(done)

		// The size of a page is the first that mprotect takes.
		h.mark(readOnly)
		h.jumpIf(result, unequal, errFault, done)
		h.set(pageSize, imm(smallestPage))
		try := h.here()
		h.set(arg0, imm(0))
		h.compute(arg0, minus, pageSize)
		h.address(page, w.Slot)
		h.compute(page, and, arg0)
		h.call(sysMprotect, page, imm(1), protReadWrite)
		h.jumpIf(result, equal, imm(0), opened)
		h.jumpIf(result, unequal, errInvalid, done)
		h.compute(pageSize, plus, pageSize)
		h.jumpIf(pageSize, below, imm(HugePage), try)
		h.jump(done)
		h.mark(opened)
		w.takeSlot()
		h.call(sysMprotect, page, imm(1), protRead)
		h.mark(done)
	}
}
