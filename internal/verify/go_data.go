package verify

import (
	"debug/elf"
	"math"
	"math/bits"
	"reflect"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// goData returns the input's sections that may hold Go's variables, constants and types.
func (p *pair) goData() []*input.Section {
	return slices.DeleteFunc(slices.Clone(p.old.LoadedSections()), func(s *input.Section) bool {
		isArray := s.Type == elf.SHT_INIT_ARRAY || s.Type == elf.SHT_FINI_ARRAY || s.Type == elf.SHT_PREINIT_ARRAY
		return s.Type != elf.SHT_PROGBITS && !isArray || s.IsCode() || isFrameSection(s) || isHeaderSection(s) || s.Range == p.golang.retired
	})
}

// checkGoMethods checks the offsets by which types name their methods. It does not follow
// one type to the next, but tries every aligned word for the start of a descriptor.
func (p *pair) checkGoMethods() {
	was, now := p.golang.was, p.golang.now
	count := 0
	for _, s := range p.goData() {
		for at := addr.AlignUp(s.Start, goWord); at < s.End; at += goWord {
			for _, offset := range p.methodFields(s.From(at)) {
				field := at + offset
				old, method := was.Address(uint32(was.Number(field, 4))), now.Address(uint32(now.Number(field, 4)))
				if method.Unmoved() != p.m.Entry(old) {
					p.differ(field, "the method at %s is now said to be at %s, which is not its counterpart %s", old, method, p.m.Entry(old))
				}
				p.claim(addr.Range{Start: field, End: field + 4})
				count++
			}
		}
	}
	p.checked("offsets of Go methods", count)
}

// methodFields returns where data has offsets of code, if it starts with the descriptor of a type that has methods.
func (p *pair) methodFields(data []byte) []addr.In {
	const flagsField, alignField, kindField, nameField, commonSize = 20, 21, 23, 40, 48
	const hasMethods, kindMask = 1, 31
	if len(data) < commonSize || data[flagsField]&hasMethods == 0 {
		return nil
	}
	order, align := p.old.Order, data[alignField]
	kind := reflect.Kind(data[kindField] & kindMask)
	size, pointerBytes := order.Uint64(data), order.Uint64(data[goWord:])
	if kind == reflect.Invalid || kind > reflect.UnsafePointer || bits.OnesCount8(align) != 1 || data[alignField+1] != align ||
		pointerBytes > size || size%uint64(align) != 0 || int32(order.Uint32(data[nameField:])) <= 0 {
		return nil
	}
	for _, words := range ownWords(kind) {
		if fields := p.listedMethods(data, commonSize+goWord*words); fields != nil {
			return fields
		}
	}
	return nil
}

// ownWords returns how many words a kind adds to a descriptor, in one release or another.
func ownWords(kind reflect.Kind) []int {
	switch kind {
	case reflect.Func, reflect.Pointer, reflect.Slice:
		return []int{1}
	case reflect.Chan:
		return []int{2}
	case reflect.Array:
		return []int{3}
	case reflect.Interface, reflect.Struct:
		return []int{4}
	case reflect.Map:
		return []int{5, 8, 11}
	}
	return []int{0}
}

// listedMethods reads the head of a list of methods at an offset, and returns nil unless each method is dead or names a function.
func (p *pair) listedMethods(data []byte, head int) (fields []addr.In) {
	const headSize, methodSize, dead = 16, 16, math.MaxUint32
	if len(data) < head+headSize {
		return nil
	}
	was, order := p.golang.was, p.old.Order
	count, exported, distance := int(order.Uint16(data[head+4:])), int(order.Uint16(data[head+6:])), int(order.Uint32(data[head+8:]))
	if exported > count || distance < headSize || distance%goWord != 0 || order.Uint32(data[head+12:]) != 0 || head+distance+count*methodSize > len(data) {
		return nil
	}
	for i := range count {
		method := head + distance + i*methodSize
		if int32(order.Uint32(data[method:])) <= 0 { // its name
			return nil
		}
		for _, field := range [...]int{method + 8, method + 12} {
			switch offset := order.Uint32(data[field:]); {
			case offset == dead:
			case was.isEntry(was.Address(offset)):
				fields = append(fields, addr.In(field))
			default:
				return nil
			}
		}
	}
	return fields
}

// checkGoWords stands in for the relocations that a program with fixed addresses lacks. Whether a word
// is an address or a number, it must have become the counterpart, or still lead to the function that it named.
func (p *pair) checkGoWords() {
	if p.isPositionIndependent() {
		return
	}
	p.sortClaims()
	g := p.golang
	code := addr.Range{Start: g.was.Get(gobinary.MinPCField), End: g.was.Get(gobinary.MaxPCField)}
	for _, s := range p.goData() {
		for at := addr.AlignUp(s.Start, goWord); at+goWord <= s.End; at += goWord {
			was := addr.In(isa.Abs64.Get(s.From(at)))
			if !code.Contains(was) || !p.m.Moved(was) || p.isClaimed(addr.Range{Start: at, End: at + goWord}) {
				continue
			}
			switch _, now, _ := p.fieldAt(at, isa.Abs64); {
			case addr.In(now) != was:
				p.pointerValue(at, addr.Out(now), was)
			case !g.was.isEntry(was):
			case p.isIntact(was):
				p.unchecked("words that may be numbers, and lead to a Go function by its old address", 1)
			default:
				p.differ(at, "the word still names the function at %s, which is gone from there", was)
			}
		}
	}
}

// goJumpTable checks the table, if any, that starts at an address which the instruction at some place takes.
func (w *walker) goJumpTable(at, table addr.In) {
	if w.golang == nil || w.isPositionIndependent() || table%goWord != 0 {
		return
	}
	was, now := w.golang.was, w.golang.now
	isCase := func(slot addr.In) bool { return was.areOneFunction(was.Pointer(slot), at) }
	if !isCase(table) || !isCase(table+goWord) || !was.hasCode(at) || w.old.SectionAt(table).Flags&elf.SHF_WRITE != 0 {
		return
	}
	for slot := table; isCase(slot); slot += goWord {
		old, entry := was.Pointer(slot), now.Pointer(slot)
		// checkGoWords has seen to those that changed, and to those that name the entry.
		if old == entry && !w.isFunction(old) && !w.isIntact(old) && !w.splitsInstruction(old) {
			w.differ(slot, "the jump table still leads to %s, which is gone", old)
		}
	}
}
