package runtime

import (
	"strconv"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/unwind"
)

// Go's runtime would replace the guard by its own handler, with a raw system call. But it takes that handler's address
// in code that is rewritten, and so installs a relay instead. The relay deals with a fault in the counts as the guard does.

// relayRoutines returns a relay for each of the plan's Handlers.
func relayRoutines(c cpu, plan *Plan, cie *unwind.CIE) (routines []routine) {
	for i, handler := range plan.Handlers {
		routines = append(routines, routine{relayPrefix + strconv.Itoa(i), cie, func() { relay(caller{c}, plan, handler) }})
	}
	return routines
}

func relay(c caller, plan *Plan, handler addr.Out) {
	passOn, leave, toHandler := c.newLabel(), c.newLabel(), c.newLabel()
	c.landing()
	c.function(handlerFrame, func() {
		c.save(handlerSignal, arg0)
		c.save(handlerInfo, arg1)
		c.save(handlerContext, arg2)
		c.jumpIf(arg0, unequal, signalBus, passOn)
		// Another handler that passes a signal on may give no details.
		c.jumpIf(arg1, equal, imm(0), passOn)
		c.load(faultCode, arg1, infoCode, bits32)
		c.jumpIf(faultCode, unequal, codeNoSuchPage, passOn)
		c.load(faultAddress, arg1, infoAddress, bits64)
		c.address(arg0, plan.Counts)
		c.constant(arg1, plan.Shape.CountsSize)
		c.compute(faultAddress, minus, arg0)
		c.jumpIf(faultAddress, atLeast, arg1, passOn)
		c.mapPlainMemory(arg0, arg1, passOn)
		c.set(goOnTo, imm(0))
		c.jump(leave)

		c.mark(passOn)
		saved(handlerSignal).into(c, arg0)
		saved(handlerInfo).into(c, arg1)
		saved(handlerContext).into(c, arg2)
		c.labelAddress(goOnTo, toHandler)
		c.mark(leave)
	})
	c.mark(toHandler)
	c.landing()
	c.jumpFar(handler)
}
