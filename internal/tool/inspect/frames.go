package inspect

import (
	"debug/elf"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/format/unwind"
)

type frameList struct {
	CIEs []shownCIE `json:"cies"`
	FDEs []shownFDE `json:"fdes"`
}

type shownCIE struct {
	Version      uint8           `json:"version"`
	CodeAlign    uint64          `json:"code_align"`
	DataAlign    int64           `json:"data_align"`
	ReturnColumn uint64          `json:"return_column"`
	FDEEncoding  cursor.Encoding `json:"fde_encoding"`
	LSDAEncoding cursor.Encoding `json:"lsda_encoding"`
	Personality  *location       `json:"personality,omitempty"`
	Signal       bool            `json:"signal"`
}

type shownFDE struct {
	location
	End    address    `json:"end"`
	Offset uint64     `json:"offset"`
	CIE    int        `json:"cie"`
	LSDA   *shownLSDA `json:"lsda,omitempty"`
}

type shownLSDA struct {
	location
	Sites   []shownSite `json:"call_sites"`
	Problem string      `json:"problem,omitempty"`
}

type shownSite struct {
	Start  address   `json:"start"`
	End    address   `json:"end"`
	Pad    *location `json:"landing_pad,omitempty"`
	Action uint64    `json:"action"`
}

// Frames lists the records of .eh_frame, and the exception tables that they name.
func Frames(f *input.File) (Report, error) {
	v := frameList{[]shownCIE{}, []shownFDE{}}
	space := newAddressSpace(f)
	for _, s := range f.Sections {
		if s.Name != ".eh_frame" {
			continue
		}
		section, err := space.section(s)
		if err != nil {
			return nil, err
		}
		frames, err := unwind.Parse(section)
		if err != nil {
			return nil, err
		}
		if f.Type == elf.ET_REL && s.Relocs == nil && len(frames.FDEs) > 0 {
			return nil, fmt.Errorf("section %q has no relocation section, so its addresses are unknown", s.Name)
		}
		v.add(space, frames)
	}
	return document{v}, nil
}

func (v *frameList) add(space *addressSpace, frames *unwind.Frames) {
	numbers := map[*unwind.CIE]int{}
	for _, c := range frames.CIEs {
		numbers[c] = len(v.CIEs)
		v.CIEs = append(v.CIEs, shownCIE{c.Version, c.CodeAlign, c.DataAlign, c.ReturnColumn, c.FDEEncoding, c.LSDAEncoding,
			optional(space.name(c.Personality), c.PersonalityEncoding != cursor.Omit), c.Signal})
	}
	for _, fde := range frames.FDEs {
		shown := shownFDE{location: space.name(fde.Start), Offset: uint64(fde.Offset), CIE: numbers[fde.CIE]}
		shown.End = shown.Address + address(fde.Size())
		if fde.LSDA != 0 {
			shown.LSDA = readLSDA(space, &fde, addr.In(shown.Address)-fde.Start)
		}
		v.FDEs = append(v.FDEs, shown)
	}
}

// readLSDA adds shift to the call sites, to give them the addresses that the file has.
func readLSDA(space *addressSpace, fde *unwind.FDE, shift addr.In) *shownLSDA {
	shown := &shownLSDA{location: space.name(fde.LSDA), Sites: []shownSite{}}
	home, _ := space.find(fde.LSDA)
	if home == nil {
		shown.Problem = "it lies in no section"
		return shown
	}
	var lsda *unwind.LSDA
	section, err := space.section(home)
	if err == nil {
		lsda, err = unwind.ParseLSDA(section, fde.LSDA, fde.Range)
	}
	if err != nil {
		shown.Problem = err.Error()
		return shown
	}
	for _, site := range lsda.Sites {
		shown.Sites = append(shown.Sites, shownSite{address(site.Start + shift), address(site.End + shift), optional(space.name(site.Pad), site.Pad != 0), site.Action})
	}
	return shown
}

func (v frameList) text(say say) {
	if len(v.CIEs) == 0 {
		say("no entries in .eh_frame")
	}
	for i, c := range v.CIEs {
		say("CIE %d: version %d, code alignment %d, data alignment %d, return column %d, FDE encoding %#x", i, c.Version, c.CodeAlign, c.DataAlign, c.ReturnColumn, c.FDEEncoding)
		if c.Personality != nil {
			say("  personality %s, LSDA encoding %#x", c.Personality, c.LSDAEncoding)
		}
		if c.Signal {
			say("  signal frames")
		}
	}
	for _, fde := range v.FDEs {
		say("FDE at offset %#x: CIE %d, %s..%s %s", fde.Offset, fde.CIE, fde.Address, fde.End, fde.label())
		if fde.LSDA == nil {
			continue
		}
		say("  LSDA at %s", fde.LSDA.location)
		if fde.LSDA.Problem != "" {
			say("    unreadable: %s", fde.LSDA.Problem)
		}
		for _, site := range fde.LSDA.Sites {
			if site.Pad == nil {
				say("    call site %s..%s: no landing pad", site.Start, site.End)
			} else {
				say("    call site %s..%s: landing pad %s, action %d", site.Start, site.End, site.Pad, site.Action)
			}
		}
	}
}
