package debuginfo

// The walk pairs the instructions of a program and its rewrite, and shares only
// the decoder with the rewriter. It starts at each function's symbol in both, and
// follows branches, relative jump tables and landing pads in lockstep. Padding and
// plain jumps may come and go, so each side first settles past them.

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/x86"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

type lockstep struct {
	t        *testing.T
	old, new *walkedFile
	// origins gives the old address of each new instruction. A jump may be the
	// rewriter's own, so it may stand for either end of its edge or for what lay between.
	origins map[uint64][]uint64
	// owner gives the old function of each instruction, and named holds all that they point to.
	owner map[uint64]*elf.Symbol
	named map[uint64]bool
	work  []edge
}

// An edge leads from an old instruction to an address in each file.
type edge struct{ from, old, new uint64 }

func pairInstructions(t *testing.T, original, rewritten string) *lockstep {
	t.Helper()
	w := &lockstep{t: t, old: readWalked(t, original), new: readWalked(t, rewritten),
		origins: map[uint64][]uint64{}, owner: map[uint64]*elf.Symbol{}, named: map[uint64]bool{}}
	for name, symbols := range w.old.functions {
		for i, symbol := range symbols {
			for at := symbol.Value; at < symbol.Value+symbol.Size; {
				inst := w.old.decode(at)
				w.owner[at], w.named[uint64(inst.Target)] = &symbols[i], true
				at = inst.next()
			}
			// A name that several functions share does not say which is which. Calls do.
			if twins := w.new.functions[name]; len(symbols) == 1 && len(twins) == 1 && !strings.Contains(name, ".cold") {
				w.work = append(w.work, edge{symbol.Value, symbol.Value, twins[0].Value})
			}
		}
	}
	for len(w.work) > 0 {
		next := w.work[len(w.work)-1]
		w.work = w.work[:len(w.work)-1]
		w.step(next)
	}
	return w
}

func (w *lockstep) step(e edge) {
	if w.owner[e.old] == nil {
		return
	}
	x, oldSkipped := w.old.settle(e.old)
	y, newSkipped := w.new.settle(e.new)
	for _, at := range newSkipped {
		if w.new.decode(at).Flow == isa.Jump {
			w.origins[at] = slices.Concat(w.origins[at], oldSkipped, []uint64{e.from, x.at})
		}
	}
	if spins := x.Flow == isa.Jump && y.Flow == isa.Jump; spins || w.owner[x.at] == nil {
		return
	}
	if known := w.origins[y.at]; known != nil {
		if known[0] != x.at {
			w.t.Fatalf("%#x stands for both %#x and %#x", y.at, known[0], x.at)
		}
		return
	}
	bypassesPLT := x.Flow == isa.Call && w.owner[uint64(x.Target)] == nil && y.Flow == isa.IndirectCall
	if !x.doesAs(y) && !bypassesPLT {
		w.t.Fatalf("%#x is % x, but %#x is % x", x.at, x.bytes, y.at, y.bytes)
	}
	w.origins[y.at] = []uint64{x.at}
	follow := func(old, new uint64) { w.work = append(w.work, edge{x.at, old, new}) }
	oldTarget, newTarget, newNext := uint64(x.Target), uint64(y.Target), y.next()
	if x.Flow == isa.Branch && x.Cond != y.Cond {
		newTarget, newNext = newNext, newTarget
	}
	function := w.owner[x.at]
	if !x.Flow.Ends() && x.next() < function.Value+function.Size {
		follow(x.next(), newNext)
	}
	if x.Field != isa.NoField {
		follow(oldTarget, newTarget)
	}
	// A jump table ends where something else is named, or where it no longer leads into its function.
	for i := uint64(0); x.TakesAddress && w.owner[oldTarget] == nil && (i == 0 || !w.named[oldTarget+i]); i += 4 {
		to := oldTarget + w.old.offsetAt(oldTarget+i)
		if owner := w.owner[to]; owner == nil || strings.TrimSuffix(owner.Name, ".cold") != strings.TrimSuffix(function.Name, ".cold") {
			break
		}
		follow(to, newTarget+w.new.offsetAt(newTarget+i))
	}
	if pad := w.old.pads[x.next()-1]; pad != 0 && (x.Flow == isa.Call || x.Flow == isa.IndirectCall) {
		follow(pad, w.new.pads[y.next()-1])
	}
}

// unpaired returns the old instructions that the walk did not reach, other than padding and jumps.
func (w *lockstep) unpaired() (missed []uint64) {
	reached := map[uint64]bool{}
	for _, origins := range w.origins {
		reached[origins[0]] = true
	}
	for at := range w.owner {
		if !reached[at] && !slices.Contains([]isa.Flow{isa.Nop, isa.Jump, isa.Breakpoint, isa.Trap}, w.old.decode(at).Flow) {
			missed = append(missed, at)
		}
	}
	slices.Sort(missed)
	return missed
}

type decoded struct {
	isa.Inst
	at    uint64
	bytes []byte
}

func (d decoded) next() uint64 { return d.at + uint64(len(d.bytes)) }

// doesAs compares all but the operands that may hold an address.
func (d decoded) doesAs(other decoded) bool {
	masked := func(d decoded) []byte {
		code := slices.Clone(d.bytes)
		if d.Field != isa.NoField {
			clear(code[d.FieldOffset:][:d.Field.Size()])
		}
		if d.ImmSize >= 4 {
			clear(code[d.ImmOffset:][:d.ImmSize])
		}
		return code
	}
	return d.Flow == other.Flow && (d.Flow == isa.Branch || bytes.Equal(masked(d), masked(other)))
}

type walkedFile struct {
	segments  map[uint64][]byte
	functions map[string][]elf.Symbol
	pads      map[uint64]uint64 // the landing pad of each byte that has one
}

func readWalked(t *testing.T, path string) *walkedFile {
	t.Helper()
	file := harness.ReadELF(t, path)
	f := &walkedFile{map[uint64][]byte{}, map[string][]elf.Symbol{}, map[uint64]uint64{}}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_LOAD && segment.Filesz > 0 {
			f.segments[segment.Vaddr] = file.At(t, segment.Vaddr, segment.Filesz)
		}
	}
	for _, symbol := range file.Symtab {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Size > 0 && symbol.Section != elf.SHN_UNDEF {
			f.functions[symbol.Name] = append(f.functions[symbol.Name], symbol)
		}
	}
	frames := harness.Must(t, "llvm-dwarfdump-19", "--eh-frame", path).Stdout
	for _, match := range regexp.MustCompile(`pc=([0-9a-f]+)\.\.\..*\n.*\n +LSDA Address: ([0-9a-f]+)`).FindAllStringSubmatch(frames, -1) {
		start, _ := strconv.ParseUint(match[1], 16, 64)
		table, _ := strconv.ParseUint(match[2], 16, 64)
		f.readPads(t, start, table)
	}
	return f
}

// readPads reads the call sites of one LSDA.
func (f *walkedFile) readPads(t *testing.T, start, at uint64) {
	const uleb128, udata4, sdata4, relative4, omitted = 0x01, 0x03, 0x0b, 0x1b, 0xff
	encoding := func() byte { at++; return f.from(at - 1)[0] }
	read := func(encoding byte) (value uint64) {
		size := 4
		switch encoding {
		case omitted:
			return start
		case uleb128:
			value, size = binary.Uvarint(f.from(at))
		case udata4, sdata4:
			value = f.offsetAt(at)
		case relative4:
			value = at + f.offsetAt(at)
		default:
			t.Fatalf("LSDA at %#x: encoding %#x", at, encoding)
		}
		at += uint64(size)
		return value
	}
	base := read(encoding())
	if encoding() != omitted {
		read(uleb128)
	}
	sites := encoding()
	size := read(uleb128)
	for end := at + size; at < end; read(uleb128) {
		offset, length, pad := read(sites), read(sites), read(sites)
		for i := uint64(0); pad != 0 && i < length; i++ {
			f.pads[start+offset+i] = base + pad
		}
	}
}

func (f *walkedFile) from(at uint64) []byte {
	for start, data := range f.segments {
		if at-start < uint64(len(data)) {
			return data[at-start:]
		}
	}
	return nil
}

// offsetAt returns a signed 32-bit number, or 0 outside the file.
func (f *walkedFile) offsetAt(at uint64) uint64 {
	if data := f.from(at); len(data) >= 4 {
		return uint64(int32(binary.LittleEndian.Uint32(data)))
	}
	return 0
}

func (f *walkedFile) decode(at uint64) decoded {
	d := decoded{at: at, bytes: []byte{0}}
	if code := f.from(at); len(code) > 0 {
		x86.Arch{}.Decode(code, addr.In(at), &d.Inst)
		d.bytes = code[:max(d.Len, 1)]
	}
	return d
}

// settle returns the first instruction from an address on that does something, and the addresses of those before it.
func (f *walkedFile) settle(at uint64) (d decoded, skipped []uint64) {
	for {
		d = f.decode(at)
		switch {
		case d.Flow == isa.Nop:
			skipped, at = append(skipped, at), d.next()
		case d.Flow == isa.Jump && !slices.Contains(skipped, at):
			skipped = append(skipped, at)
			at = uint64(d.Target)
		default:
			return d, skipped
		}
	}
}
