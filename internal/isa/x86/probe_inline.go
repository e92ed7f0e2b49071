package x86

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// The fixed parts of the probe that counts a kernel's indirect targets.
const (
	saveThree = "\x50\x51\x52"                                                 // push rax; push rcx; push rdx
	makeKey   = "\x48\xc1\xe2\x20\x48\x09\xc2\x69\xc0\xb1\x79\x37\x9e\xc1\xe8" // shl rdx; or rdx, rax; imul eax; shr eax
	// mov al, 0; add rcx, rax; the search of the bucket; lea rcx
	searchBucket = "\xb0\x00\x48\x01\xc1" +
		"\x48\x8b\x41\x08\x48\x39\xd0\x74\x19\x48\x85\xc0\x75\x08\xf0\x48\x0f\xb1\x51\x08\xeb\xea\x80\xc1\x10\x73\xe5" + "\x48\x8d\x0d"
)

var registerNames = [...]string{"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"}

// countsInline takes the probe that counts the target of the branch in next without a routine.
func (r *probeReader) countsInline(a Arch, next []byte) bool {
	if !r.take(saveThree, 0) {
		return false
	}
	for pushes := 1; pushes <= 3; pushes++ {
		r.step(pushes, uint16(8*pushes))
	}
	var push, branch isa.Inst
	a.Decode(r.code[r.Size:], r.at+addr.In(r.Size), &push)
	a.Decode(next, 0, &branch)
	if push.Flow != isa.Plain {
		return false
	}
	pushed, operation := readGroupOperand(r.code[r.Size:][:push.Len], 24)
	switch branch.Flow {
	case isa.Call, isa.Jump:
		if !pushed.direct {
			return false
		}
		r.Thunk = "__x86_indirect_thunk_" + registerNames[pushed.rex&1<<3|pushed.rm]
	case isa.IndirectCall, isa.IndirectJump:
		if target, _ := readGroupOperand(next[:branch.Len], 0); pushed != target {
			return false
		}
	default:
		return false
	}
	r.Size += int(push.Len)
	if push.Field != isa.NoField {
		r.Operand = push.Target
	}
	r.ChangesFlags = true
	r.step(r.Size, 32)
	r.step(r.Size+1, 24)
	ok := operation == 6 && r.aimed("\x5a\x48\x8d\x0d", &r.Table) && r.take("\x29\xca\x8d\x82", 4) && r.take(makeKey, 1) &&
		r.aimed(searchBucket, &r.Counter) && r.take("\xf0\x48\xff\x01\x5a\x59\x58", 0)
	r.step(r.Size-2, 16)
	r.step(r.Size-1, 8)
	return ok
}
