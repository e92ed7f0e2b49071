package stock

import (
	"bytes"

	"github.com/gobolt/gobolt/internal/addr"
	"golang.org/x/arch/x86/x86asm"
)

// use is what code does with the address in a field.
type use struct {
	// less is the address that is subtracted from it, or 0.
	less addr.In
	// isBase says that it is subtracted from something, or is the base of an access.
	isBase     bool
	isCompared bool
}

// usesIn follows the addresses in a function's fields through its registers, along straight-line code.
func usesIn(code []byte, start addr.In, fields []field) map[addr.In]use {
	const endbr64 = "\xf3\x0f\x1e\xfa"
	uses := map[addr.In]use{}
	note := func(f *field, change func(*use)) {
		if f != nil {
			u := uses[f.at]
			change(&u)
			uses[f.at] = u
		}
	}
	held := map[x86asm.Reg]*field{}
	for offset := 0; offset < len(code); {
		if bytes.HasPrefix(code[offset:], []byte(endbr64)) {
			offset += len(endbr64)
			continue
		}
		inst, err := x86asm.Decode(code[offset:], 64)
		if err != nil || inst.Op == 0 {
			break
		}
		offset += inst.Len
		var own *field
		for ; len(fields) > 0 && fields[0].at < start+addr.In(offset); fields = fields[1:] {
			own = &fields[0]
		}
		var operands [2]*field
		for i, arg := range inst.Args[:2] {
			switch arg := arg.(type) {
			case x86asm.Reg:
				operands[i] = held[wholeRegister(arg)]
			case x86asm.Imm:
				if own != nil && addr.In(arg) == own.target {
					operands[i] = own
				}
			case x86asm.Mem:
				isOwn := own != nil && (arg.Base == x86asm.RIP && own.form.Relative() || uint32(arg.Disp) == uint32(own.target))
				if isOwn && inst.Op == x86asm.LEA && arg.Base == x86asm.RIP {
					operands[i] = own
				} else if isOwn {
					note(own, func(u *use) { u.isBase = true })
				}
				note(held[arg.Base], func(u *use) { u.isBase = true })
			}
		}
		left, right := operands[0], operands[1]
		switch inst.Op {
		case x86asm.CMP:
			note(left, func(u *use) { u.isCompared = true })
			note(right, func(u *use) { u.isCompared = true })
			continue
		case x86asm.TEST, x86asm.PUSH:
			continue
		case x86asm.SUB:
			note(right, func(u *use) { u.isBase = true })
			if right != nil {
				note(left, func(u *use) { u.less = right.target })
			}
		case x86asm.JMP, x86asm.RET, x86asm.UD2:
			clear(held)
		case x86asm.CALL:
			for _, r := range []x86asm.Reg{x86asm.RAX, x86asm.RCX, x86asm.RDX, x86asm.RSI, x86asm.RDI, x86asm.R8, x86asm.R9, x86asm.R10, x86asm.R11} {
				delete(held, r)
			}
		case x86asm.MUL, x86asm.DIV, x86asm.IDIV, x86asm.CQO:
			delete(held, x86asm.RAX)
			delete(held, x86asm.RDX)
		}
		if r, is := inst.Args[0].(x86asm.Reg); is {
			delete(held, wholeRegister(r))
			if inst.Op == x86asm.MOV || inst.Op == x86asm.LEA {
				held[wholeRegister(r)] = right
			}
		}
	}
	return uses
}

// wholeRegister returns the 64-bit register that a 32-bit one is part of.
func wholeRegister(r x86asm.Reg) x86asm.Reg {
	if x86asm.EAX <= r && r <= x86asm.R15L {
		return r - x86asm.EAX + x86asm.RAX
	}
	return r
}
