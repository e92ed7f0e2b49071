package kernel

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table"
)

// Without relocations, memory is taken as if extend_brk had handed it out
// before boot: _brk_end starts higher, so reserve_brk reserves it and
// cleanup_highmap leaves it mapped. The limit that extend_brk checks rises by
// as much. clear_bss keeps the old limit, but the file holds the zeros.

// findLimitFields sets limitFields, if the brk can safely grow.
func (x *bssExtension) findLimitFields() {
	symbols := &x.file.Symbols
	end := symbols.Lookup("_brk_end")
	// KASAN has no shadow for what lies behind the old _end.
	if end == nil || symbols.Lookup("kasan_init") != nil {
		return
	}
	if value := x.file.BytesAt(end.Value, 8); value == nil || addr.In(isa.Abs64.Get(value)) != x.brk.Start {
		return
	}
	if check := x.fieldHolding("extend_brk", symbols.Lookup("__brk_limit").Value); check != nil {
		// /proc/kcore shows the kernel up to _end.
		x.limitFields = append(check, x.fieldHolding("proc_kcore_init", symbols.Lookup("_end").Value)...)
	}
}

// fieldHolding returns the place of an address in a function's code, if there is exactly one.
func (x *bssExtension) fieldHolding(function string, value addr.In) []addr.In {
	s := x.file.Symbols.Lookup(function)
	if s == nil || s.Size > extensionPage {
		return nil
	}
	code, field := x.file.BytesAt(s.Value, int(s.Size)), binary.LittleEndian.AppendUint32(nil, uint32(value))
	if bytes.Count(code, field) != 1 {
		return nil
	}
	return []addr.In{s.Value + addr.In(bytes.Index(code, field))}
}

func (x *bssExtension) allocateFromBrk(out *table.Output) error {
	fields := map[addr.In]isa.Field{x.file.Symbols.Lookup("_brk_end").Value: isa.Abs64}
	for _, at := range x.limitFields {
		fields[at] = isa.Abs32S
	}
	for at, field := range fields {
		if !shiftField(out, x.file.SectionAt(at), at, field, int64(x.size())) {
			return fmt.Errorf("the limit of the brk at %s cannot be raised; keep the kernel's relocations", out.Program.Describe(at))
		}
	}
	return nil
}
