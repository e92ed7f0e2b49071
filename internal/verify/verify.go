// Package verify checks a rewritten file against its original. It decodes both afresh and takes the
// address map as a claim to be checked. It shares the readers of instructions and tables with the
// rewriter, but not its analysis, so that a wrong conclusion is not drawn twice.
package verify

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/addrmap/note"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/machines"
	"github.com/gobolt/gobolt/internal/parallel"
)

// checks run in this order. One that returns an error ends the run; a mere
// difference goes to pair.differ.
func checks() []func(*pair) error {
	return []func(*pair) error{
		openGo,
		takeSurvey,
		findBindable,
		checkSegments,
		// A check that takes care of some loaded bytes calls pair.claim, and stands before checkCode and checkLoadedBytes.
		checkModule,
		checkKernel,
		checkKASLR,
		checkGo,
		checkTextEnd,
		checkHotText,
		checkCode,
		checkStayingCode,
		checkSigners,
		checkHeldAddresses,
		checkTableCopies,
		checkRelocatedData,
		checkDynamic,
		checkSymbols,
		checkUnwinding,
		checkLoadedBytes,
		checkAppended,
		reportBound,
	}
}

// pair is the two files, and what the checks have found so far.
type pair struct {
	old, new *input.File
	arch     isa.Arch
	paging   isa.PagedAddressing // or nil
	signing  isa.ReturnSigning   // or nil
	// anyAlignment says that an instruction may start at any byte.
	anyAlignment bool
	m            *addrmap.Map
	pool         parallel.Pool
	// kernel says that the files are a Linux kernel, or a module of one.
	kernel bool
	// shipped says that the original was unpacked, so that its relocations stand for a KASLR list.
	shipped bool
	// golang is nil unless they are a Go program.
	golang *goPair

	// claimed are the input's bytes that checkLoadedBytes leaves to another check.
	claimed []addr.Range
	// explained are the changed fields of data that were checked.
	explained         []addr.Range
	pointers, entries int

	survey
	textEnds      []textEnd
	textEndHalves map[addr.In]textEndHalf

	// hotUses are the fields that hold __hot_start or __hot_end, or nil unless those were redefined.
	hotUses map[addr.In]bool
	// bindable has the file's own function for each GOT slot whose calls may have been bound to it.
	bindable   map[addr.In]addr.In
	boundCalls atomic.Int64

	mutex  sync.Mutex
	report Report
}

var errOtherInput = errors.New("was made from another file")

// Compare is Files for open files. Its errors are about the rewritten one, and do not name it.
func Compare(pool parallel.Pool, original, rewritten *input.File) (report *Report, err error) {
	defer parallel.Recover(&err)
	p := &pair{old: original, new: rewritten, pool: pool, shipped: original.IsUnwrapped()}
	p.arch, err = machines.For(rewritten)
	if err != nil {
		return nil, err
	}
	p.paging = p.arch.Traits().PagedAddressing
	p.anyAlignment = p.arch.Traits().Align == 1
	p.signing = p.arch.Traits().ReturnSigning
	var madeFrom note.ID
	p.m, madeFrom, err = note.Read(rewritten)
	if err != nil {
		return nil, err
	}
	if madeFrom != note.Identify(original) {
		return nil, errOtherInput
	}
	p.kernel = original.Symbols.Lookup("linux_banner") != nil && original.Symbols.Lookup("_stext") != nil
	if err := p.linkModulesAlike(); err != nil {
		return nil, err
	}
	if err := p.followWidening(); err != nil {
		return nil, err
	}
	release, err := p.followBSSExtension()
	if err != nil {
		return nil, err
	}
	defer release()
	for _, check := range checks() {
		if err := check(p); err != nil {
			return nil, err
		}
	}
	p.nameDifferences()
	return &p.report, nil
}

// claim says that the caller checks the bytes that the output has in r.
func (p *pair) claim(r addr.Range) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.claimed = append(p.claimed, r)
}

// oldBytes returns the input's loaded bytes from a to the end of their section, or nil.
func (p *pair) oldBytes(a addr.In) []byte {
	if s := p.old.SectionAt(a); s != nil {
		return s.From(a)
	}
	return nil
}

// newBytes is oldBytes for the output.
func (p *pair) newBytes(a addr.Out) []byte {
	if s := p.new.SectionAt(addr.In(a)); s != nil {
		return s.From(addr.In(a))
	}
	return nil
}

func (p *pair) sortClaims() { p.claimed = merged(p.claimed) }

// isClaimed reports whether another check took care of some of r before the last sortClaims.
func (p *pair) isClaimed(r addr.Range) bool {
	next, _ := rangeAt(p.claimed, r.Start)
	return next.Overlaps(r)
}
