package dwarf

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/table"
)

// Split units hold lengths and offsets of code, so the output gets its own:
// OUTPUT.dwp if the input has a package, and else files in OUTPUT.dwo/. Every
// skeleton gets a new file name, so that no reader finds the old unit.

var errSharedPackage = errors.New("is the package of both the input and the output; name another output")

// splitFiles is what is known about the files that hold split units.
type splitFiles struct {
	input, output string
	pack          *dwarfPackage // nil if there is none
	// newPack is where the new package goes. In a rewrite in place, it replaces the old.
	newPack string
	strings contents

	made     []table.Companion
	warnings []string
}

// splitUnit is the other half of a skeleton.
type splitUnit struct {
	skeleton *root
	name     string
	// nameOffset is where the skeleton's file name has its offset in .debug_str_offsets, if it is there.
	nameOffset uint64
	offsetSize int
	// lost says why the unit is not updated.
	lost error

	file    *object // nil if the unit is in the package
	row     int
	changed chunks
}

// openSplit reads what only files with split units need.
func (rw *rewriter) openSplit() (err error) {
	sp := &rw.split
	sp.strings = contents{}
	for _, name := range []string{".debug_str", ".debug_line_str", ".debug_str_offsets"} {
		if sp.strings[name], err = rw.read(name); err != nil {
			return err
		}
	}
	if sp.output, err = filepath.Abs(sp.output); err != nil {
		return err
	}
	path := sp.input + ".dwp"
	if _, err := os.Stat(path); err != nil {
		if real, err := filepath.EvalSymlinks(sp.input); err == nil {
			path = real + ".dwp"
		}
	}
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	sp.newPack = sp.output + ".dwp"
	if atomicfile.Replaces(sp.output, sp.input) {
		sp.newPack = path
	} else if atomicfile.Replaces(sp.newPack, path) {
		return fmt.Errorf("%q %w", path, errSharedPackage)
	}
	if sp.pack, err = readPackage(path); err != nil {
		return fmt.Errorf("%q: %w", path, err)
	}
	return nil
}

// text returns the string that an attribute of a skeleton holds or names.
func (sp *splitFiles) text(u *unit, r *root, f field) (string, error) {
	section, offset := ".debug_str", f.value
	switch f.form {
	case 0:
		return "", nil
	case formString:
		return string(f.bytes[:len(f.bytes)-1]), nil
	case formLineStrp:
		section = ".debug_line_str"
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4:
		c := sp.strings.at(".debug_str_offsets", r.stringsBase.value+f.value*uint64(u.offsetSize))
		offset = c.Uint(u.offsetSize)
		if c.Err() != nil {
			return "", c.Err()
		}
	case formStrp:
	default:
		return "", fmt.Errorf("a skeleton unit has a name of unsupported form %#x", uint16(f.form))
	}
	c := sp.strings.at(section, offset)
	text := c.CString()
	return text, c.Err()
}

// patchSplit updates the split unit of the skeleton that p has just patched.
func (j *job) patchSplit(rw *rewriter, p *patcher, u *unit, r *root) error {
	if err := rw.openSplitOnce(); err != nil {
		return err
	}
	sp := &rw.split
	name, nameErr := sp.text(u, r, r.dwoName)
	directory, directoryErr := sp.text(u, r, r.directory)
	if err := cmp.Or(nameErr, directoryErr); err != nil {
		return err
	}
	s := &splitUnit{skeleton: r, name: name, offsetSize: u.offsetSize, nameOffset: r.stringsBase.value + r.dwoName.value*uint64(u.offsetSize)}
	j.splits = append(j.splits, s)
	var frags contents
	if sp.pack != nil {
		s.row, frags, s.lost = sp.pack.take(u.id(r))
	} else if s.file, s.lost = sp.find(directory, name); s.lost == nil {
		frags = s.file.frags()
	}
	if errors.Is(s.lost, input.ErrChanged) {
		return s.lost
	}
	if s.lost == nil {
		s.lost = j.patchSplitUnit(p, s, u, frags)
	}
	return r.splitRangesBase.set(0)
}

// find reads a .dwo file, from where it was made or from beside the input.
func (sp *splitFiles) find(directory, name string) (o *object, err error) {
	beside := filepath.Dir(sp.input)
	paths := []string{name, filepath.Join(beside, filepath.Base(name)), filepath.Join(unitFolder(sp.input), filepath.Base(name))}
	if !filepath.IsAbs(name) {
		paths[0] = filepath.Join(directory, name)
		paths = append(paths, filepath.Join(beside, paths[0]), filepath.Join(beside, name))
	}
	for _, path := range paths {
		if o, err = readObject(path); !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			break
		}
	}
	return o, err
}

func (j *job) patchSplitUnit(p *patcher, s *splitUnit, skeleton *unit, frags contents) error {
	units, err := readUnits(".debug_info.dwo", frags[".debug_info.dwo"])
	if err != nil {
		return err
	}
	i := slices.IndexFunc(units, func(u *unit) bool { return u.kind == unitCompile || u.kind == unitSplitCompile })
	if i < 0 || units[i].abbrevs.value != 0 || units[i].version != skeleton.version || p.pool == nil {
		return errors.New("it has no unit that suits its skeleton")
	}
	u := units[i]
	t, err := readAbbreviations(frags.at(".debug_abbrev.dwo", 0))
	if err != nil {
		return err
	}
	r, err := u.readRoot(t)
	if err != nil {
		return err
	} else if u.id(&r) != skeleton.id(s.skeleton) {
		return errors.New("it is from another build")
	}
	ranges, locations := listChunks(u.encoding)
	headerSize := uint64(4 + 2*u.offsetSize)
	p.encoding, p.isSplit, p.indexesRanges = u.encoding, true, u.version >= 5
	p.oldLocations = listSource{sections: frags, name: chunkNames[locations] + ".dwo", indexBase: headerSize}
	forRanges := &j.chunks
	p.oldRanges.offsetBase = s.skeleton.splitRangesBase.value
	if u.version >= 5 {
		p.oldRanges, forRanges = listSource{sections: frags, name: chunkNames[ranges] + ".dwo", indexBase: headerSize}, &s.changed
	}
	plan, err := p.patchEntries(u, t)
	if err != nil {
		return err
	}
	s.changed[abbrevChunk].data = plan.table
	if err := p.finishLists(forRanges, &s.changed, &root{}); err != nil {
		return err
	}
	return cmp.Or(s.changed[ranges].place(0), s.changed[locations].place(0))
}

// unitFolder is where the split units of a rewritten file go. The compiler may have taken the first name for a unit.
func unitFolder(program string) string {
	for folder := program + ".dwo"; ; folder += ".d" {
		if info, err := os.Stat(folder); err != nil || info.IsDir() {
			return folder
		}
	}
}

// finishSplit makes the new files, and gives their names to the skeletons.
func (rw *rewriter) finishSplit(jobs []*job) error {
	sp := &rw.split
	var updated, lost []*splitUnit
	folder, inPlace := unitFolder(sp.output), atomicfile.Replaces(sp.output, sp.input)
	for _, j := range jobs {
		for _, s := range j.splits {
			number, name := fmt.Sprint(len(updated)+len(lost), "-"), filepath.Base(s.name)
			if inPlace && s.lost == nil {
				// The file that an earlier rewrite made goes with the input.
				name = strings.TrimPrefix(name, number)
			}
			path := filepath.Join(folder, number+name)
			if err := rw.rename(s, path); err != nil {
				return err
			}
			if s.lost != nil {
				lost = append(lost, s)
			} else if updated = append(updated, s); s.file != nil {
				sp.made = append(sp.made, table.Companion{Path: path, Data: s.file.withChanges(&s.changed)})
				s.file = nil
			}
		}
	}
	if sp.pack != nil {
		data, err := sp.pack.withChanges(updated)
		if err != nil {
			return err
		}
		sp.made = append(sp.made, table.Companion{Path: sp.newPack, Data: data})
	} else if _, err := os.Stat(sp.output + ".dwp"); err == nil && len(updated)+len(lost) > 0 {
		sp.warnings = append(sp.warnings, fmt.Sprintf("%q describes another layout, and debuggers would prefer it; remove it", sp.output+".dwp"))
	}
	if len(lost) > 0 {
		sp.warnings = append(sp.warnings, fmt.Sprintf("%d of %d split DWARF units keep only their line tables; the first is %q: %v",
			len(lost), len(lost)+len(updated), lost[0].name, lost[0].lost))
	}
	return nil
}

func (rw *rewriter) rename(s *splitUnit, path string) error {
	if s.name == path {
		return nil
	}
	f, section := s.skeleton.dwoName, ".debug_str"
	own := func(name string) []byte {
		rw.old[name] = rw.split.strings[name]
		return rw.own(name)
	}
	switch f.form {
	case formString:
		return fmt.Errorf("the skeleton of %q has no room for another file name", s.name)
	case formLineStrp:
		section = ".debug_line_str"
	case formStrp:
	default:
		f = field{bytes: own(".debug_str_offsets")[s.nameOffset:][:s.offsetSize]}
	}
	text := own(section)
	rw.changed[section] = append(append(text, path...), 0)
	return f.set(uint64(len(text)))
}
