package runtime

// A fault kills if SIGBUS is blocked, whatever the handler, and many programs block all signals
// in their threads. So a mask that has SIGBUS is concealed: the kernel gets one without it, in
// which four real-time signals, 51 to 54, form a pattern that no program would choose. That
// goes wherever masks go, to new threads and through siglongjmp, and the guard can read it.

const (
	busBit     imm = 1 << (signalBus - 1)
	patternBit     = 1 << 50
	// watchedSignals are those by which a mask is known to be concealed.
	watchedSignals = uint64(busBit) | 0b1111*patternBit

	// A sandbox may answer a system call with SIGSYS, and the trap flag raises SIGTRAP. Either kills if it is blocked.
	blockable imm = ^(1<<(signalTrap-1) | 1<<(signalSystemCall-1))
)

// direction is the form that a mask or an action is to take.
type direction uint8

const (
	reveal  direction = iota // as the program set it
	conceal                  // as the kernel has it
)

// maskForms pairs the two forms of the watched signals.
var maskForms = [...][2]uint64{
	{reveal: watchedSignals, conceal: 0b1101 * patternBit},
	{reveal: uint64(busBit), conceal: 0b0101 * patternBit},
}

// signals is a caller with the steps that the hook, the guard and the wrappers share.
type signals struct{ caller }

// translate gives a mask the other form, or jumps if it has none. It changes arg1 and arg2.
func (s signals) translate(mask reg, to direction, unchanged label) {
	found := s.newLabel()
	s.constant(arg1, watchedSignals)
	s.compute(arg1, and, mask)
	for _, forms := range maskForms {
		other := s.newLabel()
		s.constant(arg2, forms[1-to])
		s.jumpIf(arg1, unequal, arg2, other)
		s.constant(arg2, forms[reveal]^forms[conceal])
		s.jump(found)
		s.mark(other)
	}
	s.jump(unchanged)
	s.mark(found)
	s.compute(mask, xor, arg2)
}

// translateThreadMask needs a word of the frame.
func (s signals) translateThreadMask(to direction, scratch int64) {
	done := s.newLabel()
	s.call(sysSigprocmask, signalsBlock, imm(0), local(scratch), signalSetSize)
	s.jumpIf(result, unequal, imm(0), done)
	saved(scratch).into(s, arg0)
	s.translate(arg0, to, done)
	s.save(scratch, arg0)
	s.call(sysSigprocmask, signalsSet, local(scratch), imm(0), signalSetSize)
	s.mark(done)
}

// jumpUnlessHolds compares the 32 bits at arg0, which need not be mapped. A futex
// call that wakes and moves no waiter does just that.
func (s signals) jumpUnlessHolds(value argument, to label) {
	s.call(sysFutex, arg0, futexCompareRequeue, imm(0), imm(0), local(0), value)
	s.jumpIf(result, unequal, imm(0), to)
}

func (s signals) jumpUnlessAny(r reg, bits imm, to label) {
	s.set(result, r)
	s.compute(result, and, bits)
	s.jumpIf(result, equal, imm(0), to)
}

// Registers while the guard's actions are searched.
const (
	guardAt     = kept0
	actionAt    = kept1
	entryAt     = kept2
	actionsLeft = kept3
)

// eachAction runs body, which falls through to go on, for each action of the guard at guardAt.
func (s signals) eachAction(g *guard, body func()) {
	s.set(actionAt, guardAt)
	s.compute(actionAt, plus, imm(guardActions))
	s.set(entryAt, guardAt)
	s.compute(entryAt, plus, g.firstEntry)
	s.set(actionsLeft, imm(maxActions))
	next := s.here()
	body()
	s.compute(actionAt, plus, imm(actionStride))
	s.compute(entryAt, plus, g.entrySize)
	s.compute(actionsLeft, minus, imm(1))
	s.jumpIf(actionsLeft, unequal, imm(0), next)
}

// findEntry reads the action for SIGBUS into the frame, and jumps if that is one of the guard's entries.
func (s signals) findEntry(g *guard, action int64, found, failed label) {
	s.call(sysSigaction, signalBus, imm(0), local(action), signalSetSize)
	s.jumpIf(result, unequal, imm(0), failed)
	saved(action+actionHandler).into(s, arg0)
	s.eachAction(g, func() { s.jumpIf(arg0, equal, entryAt, found) })
}

// lowerGuard gives the kernel the program's own action for SIGBUS.
func (s signals) lowerGuard(g *guard, action int64) {
	found, done := s.newLabel(), s.newLabel()
	s.findEntry(g, action, found, done)
	s.jump(done)
	s.mark(found)
	s.call(sysSigaction, signalBus, actionAt, imm(0), signalSetSize)
	s.mark(done)
}

// raiseGuard puts the guard in front of the program's action for SIGBUS, unless it has no entry left.
func (s signals) raiseGuard(g *guard, action int64) {
	fresh, install, done := s.newLabel(), s.newLabel(), s.newLabel()
	s.findEntry(g, action, done, done)
	s.eachAction(g, func() {
		differs := s.newLabel()
		s.set(arg0, actionAt)
		s.compute(arg0, plus, imm(actionSize))
		s.set(arg1, imm(1))
		s.claim(arg0, arg1)
		s.jumpIf(result, equal, imm(0), fresh)
		for offset := int64(0); offset < actionSize; offset += wordSize {
			s.load(arg0, actionAt, offset, bits64)
			saved(action+offset).into(s, arg1)
			s.jumpIf(arg0, unequal, arg1, differs)
		}
		s.jump(install)
		s.mark(differs)
	})
	s.jump(done)

	s.mark(fresh)
	for offset := int64(0); offset < actionSize; offset += wordSize {
		saved(action+offset).into(s, arg0)
		s.store(actionAt, offset, arg0, bits64)
	}

	// The program's handler decides on the stack, and on whether system calls start again.
	s.mark(install)
	chosen := s.newLabel()
	s.set(arg0, flagOnStack|flagRestart)
	saved(action+actionHandler).into(s, arg1)
	s.jumpIf(arg1, below, firstHandler, chosen)
	saved(action+actionFlags).into(s, arg1)
	s.compute(arg0, and, arg1)
	s.mark(chosen)
	s.compute(arg0, or, flagInfo|flagRestorer)
	s.save(action+actionFlags, arg0)
	s.save(action+actionHandler, entryAt)
	s.set(arg0, guardAt)
	s.compute(arg0, plus, imm(guardCode))
	s.save(action+actionRestorer, arg0)
	s.save(action+actionMask, blockable)
	s.call(sysSigaction, signalBus, local(action), imm(0), signalSetSize)
	s.mark(done)
}
