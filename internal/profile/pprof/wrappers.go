package pprof

import (
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// An interface calls the method T.M through a wrapper (*T).M, which Go's stacks leave out.

// wrapperCall returns the call of a method in its wrapper, if it has one.
func (c *code) wrapperCall(method addr.In) (at addr.In, found bool) {
	if c.wrappers == nil {
		c.findWrappers()
	}
	frag := c.p.FragmentAt(method)
	if frag == nil {
		return 0, false
	}
	for _, inst := range c.from(c.wrappers[frag.Name]) {
		if inst.flow == isa.Call && inst.target == method {
			return inst.at, true
		}
	}
	return 0, false
}

func (c *code) findWrappers() {
	c.wrappers = map[string]addr.In{}
	for _, f := range c.p.Functions {
		if pkg, rest, hasPointer := strings.Cut(f.Name(), ".(*"); hasPointer {
			c.wrappers[pkg+"."+strings.Replace(rest, ").", ".", 1)] = f.Entry()
		}
	}
}
