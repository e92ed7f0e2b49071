package stock

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// stretch is the code from the address of a symbol to that of the next.
type stretch struct {
	addr.Range
	symbols []symbol
	// codeEnd is where its instructions end, and padding or code without a symbol starts.
	codeEnd addr.In
	// falls says that control runs on into the next stretch, and reach is the furthest target of a short jump.
	falls bool
	reach addr.In
	// endsInCall says that it runs on if its last call returns.
	endsInCall bool
	// traced says that it starts with the call that ftrace patches.
	traced bool
}

// codeReader finds the functions, and the distances that lead out of a section.
type codeReader struct {
	*image
	fentry addr.In
	// thunks stand for the jumps through each register.
	thunks addr.Range
	orc    []kernel.StoredRow
	// sites are those of the alternatives, by address. They may end in nops that are no padding.
	sites []addr.Range
	// toggled has the target of each jump label, by its site. A nop there is no padding.
	toggled map[addr.In]addr.In
	// hasPrefixes says that each function has a symbol for the padding before it.
	hasPrefixes bool
	distances   []field
}

// readCode gives the functions their types and sizes, and returns the distances in code that need a relocation.
func (m *image) readCode() ([]field, error) {
	r := &codeReader{image: m, fentry: m.address("__fentry__")}
	r.thunks = addr.Range{Start: m.address("__x86_indirect_thunk_rax"), End: m.address("__x86_indirect_thunk_r15") + 1}
	r.hasPrefixes = m.byName["__pfx_schedule"] != nil || m.byName["__cfi_schedule"] != nil
	var err error
	if !r.hasPrefixes {
		r.orc, _, err = kernel.StoredORC(m.file)
		if err != nil {
			return nil, err
		}
	}
	r.sites, err = patchedSites(m.file)
	if err != nil {
		return nil, err
	}
	r.toggled = m.jumpLabels()
	for _, s := range m.sections {
		if !s.IsCode() {
			continue
		}
		stretches := r.cut(s)
		for i := range stretches {
			r.sweep(s, &stretches[i])
		}
		r.markFunctions(stretches)
	}
	return r.distances, nil
}

func patchedSites(f *input.File) (sites []addr.Range, err error) {
	tables, err := kernel.StoredTables(f)
	for _, t := range tables {
		if t.LengthAt == 0 {
			continue
		}
		form := t.Fields[0].Form
		for at := t.Start; at < t.End; at += addr.In(t.EntrySize) {
			entry := f.BytesAt(at, t.EntrySize)
			site := form.Address(entry, at)
			sites = append(sites, addr.Range{Start: site, End: site + addr.In(entry[t.LengthAt])})
		}
	}
	slices.SortFunc(sites, func(a, b addr.Range) int { return cmp.Compare(a.Start, b.Start) })
	return sites, err
}

// jumpLabels reads the table by kallsyms' names, as it has no section of its own.
func (m *image) jumpLabels() map[addr.In]addr.In {
	const entrySize = 16
	targets := map[addr.In]addr.In{}
	for at := m.address("__start___jump_table"); at < m.address("__stop___jump_table"); at += entrySize {
		entry := m.file.BytesAt(at, entrySize)
		if entry == nil {
			break
		}
		targets[isa.Rel32.Address(entry, at)] = isa.Rel32.Address(entry[4:], at+4)
	}
	return targets
}

// cut divides a section at its symbols.
func (r *codeReader) cut(s *input.Section) []stretch {
	rank := func(a addr.In) int {
		return sort.Search(len(r.symbols), func(i int) bool { return r.symbols[i].at >= a })
	}
	symbols := r.symbols[rank(s.Start):rank(s.End)]
	stretches := make([]stretch, 0, len(symbols)+1)
	for at := s.Start; at < s.End; {
		count := 0
		for count < len(symbols) && symbols[count].at == at {
			count++
		}
		next := stretch{Range: addr.Range{Start: at, End: s.End}, symbols: symbols[:count]}
		symbols = symbols[count:]
		if len(symbols) > 0 {
			next.End = symbols[0].at
		}
		stretches = append(stretches, next)
		at = next.End
	}
	return stretches
}

// sweep decodes a stretch. A weak function that was overridden has lost its symbol, and
// may follow the named one: it shows by its call for ftrace, or by its prefix of nops.
func (r *codeReader) sweep(s *input.Section, t *stretch) {
	const prefixSize, markSize, int3 = 16, 4, 0xcc
	var inst isa.Inst
	var furthest addr.In // of the targets of its own jumps
	last, hasEnded := isa.Nop, false
	t.codeEnd = t.Start
	for at := t.Start; at < t.End; at += addr.In(inst.Len) {
		if code := s.From(at); code[0] == int3 {
			inst = isa.Inst{Len: 1, Flow: isa.Breakpoint}
		} else {
			r.arch.Decode(code, at, &inst)
		}
		if inst.Field == isa.Rel32 {
			r.noteDistance(s, at, &inst)
		}
		if inst.Flow == isa.Nop && r.toggled[at] != 0 {
			inst.Flow, inst.Field, inst.Target = isa.Branch, isa.Rel32, r.toggled[at]
		}
		isPadding := inst.Flow == isa.Nop || inst.Flow == isa.Breakpoint && !goesOn(last)
		// A trap behind a return or an indirect jump stops speculation, and is part of the function.
		stopsSpeculation := inst.Flow == isa.Breakpoint && at == t.codeEnd && (last == isa.Return || last == isa.IndirectJump)
		if hasEnded || isPadding && !stopsSpeculation || inst.Flow == isa.LandingMark && !goesOn(last) {
			continue
		}
		callsFentry := inst.Flow == isa.Call && inst.Target == r.fentry
		isPastEnd := last != isa.Nop && !goesOn(last) && furthest < t.codeEnd
		// A call may return into nops, so those behind it prove nothing.
		followsPrefix := r.hasPrefixes && at-t.codeEnd >= prefixSize && !isCall(last) && !r.isPatched(at-1)
		if isPastEnd && (callsFentry || followsPrefix) {
			hasEnded = true
			continue
		}
		t.traced = t.traced || callsFentry && at-t.Start <= markSize
		if inst.Field != isa.NoField && inst.Flow != isa.Plain && t.Contains(inst.Target) {
			furthest = max(furthest, inst.Target)
		}
		if inst.Field == isa.Rel8 {
			t.reach = max(t.reach, inst.Target)
		}
		last, t.codeEnd = inst.Flow, min(at+addr.In(inst.Len), t.End)
		if last == isa.Jump && r.thunks.Contains(inst.Target) {
			last = isa.IndirectJump
		}
	}
	t.falls, t.endsInCall = !hasEnded && goesOn(last), !hasEnded && isCall(last)
	for _, site := range r.sitesFrom(t.Start) {
		if site.Start >= t.End || site.Start > t.codeEnd {
			break
		}
		t.codeEnd = max(t.codeEnd, min(site.End, t.End))
	}
	if t.codeEnd == t.Start {
		t.codeEnd, t.falls = t.End, false
	}
}

// goesOn reports whether control surely reaches the next instruction. A call may not return.
func goesOn(flow isa.Flow) bool {
	switch flow {
	case isa.Nop, isa.Breakpoint, isa.Call, isa.IndirectCall:
		return false
	}
	return flow == isa.Halt || !flow.Ends()
}

func isCall(flow isa.Flow) bool { return flow == isa.Call || flow == isa.IndirectCall }

func (r *codeReader) sitesFrom(a addr.In) []addr.Range {
	return r.sites[sort.Search(len(r.sites), func(i int) bool { return r.sites[i].Start >= a }):]
}

func (r *codeReader) isPatched(a addr.In) bool {
	before := r.sites[:len(r.sites)-len(r.sitesFrom(a+1))]
	return len(before) > 0 && before[len(before)-1].Contains(a)
}

// noteDistance keeps an instruction's relative field, unless it is a branch within the section, which any decoder finds again.
func (r *codeReader) noteDistance(s *input.Section, at addr.In, inst *isa.Inst) {
	isBranch := inst.Flow == isa.Call || inst.Flow == isa.Jump || inst.Flow == isa.Branch || inst.Flow == isa.FixedBranch
	if isBranch && s.Contains(inst.Target) || !r.isInImage(inst.Target) || isBranch && !r.file.TouchesCode(inst.Target) {
		return
	}
	r.distances = append(r.distances, field{at: at + addr.In(inst.FieldOffset), in: s, form: isa.Rel32, target: inst.Target, isBranch: isBranch})
}

// markFunctions types the symbols. A label that control falls or makes a short jump to lies inside the function before it.
func (r *codeReader) markFunctions(stretches []stretch) {
	var function *stretch
	before := &stretch{}
	for i := range stretches {
		t := &stretches[i]
		switch {
		case r.isFunction(t, before):
			function = t
		case !before.falls && !before.endsInCall && !t.Contains(before.reach) && !t.has(isLocalLabel) || !t.has(isCodeName):
			function = nil
		}
		before = t
		if function == nil {
			continue
		}
		isPrefix := function.has(program.IsPrefixName)
		for j := range function.symbols {
			s := &function.symbols[j]
			// A border may share its address with the function behind it.
			isBorder := len(function.symbols) > 1 && strings.HasSuffix(s.name, "_end") && !function.traced
			switch {
			case isPrefix && program.IsPrefixName(s.name):
				s.kind, s.size = elf.STT_FUNC, function.Size()
			case !isPrefix && isCodeName(s.name) && !isBorder:
				s.kind, s.size = elf.STT_FUNC, uint64(t.codeEnd-s.at)
			}
		}
	}
}

func (t *stretch) has(match func(name string) bool) bool {
	return slices.ContainsFunc(t.symbols, func(s symbol) bool { return match(s.name) })
}

// isFunction needs evidence. What has none counts as a label of assembly code, which stays where it is.
func (r *codeReader) isFunction(t, before *stretch) bool {
	const framePrologue = "\x55\x48\x89\xe5" // push %rbp; mov %rsp, %rbp
	switch {
	case !t.has(isCodeName):
		return false
	case t.traced || t.has(isFunctionName) || before.has(program.IsPrefixName):
		return true
	case r.hasPrefixes || before.falls || t.has(isLocalLabel):
		return false
	case len(r.orc) == 0:
		return string(r.file.BytesAt(t.Start, len(framePrologue))) == framePrologue
	}
	// A call that is made with more on the stack does not return to where there is only a return address.
	return r.isAtEntry(t.Start) && (!before.endsInCall || !r.isAtEntry(before.codeEnd-1) || r.isNeverRun(before.codeEnd))
}

func (r *codeReader) ruleAt(a addr.In) kernel.StoredRule {
	i := sort.Search(len(r.orc), func(i int) bool { return r.orc[i].At > a })
	if i == 0 {
		return kernel.StoredRule{}
	}
	return r.orc[i-1].Rule
}

func (r *codeReader) isAtEntry(a addr.In) bool { return r.ruleAt(a).IsAtEntry(r.file) }

// isNeverRun reports whether objtool found no way to an address.
func (r *codeReader) isNeverRun(a addr.In) bool { return r.ruleAt(a) == kernel.StoredRule{} }
