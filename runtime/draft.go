package runtime

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/unwind"
	"github.com/gobolt/gobolt/internal/isa"
)

// draft is code in the making, with what can be settled only once it is assembled.
type draft struct {
	*assembler
	origin  addr.Out
	patches []func(code []byte)
	texts   []byte // follow the code

	pushedByCall int64
	depth        int64 // how far the stack pointer has been lowered
	rules        []frameRule
	// The links and steps of a snippet, filled in by finish.
	links []isa.Link
	steps []isa.Step
}

func (c *draft) finish() ([]byte, error) {
	end := c.here()
	code, err := c.assemble()
	if err != nil {
		return nil, err
	}
	code = code[:end.Pc] // without padding
	for _, patch := range c.patches {
		patch(code)
	}
	return code, c.err
}

// later runs patch on the assembled code, with the offset that the code has reached now.
func (c *draft) later(patch func(code []byte, end int64)) {
	end := c.here()
	c.patches = append(c.patches, func(code []byte) { patch(code, end.Pc) })
}

func (c *draft) rule(program ...byte) { c.rules = append(c.rules, frameRule{c.here(), program}) }

// lowered records that the last instruction moved the stack pointer.
func (c *draft) lowered(by int64) {
	c.depth += by
	depth := c.depth
	c.rule(binary.AppendUvarint([]byte{cfaDefineOffset}, uint64(depth+c.pushedByCall))...)
	c.later(func(_ []byte, end int64) {
		c.steps = append(c.steps, isa.Step{Offset: uint8(end), Depth: uint16(depth)})
	})
}

func (c *draft) stackDepth() int64 { return c.depth }

// addText returns the text's offset from the end of the code.
func (c *draft) addText(s string) int {
	offset := len(c.texts)
	c.texts = append(append(c.texts, s...), 0)
	return offset
}

func (c *draft) snippet() (*isa.Snippet, error) {
	code, err := c.finish()
	return &isa.Snippet{Bytes: slices.Clone(code), Links: c.links, Steps: c.steps}, err
}

// routine is how to write one of the routines, and the CIE that its rules start from.
type routine struct {
	name  string
	cie   *unwind.CIE
	write func()
}

// The routines' symbols.
const (
	countName     = "__gobolt_count"
	targetName    = "__gobolt_count_target"
	hookName      = "__gobolt_start"
	hugifyName    = "__gobolt_hugify"
	wrapperPrefix = "__gobolt_wrap_"
	relayPrefix   = "__gobolt_relay_"
)

// startUp is a hook, less the saving of registers, which each machine puts around it.
type startUp struct {
	atEntry   bool
	resume    addr.Out
	frameSize int64 // a multiple of 16
	// body may change every register, and ends by falling through.
	body func(cpu)
}

// routines writes all that a Machine links: a hook, and perhaps the routine for targets and the wrappers.
func (c *draft) routines(at addr.Out, all ...routine) (*Routines, error) {
	c.origin = at
	bounds := []label{c.first}
	rules := make([][]frameRule, len(all))
	for i, r := range all {
		r.write()
		bounds = append(bounds, c.here())
		rules[i] = c.rules
		c.rules = nil
	}
	code, err := c.finish()
	if err != nil {
		return nil, err
	}
	linked := &Routines{Bytes: append(code, c.texts...)}
	for i, r := range all {
		place := addr.OutRange{Start: at + addr.Out(bounds[i].Pc), End: at + addr.Out(bounds[i+1].Pc)}
		linked.Symbols = append(linked.Symbols, Symbol{place, r.name})
		linked.Frames = append(linked.Frames, unwind.OutFDE{Range: place, CIE: r.cie, Program: frameProgram(bounds[i], rules[i])})
		switch r.name {
		case countName:
			linked.CountRoutine = place.Start
		case targetName:
			linked.TargetRoutine = place.Start
		case hookName, hugifyName:
			linked.Hook = place.Start
		}
		if strings.HasPrefix(r.name, relayPrefix) {
			linked.Relays = append(linked.Relays, place.Start)
		}
	}
	return linked, nil
}
