package inspect

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa/machines"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/program"
)

type disassembly struct {
	functionEntry
	Notes  []string     `json:"notes,omitempty"`
	Blocks []shownBlock `json:"blocks"`
}

type shownBlock struct {
	location
	Count        *uint64       `json:"count,omitempty"`
	Instructions []instruction `json:"instructions"`
	Edges        []shownEdge   `json:"edges"`
}

type shownEdge struct {
	Kind string `json:"kind"`
	// Block is a position in the list of blocks, or nil for an edge that leaves the function.
	Block  *int     `json:"block,omitempty"`
	Target location `json:"target"`
	Count  *uint64  `json:"count,omitempty"`
}

// The kinds of edge.
const (
	edgeTaken    = "taken"
	edgeJump     = "jump"
	edgeFall     = "fall-through"
	edgeIndirect = "indirect"
)

// ProfileReader gives the profile for a program. Some formats cannot be read without it.
type ProfileReader func(*program.Program) (*profile.Profile, error)

// Disassemble shows the blocks of the function with a name, and their counts if read is not nil.
func Disassemble(pool parallel.Pool, f *input.File, name string, read ProfileReader) (Report, error) {
	arch, err := machines.For(f)
	if err != nil {
		return nil, err
	}
	loaded, refusal, err := tryLoad(pool, f)
	if err != nil {
		return nil, err
	}
	d := decoder{symbols: newSymbols(f), arch: arch}
	if loaded != nil {
		return d.fromProgram(pool, loaded, name, read)
	}
	if read != nil {
		return nil, fmt.Errorf("takes no profile: %s", refusal)
	}
	return d.fromSymbol(name, refusal)
}

func (d decoder) fromSymbol(name, refusal string) (Report, error) {
	var functions []symbol
	var candidates []candidate
	for _, s := range d.functions() {
		if last := len(functions) - 1; last < 0 || functions[last].spot != s.spot {
			functions = append(functions, s)
			candidates = append(candidates, candidate{location: d.locateSymbol(s)})
		}
		last := &candidates[len(candidates)-1]
		last.names = append(last.names, s.name)
	}
	i, err := lookUp(candidates, name)
	if err != nil {
		return nil, err
	}
	s := functions[i]
	if s.home == nil || s.at < s.home.Start || uint64(s.at-s.home.Start) >= uint64(len(s.home.Data)) {
		return nil, fmt.Errorf("has no code for the function %q", name)
	}
	code := addr.Range{Start: s.at, End: s.at + addr.In(min(s.size, uint64(s.home.End-s.at)))}
	if s.size == 0 {
		code.End = s.home.End
		if i+1 < len(functions) && functions[i+1].home == s.home {
			code.End = min(code.End, functions[i+1].at)
		}
	}
	d.relocs, err = d.pendingRelocs(s.home)
	if err != nil {
		return nil, err
	}
	entry := functionEntry{location: candidates[i].location, Size: code.Size(), Treatment: noTreatment}
	return document{disassembly{entry, []string{"the file cannot be optimized: " + refusal}, cutBlocks(d.decode(s.home, code))}}, nil
}

func (d decoder) fromProgram(pool parallel.Pool, loaded *load.Loaded, name string, read ProfileReader) (Report, error) {
	p := loaded.Program
	aliases := attach.Aliases(p)
	candidates := make([]candidate, len(p.Functions))
	for i, fn := range p.Functions {
		candidates[i].location = location{Name: fn.Name(), Address: address(fn.Entry())}
		for _, frag := range fn.Fragments {
			candidates[i].names = append(append(candidates[i].names, frag.Name), aliases[frag]...)
		}
	}
	i, err := lookUp(candidates, name)
	if err != nil {
		return nil, err
	}
	fn := p.Functions[i]
	d.pltEntries = p.PLT
	v := disassembly{functionEntry: newFunctionEntry(fn)}
	var heat program.Heat
	if read != nil {
		prof, err := read(p)
		if err != nil {
			return nil, err
		}
		attached, err := attach.Attach(pool, p, loaded.Instructions, prof)
		if err != nil {
			return nil, err
		}
		heat = attached.Of(fn)
		v.Notes = attached.Warnings
		switch {
		case attached.Matched == 0:
			return nil, errors.New("the profile matches nothing in it; collect one from this very file")
		case !heat.Ran:
			v.Notes = append(v.Notes, "the profile did not see it run")
		case !heat.Weighted():
			v.Notes = append(v.Notes, "it ran, but the profile gives its blocks no counts")
		}
	}
	if fn.Treatment != program.Free {
		var all []instruction
		for _, frag := range fn.Fragments {
			all = append(all, d.decode(frag.Section, frag.Range)...)
		}
		v.Blocks = cutBlocks(all)
		return document{v}, nil
	}
	graph := heat.Graph
	if graph == nil {
		graph = new(lift.Builder).Graph(p, fn)
	}
	v.Blocks = d.blocksOf(graph, read != nil && (heat.Weighted() || !heat.Ran))
	return document{v}, nil
}

// blocksOf gives the graph that a rewrite works on.
func (d decoder) blocksOf(fn *program.Graph, counted bool) []shownBlock {
	blocks := make([]shownBlock, len(fn.Blocks))
	edge := func(kind string, e program.Edge) shownEdge {
		if e.To != program.Outside {
			e.Target = fn.Blocks[e.To].Start
		}
		return shownEdge{kind, optional(int(e.To), e.To != program.Outside), d.target(nil, e.Target), optional(e.Count, counted)}
	}
	for id := range fn.Blocks {
		b := &fn.Blocks[id]
		shown := &blocks[id]
		*shown = shownBlock{d.locate(nil, b.Start), optional(b.Count, counted), []instruction{}, []shownEdge{}}
		if frag := fn.Fragments[b.Fragment]; !b.Added {
			shown.Instructions = d.decode(frag.Section, addr.Range{Start: b.Start, End: min(b.End(), frag.End)})
		}
		switch {
		case b.Exit == program.Branch:
			shown.Edges = append(shown.Edges, edge(edgeTaken, b.Taken), edge(edgeFall, b.Next))
		case b.Exit == program.Goto && b.JumpSize > 0:
			shown.Edges = append(shown.Edges, edge(edgeJump, b.Next))
		case b.Exit == program.Goto:
			shown.Edges = append(shown.Edges, edge(edgeFall, b.Next))
		}
	}
	for _, e := range fn.Indirect {
		blocks[e.From].Edges = append(blocks[e.From].Edges, edge(edgeIndirect, program.Edge{To: e.To, Count: e.Count}))
	}
	return blocks
}

func (v disassembly) text(say say) {
	say("%s at %s, %d bytes, treatment %s", v.label(), v.Address, v.Size, strings.TrimSuffix(v.Treatment+": "+v.Reason, ": "))
	for _, note := range v.Notes {
		say("# %s", note)
	}
	count := func(n *uint64) string {
		if n == nil {
			return ""
		}
		return fmt.Sprintf(", count %d", *n)
	}
	for id, b := range v.Blocks {
		say("")
		say("block %d at %s%s", id, b.location, count(b.Count))
		for _, inst := range b.Instructions {
			if inst.Refers != "" {
				inst.Text += " <" + inst.Refers + ">"
			}
			say("  %s  %s", inst.Address, inst.Text)
		}
		for _, e := range b.Edges {
			if e.Block != nil {
				say("  -> block %d (%s)%s", *e.Block, e.Kind, count(e.Count))
			} else {
				say("  -> %s (%s)%s", e.Target, e.Kind, count(e.Count))
			}
		}
	}
}
