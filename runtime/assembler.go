package runtime

import (
	"errors"
	"fmt"

	"github.com/twitchyliquid64/golang-asm/obj"

	"github.com/gobolt/gobolt/internal/isa/asmenv"
)

func init() { asmenv.Restore() }

// assembler collects instructions for golang-asm.
type assembler struct {
	context     *obj.Link
	first, last *obj.Prog
	err         error
}

// label is a place in the code. It takes no room, and has its offset in Pc once assembled.
type label = *obj.Prog

// newAssembler needs the tables of arch to be initialized.
func newAssembler(arch *obj.LinkArch) *assembler {
	a := &assembler{context: obj.Linknew(arch)}
	a.context.IsAsm = true // no padding before jumps
	a.context.DiagFunc = func(format string, args ...any) { a.fail(fmt.Errorf("assembling the runtime: "+format, args...)) }
	a.first = a.newLabel()
	a.last = a.first
	return a
}

// fail keeps the first error for assemble to return.
func (a *assembler) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

func (a *assembler) newLabel() label { return &obj.Prog{Ctxt: a.context, As: obj.ANOP} }

func (a *assembler) mark(l label) { a.last.Link, a.last = l, l }

func (a *assembler) here() label {
	l := a.newLabel()
	a.mark(l)
	return l
}

// emit adds an instruction, with its operands in Go's order.
func (a *assembler) emit(op obj.As, from, to obj.Addr) {
	a.mark(&obj.Prog{Ctxt: a.context, As: op, From: from, To: to})
}

func (a *assembler) emitBranch(op obj.As, to label) {
	a.emit(op, obj.Addr{}, obj.Addr{Type: obj.TYPE_BRANCH})
	a.last.To.SetTarget(to)
}

func (a *assembler) jump(to label) { a.emitBranch(obj.AJMP, to) }

// elsewhere is an operand whose address the caller patches in.
func (a *assembler) elsewhere(kind obj.AddrType) obj.Addr {
	return obj.Addr{Type: kind, Name: obj.NAME_EXTERN, Sym: a.context.Lookup("elsewhere")}
}

func (a *assembler) assemble() ([]byte, error) {
	symbol := &obj.LSym{Func: &obj.FuncInfo{Text: a.first}}
	a.context.Arch.Assemble(a.context, symbol, a.context.NewProg)
	if len(symbol.P) == 0 {
		a.fail(errors.New("assembling the runtime gave no code"))
	}
	return symbol.P, a.err
}

func register(r int16) obj.Addr { return obj.Addr{Type: obj.TYPE_REG, Reg: r} }

func immediate(value int64) obj.Addr { return obj.Addr{Type: obj.TYPE_CONST, Offset: value} }

func memory(base int16, offset int64) obj.Addr {
	return obj.Addr{Type: obj.TYPE_MEM, Reg: base, Offset: offset}
}
