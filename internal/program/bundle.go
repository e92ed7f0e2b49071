package program

import (
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/reason"
)

// Bundle is whole instructions that a table knows by their bytes or their length.
// They are copied as they are, jumps included, and nothing is put between them.
// Bundles that overlap become one.
type Bundle struct {
	addr.Range
	Traits BundleTraits
	// Wider takes the place of a short jump, or of a nop that may become one,
	// once the blocks are laid out anew. Its link names the target.
	Wider *isa.Snippet
}

// BundleTraits say how a bundle differs from plain instructions.
type BundleTraits uint8

// The traits. Where control may leave for, the table must Enter ByTable.
const (
	// BundleLeaves says that control may leave from inside: by a fault, or a jump that is patched in.
	BundleLeaves BundleTraits = 1 << iota
	// BundleRewritten says that other instructions may be there at run time, so control may go on even behind a jump.
	BundleRewritten
	// BundleSticks says that the code behind it must directly follow it.
	BundleSticks
	// BundleFirst says that nothing may be put before it, and that it does not count as a call.
	BundleFirst
)

// AddBundle records a bundle. It is not safe for concurrent use.
func (p *Draft) AddBundle(a Bundle) {
	if frag := p.FragmentAt(a.Start); frag != nil && a.End <= frag.End {
		frag.Bundles = append(frag.Bundles, a)
	} else {
		p.PinRange(a.Range, reason.TableOverrun)
	}
}

// BundleAt returns the bundle that holds an address, or nil. The program must be classified.
func (frag *InputFragment) BundleAt(a addr.In) *Bundle {
	if i := sort.Search(len(frag.Bundles), func(i int) bool { return frag.Bundles[i].End > a }); i < len(frag.Bundles) && frag.Bundles[i].Start <= a {
		return &frag.Bundles[i]
	}
	return nil
}

// TextRegion numbers a stretch of code that its functions must not leave, and no other may enter. 0 is all the rest.
type TextRegion uint8
