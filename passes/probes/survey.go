package probes

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// survey is what probing one function must know of the others.
type survey struct {
	p *program.Program
	// exclusive are the instructions before which no probe may run.
	exclusive map[addr.In]bool
	// makesSystemCalls says that the file has its own instructions for them.
	makesSystemCalls bool
	// By fragment:
	marks         []marks
	mayStop       []bool // a call of it may not return, or return twice
	keepsFlags    []bool // a caller reads the flags after it returns
	arrivalsKnown []bool // its callers' counts tell how often it is entered
}

// findings are those of one fragment alone.
type findings struct {
	stops, systemCall bool
	exclusive         exclusiveSpan
	// flagCallees are the calls after which flags are read; 0 stands for an indirect one.
	flagCallees []addr.In
}

func newSurvey(pool parallel.Pool, p *program.Program) (*survey, error) {
	s := &survey{p: p, exclusive: map[addr.In]bool{}, mayStop: make([]bool, len(p.Fragments)), keepsFlags: make([]bool, len(p.Fragments))}
	s.marks = newMarks(p.Fragments)
	found := make([]findings, len(p.Fragments))
	err := parallel.EachWith(pool, len(p.Fragments), func(r *flagReader, i int) error {
		r.survey = s
		found[i] = r.look(p.Fragments[i])
		return nil
	})
	s.makesSystemCalls = slices.ContainsFunc(found, func(f findings) bool { return f.systemCall })
	s.noteExclusive(found)
	s.spreadStops(found)
	if !p.OnlyAssemblyKeepsFlags {
		s.spreadFlags(found)
	}
	return s, err
}

func (s *flagReader) look(frag *program.InputFragment) (found findings) {
	found.stops = frag.Falls
	switches := slices.ContainsFunc(frag.Labels, func(l program.Label) bool { return l.RefKinds&program.ByTable != 0 })
	hasExclusives := s.p.Arch.Traits().Exclusives
	marks, inst := s.marks[frag.Index], &s.walked
	for at, code := frag.Start, frag.Bytes(frag.Start); at < frag.End; at, code = at+addr.In(inst.Len), code[inst.Len:] {
		s.p.Arch.Decode(code, at, inst)
		marks.addStart(at - frag.Start)
		switch inst.Flow {
		case isa.Call, isa.IndirectCall:
			marks.addEvent(at - frag.Start)
			callee := inst.Target
			if inst.Flow == isa.IndirectCall {
				callee, found.stops = 0, true
			}
			if next := at + addr.In(inst.Len); next < frag.End && s.flagsRead(next, sureOnly) && !s.p.NeverReturns(callee) {
				found.flagCallees = append(found.flagCallees, callee)
			}
		case isa.IndirectJump:
			marks.addEvent(at - frag.Start)
			found.stops = found.stops || !switches || !s.onlySwitches(frag.Func)
		default:
			stops := s.stopsAt(code, inst)
			if stops || inst.Flow == isa.Return {
				marks.addEvent(at - frag.Start)
			}
			found.stops = found.stops || stops
			found.systemCall = found.systemCall || stops && inst.Flow == isa.Plain && !frag.HasData
			if hasExclusives && !frag.HasData && !frag.Handwritten && s.p.Arch.Effects(code)&isa.OpensExclusive != 0 {
				found.exclusive.addExclusive(s.p, at+addr.In(inst.Len))
			}
		}
	}
	return found
}

// onlySwitches tells a function whose only indirect jump cannot be a tail call.
func (s *survey) onlySwitches(f *program.Function) bool {
	var inst isa.Inst
	jumps := 0
	for _, frag := range f.Fragments {
		for at := frag.Start; at < frag.End && jumps < 2; at += addr.In(inst.Len) {
			s.p.Arch.Decode(frag.Bytes(at), at, &inst)
			if inst.Flow == isa.IndirectJump {
				jumps++
			}
		}
	}
	return jumps == 1
}

// stopsAt tells the instructions, other than calls, behind which control may not go on.
func (s *survey) stopsAt(code []byte, inst *isa.Inst) bool {
	return inst.Flow >= isa.Trap || inst.Flow == isa.Plain && s.p.Arch.IsSystemCall(code[:inst.Len])
}

// spreadStops marks all fragments from which control can get to one that stops.
func (s *survey) spreadStops(found []findings) {
	callers := make([][]int32, len(s.p.Fragments))
	var work []int32
	mark := func(i int32) {
		if !s.mayStop[i] {
			s.mayStop[i] = true
			work = append(work, i)
		}
	}
	for i, frag := range s.p.Fragments {
		stops := found[i].stops || frag.Func.Treatment != program.Free
		if frag != frag.Func.Fragments[0] { // a jump table may lead here
			entry := frag.Func.Fragments[0].Index
			callers[i], callers[entry] = append(callers[i], int32(entry)), append(callers[entry], int32(i))
		}
		for _, ref := range frag.Refs {
			if stops {
				break
			}
			if !ref.Use.Transfers() {
				continue
			}
			if to := s.p.FragmentAt(ref.Target); to != nil {
				callers[to.Index] = append(callers[to.Index], int32(i))
			} else {
				stops = !alwaysReturns(s.p.PLT[ref.Target])
			}
		}
		if stops {
			mark(int32(i))
		}
	}
	for ; len(work) > 0; work = work[1:] {
		for _, caller := range callers[work[0]] {
			mark(caller)
		}
	}
}

// callMayStop reports whether a call may not return, or return twice.
// Where room is short, only those that never do are worth a counter.
func (s *survey) callMayStop(target addr.In) bool {
	if !s.p.MayGrow {
		return s.p.NeverReturns(target)
	}
	if frag := s.p.FragmentAt(target); frag != nil {
		return s.mayStop[frag.Index] || s.p.RecoversFromFaults
	}
	return !alwaysReturns(s.p.PLT[target])
}

// alwaysReturns knows the much-called functions of the C library that run no other code.
func alwaysReturns(name string) bool {
	switch name {
	case "memcpy", "memmove", "memset", "memcmp", "bcmp", "memchr", "strlen", "strnlen", "strcmp", "strncmp", "strchr", "strrchr", "strcpy",
		"malloc", "calloc", "realloc", "free", "_ZdlPv", "_ZdlPvm", "_ZdaPv", "__errno_location", "__tls_get_addr":
		return true
	}
	return false
}

// spreadFlags marks the functions whose flags a caller reads, and those that they jump to or call.
func (s *survey) spreadFlags(found []findings) {
	var work []*program.InputFragment
	mark := func(frag *program.InputFragment) {
		if frag == nil || s.keepsFlags[frag.Index] {
			return
		}
		for _, own := range frag.Func.Fragments {
			s.keepsFlags[own.Index] = true
			work = append(work, own)
		}
	}
	indirect := false
	for i := range found {
		for _, callee := range found[i].flagCallees {
			indirect = indirect || callee == 0
			mark(s.p.FragmentAt(callee))
		}
	}
	for _, frag := range s.p.Fragments {
		// Only hand-written code returns flags to another file, and it seldom has unwind rules.
		if indirect && frag.RefKinds&(program.ByPointer|program.ByAddress) != 0 || !frag.Framed {
			mark(frag)
		}
	}
	for ; len(work) > 0; work = work[1:] {
		for _, ref := range work[0].Refs {
			if ref.Use == program.Jumps || ref.Use == program.Calls && work[0].Framed {
				mark(s.p.FragmentAt(ref.Target))
			}
		}
	}
}
