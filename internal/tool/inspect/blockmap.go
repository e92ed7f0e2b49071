package inspect

import (
	"fmt"
	"strings"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/llvmmap"
)

type blockMap struct {
	Functions []mappedFunction `json:"functions"`
}

type mappedFunction struct {
	location
	EntryCount *uint64       `json:"entry_count,omitempty"`
	Ranges     []mappedRange `json:"ranges"`
}

type mappedRange struct {
	location
	Blocks []mappedBlock `json:"blocks"`
}

type mappedBlock struct {
	ID            uint32            `json:"id"`
	Offset        uint32            `json:"offset"`
	Size          uint32            `json:"size"`
	Flags         []string          `json:"flags"`
	Frequency     *uint64           `json:"frequency,omitempty"`
	Successors    []mappedSuccessor `json:"successors,omitempty"`
	CallEnds      []uint32          `json:"call_ends,omitempty"`
	Hash          string            `json:"hash,omitempty"`
	PostLinkCount *uint64           `json:"post_link_count,omitempty"`
}

type mappedSuccessor struct {
	ID            uint32  `json:"id"`
	Probability   uint32  `json:"probability"`
	PostLinkCount *uint64 `json:"post_link_count,omitempty"`
}

// BlockMap lists the entries of the sections of type SHT_LLVM_BB_ADDR_MAP.
func BlockMap(f *input.File) (Report, error) {
	view := blockMap{[]mappedFunction{}}
	names := newSymbols(f)
	for _, s := range llvmmap.BlockMaps(f) {
		resolver, err := llvmmap.NewResolver(f, s)
		if err != nil {
			return nil, err
		}
		functions, err := llvmmap.ReadBlockMap(f, s)
		if err != nil {
			return nil, err
		}
		for _, fn := range functions {
			shown := mappedFunction{EntryCount: optional(fn.EntryCount, fn.Features&llvmmap.HasEntryCount != 0)}
			for _, r := range fn.Ranges {
				base, err := names.resolve(resolver, r.Base)
				if err != nil {
					return nil, err
				}
				shown.Ranges = append(shown.Ranges, mappedRange{base, mappedBlocks(r.Blocks, fn.Features)})
			}
			shown.location = shown.Ranges[0].location
			view.Functions = append(view.Functions, shown)
		}
	}
	return document{view}, nil
}

func mappedBlocks(blocks []llvmmap.Block, features llvmmap.Features) []mappedBlock {
	shown := make([]mappedBlock, len(blocks))
	counted := features&llvmmap.HasPostLinkCounts != 0 && features.HasBlockProfile()
	for i, b := range blocks {
		shown[i] = mappedBlock{ID: b.ID, Offset: b.Offset, Size: b.Size, Flags: []string{}, CallEnds: b.CallEnds,
			Frequency: optional(b.Frequency, features&llvmmap.HasFrequencies != 0), PostLinkCount: optional(b.PostLinkCount, counted)}
		if features&llvmmap.HasHashes != 0 {
			shown[i].Hash = fmt.Sprintf("%#x", b.Hash)
		}
		for bit, name := range []string{"return", "tail-call", "landing-pad", "fall-through", "indirect-branch"} {
			if b.Flags>>bit&1 != 0 {
				shown[i].Flags = append(shown[i].Flags, name)
			}
		}
		for _, s := range b.Successors {
			shown[i].Successors = append(shown[i].Successors, mappedSuccessor{s.ID, s.Probability, optional(s.PostLinkCount, counted)})
		}
	}
	return shown
}

func (v blockMap) text(say say) {
	if len(v.Functions) == 0 {
		say("no block map: clang writes one with -fbasic-block-address-map")
	}
	for _, fn := range v.Functions {
		say("%s %s", fn.label(), fn.Address)
		if fn.EntryCount != nil {
			say("  entry count %d", *fn.EntryCount)
		}
		for _, r := range fn.Ranges {
			say("  range at %s", r.location)
			for _, b := range r.Blocks {
				say("    block %d  offset %#x  size %#x%s", b.ID, b.Offset, b.Size, b.details())
			}
		}
	}
}

func (b mappedBlock) details() string {
	const certain = 1 << 31
	var text strings.Builder
	for _, flag := range b.Flags {
		text.WriteString("  " + flag)
	}
	for _, end := range b.CallEnds {
		fmt.Fprintf(&text, "  call ends +%#x", end)
	}
	if b.Hash != "" {
		text.WriteString("  hash " + b.Hash)
	}
	if b.PostLinkCount != nil {
		fmt.Fprintf(&text, "  post-link count %d", *b.PostLinkCount)
	}
	if b.Frequency != nil {
		fmt.Fprintf(&text, "  frequency %d", *b.Frequency)
	}
	for _, s := range b.Successors {
		fmt.Fprintf(&text, "  -> %d (%.2f%%)", s.ID, 100*float64(s.Probability)/certain)
	}
	return text.String()
}
