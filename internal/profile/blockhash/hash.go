package blockhash

import (
	"encoding/binary"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/symname"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// Stored profiles hold these hashes, so what they give for a block must never change.

type mixer uint64

func (m mixer) add(v uint64) mixer {
	m = (m ^ mixer(v)) * 0x9e3779b97f4a7c15
	return m ^ m>>29
}

func (m mixer) short() Hash { return Hash(m.add(1) >> 48) }

// Hasher makes the outlines of one program. It is safe for concurrent use.
type Hasher struct {
	p     *program.Program
	names []uint64 // by fragment
}

// NewHasher hashes the program's names once, as they may be long and called often.
func NewHasher(p *program.Program) *Hasher {
	h := &Hasher{p, make([]uint64, len(p.Fragments))}
	for i, frag := range p.Fragments {
		if !IsAddress(frag.Name) {
			h.names[i] = hashName(Stem(frag.Name))
		}
	}
	return h
}

// IsAddress tells the name of a function without a symbol, which means nothing in another build.
func IsAddress(name string) bool {
	digits, has := strings.CutPrefix(name, "sub_")
	return has && isHex(digits)
}

func isHex(s string) bool { return s != "" && strings.Trim(s, "0123456789abcdef") == "" }

// Stem is a name without what tells namesakes and a compiler's clones apart.
func Stem(name string) string {
	// Rust's names hold dots, and end in a hash that changes with the crate.
	const mark, digits = "17h", 16
	if i := strings.LastIndex(name, mark); i > 0 && strings.HasPrefix(name, "_ZN") {
		if hash := name[i+len(mark):]; len(hash) > digits && isHex(hash[:digits]) && hash[digits] == 'E' {
			return name[:i]
		}
	}
	return symname.Stem(name)
}

func hashName(name string) uint64 {
	m := mixer(len(name))
	for ; name != ""; name = name[min(len(name), 8):] {
		var word [8]byte
		copy(word[:], name)
		m = m.add(binary.LittleEndian.Uint64(word[:]))
	}
	return uint64(m)
}

// Append appends the outline of a function whose blocks are as the input has them.
func (h *Hasher) Append(out Function, f *program.Graph) Function {
	n := len(f.Blocks)
	for n > 0 && f.Blocks[n-1].Added {
		n--
	}
	index := func(e *program.Edge) Index {
		if int(e.To) >= n {
			return None
		}
		return Index(e.To)
	}
	inst := new(isa.Inst)
	for i := range n {
		b := &f.Blocks[i]
		o := Block{Range: addr.Range{Start: b.Start, End: b.End()}, Successors: [2]Index{None, None}}
		o.Exact, o.Loose = h.hash(f.Fragments[b.Fragment], b, inst)
		if b.Exit == program.Goto || b.Exit == program.Branch {
			o.Successors[0] = index(&b.Next)
		}
		if b.Exit == program.Branch {
			o.Successors[1] = index(&b.Taken)
		}
		out = append(out, o)
	}
	return out
}

func (h *Hasher) hash(frag *program.InputFragment, b *program.Block, inst *isa.Inst) (Hash, Hash) {
	var exact, loose mixer
	arch, code := h.p.Arch, frag.Bytes(b.Start)
	for at := b.Start; at < b.Body().End; at, code = at+addr.In(inst.Len), code[inst.Len:] {
		arch.Decode(code, at, inst)
		if inst.Flow == isa.Nop {
			continue
		}
		placeless, operation := arch.Fingerprint(code, inst)
		if inst.Flow == isa.Call {
			name := h.calleeName(inst.Target)
			placeless ^= name
			operation ^= name
		}
		exact = exact.add(placeless)
		if operation != 0 {
			loose += mixer(0).add(operation)
		}
	}
	if b.Exit == program.Branch {
		// Another layout inverts branches.
		exact = exact.add(uint64(b.Cond) + 1)
		loose = loose.add(uint64(min(b.Cond, arch.Invert(b.Cond))) + 1)
	}
	return exact.short(), loose.short()
}

func (h *Hasher) calleeName(target addr.In) uint64 {
	if frag := h.p.FragmentAt(target); frag != nil {
		return h.names[frag.Index]
	}
	return hashName(Stem(h.p.PLT[target]))
}
