package kernel

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

// Read implements table.Table.
func (t *entryTable) Read(in *table.Input) error {
	in.ClaimRange(t.Range)
	for i, e := range t.entries {
		if err := t.readEntry(in, e); err != nil {
			return fmt.Errorf("%s: entry %d: %w; the file is damaged, or was changed after it was linked", t.name, i, err)
		}
	}
	return nil
}

func (t *entryTable) readEntry(in *table.Input, e entry) error {
	decoded := true
	for j, field := range t.layout.fields {
		a := e.address(j)
		if field.role == namesData || field.role == namesSymbol && !liesInCode(in.File, a, 1) {
			continue
		}
		switch frag := in.FragmentAt(a); {
		case frag == nil || a >= frag.End:
			if field.role != namesTarget || frag == nil {
				in.Pin(a, reason.NamedPadding)
				decoded = false
			}
		case field.role == namesByte || in.Lifter.IsInstruction(a):
		case frag.Unexplained || frag.HasData || field.role == namesSymbol:
			// No symbol says where its instructions start.
			in.Pin(a, reason.NamedAsData)
			decoded = false
		default:
			return fmt.Errorf("its %s, %s, lies inside an instruction", field.name, in.Describe(a))
		}
		switch field.role {
		case namesTarget:
			in.Enter(a, program.ByTable)
		case namesFunction, namesSymbol:
			in.Enter(a, program.ByPointer)
		}
	}
	if !decoded {
		for j := range t.layout.fields {
			in.Pin(e.address(j), reason.TableNamesData)
		}
		return nil
	}
	if t.need == nil {
		return nil
	}
	return t.need(in, e)
}

// instructionAt decodes the instruction at a, which lies in code, and returns its bytes' range.
func instructionAt(p *program.Program, a addr.In) (isa.Inst, addr.Range) {
	var inst isa.Inst
	p.Arch.Decode(p.File.SectionAt(a).From(a), a, &inst)
	return inst, addr.Range{Start: a, End: a + addr.In(inst.Len)}
}
