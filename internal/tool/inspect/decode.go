package inspect

import (
	"debug/elf"
	"encoding/hex"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

type instruction struct {
	Address address `json:"address"`
	Bytes   string  `json:"bytes"`
	Text    string  `json:"text"`
	// Refers is what its operand names, or its relocation in an object file.
	Refers string `json:"refers,omitempty"`

	here, target location
	flow         isa.Flow
	end          address
	pending      bool // the linker has yet to fill in its operand
}

// decoder turns code into text.
type decoder struct {
	*symbols
	arch       isa.Arch
	pltEntries map[addr.In]string
	relocs     []input.Reloc
}

// pendingRelocs returns the relocations of a section that no linker has applied yet.
func (d decoder) pendingRelocs(s *input.Section) ([]input.Reloc, error) {
	if d.file.Type != elf.ET_REL {
		return nil, nil
	}
	return d.file.StaticRelocs(s)
}

func (d decoder) target(s *input.Section, a addr.In) location {
	if name := d.pltEntries[a]; name != "" {
		return location{Name: name + "@plt", Address: address(a)}
	}
	return d.locate(s, a)
}

func (d decoder) decode(s *input.Section, r addr.Range) []instruction {
	all := []instruction{}
	var inst isa.Inst
	for at := r.Start; at < r.End; {
		code := s.From(at)[:r.End-at]
		d.arch.Decode(code, at, &inst)
		size := min(max(1, int(inst.Len)), len(code))
		end := at + addr.In(size)
		shown := instruction{Address: address(at), Bytes: hex.EncodeToString(code[:size]), Text: d.arch.Format(code, at),
			here: d.locate(s, at), flow: inst.Flow, end: address(end)}
		if relocs := input.RelocsIn(d.relocs, addr.Range{Start: at, End: end}); len(relocs) > 0 {
			shown.pending = true
			shown.target = location{Name: d.relocName(relocs[0], end)}
		} else if inst.Field != isa.NoField {
			shown.target = d.target(s, inst.Target)
		}
		shown.Refers = shown.target.Name
		all = append(all, shown)
		at = end
	}
	return all
}

// relocName says what a relocation makes the instruction that ends at end refer to.
func (d decoder) relocName(r input.Reloc, end addr.In) string {
	table := &d.file.Symbols
	offset := r.Addend
	if d.arch.Reloc(r.Type()).Field == isa.Rel32 {
		offset += int64(end - r.At)
	}
	s := &table.All[r.Symbol()]
	name := table.Name(s)
	if home := table.Home(r.Symbol()); s.IsSection() && home != nil {
		if l := d.locate(home, addr.In(offset)); l.Name != "" {
			return l.Name
		}
		name = home.Name
	}
	if offset == 0 {
		return name
	}
	return fmt.Sprintf("%s%+#x", name, offset)
}

// cutBlocks makes blocks by the direct jumps alone, for code that a rewrite has no graph of.
func cutBlocks(all []instruction) []shownBlock {
	jumps := func(i instruction) bool {
		return i.flow == isa.Branch || i.flow == isa.FixedBranch || i.flow == isa.Jump
	}
	isTarget := map[address]bool{}
	for _, inst := range all {
		if jumps(inst) && !inst.pending {
			isTarget[inst.target.Address] = true
		}
	}
	blocks := []shownBlock{}
	numbers := map[address]int{}
	endsBlock := func(i, next instruction) bool { return jumps(i) || i.flow.Ends() || i.end != next.Address }
	for i, inst := range all {
		if i == 0 || isTarget[inst.Address] || endsBlock(all[i-1], inst) {
			numbers[inst.Address] = len(blocks)
			blocks = append(blocks, shownBlock{location: inst.here, Edges: []shownEdge{}})
		}
		last := &blocks[len(blocks)-1]
		last.Instructions = append(last.Instructions, inst)
	}
	for id := range blocks {
		b := &blocks[id]
		last := b.Instructions[len(b.Instructions)-1]
		if jumps(last) {
			to, inside := numbers[last.target.Address]
			e := shownEdge{Kind: edgeTaken, Block: optional(to, inside && !last.pending), Target: last.target}
			if last.flow == isa.Jump {
				e.Kind = edgeJump
			}
			b.Edges = append(b.Edges, e)
		}
		if next, follows := numbers[last.end]; follows && !last.flow.Ends() {
			b.Edges = append(b.Edges, shownEdge{Kind: edgeFall, Block: &next, Target: blocks[next].location})
		}
	}
	return blocks
}
