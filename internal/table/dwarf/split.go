package dwarf

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
	inputPath, outputPath string
	pack                  *dwarfPackage // nil if there is none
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
		sp.strings[name], err = rw.read(name)
		if err != nil {
			return err
		}
	}
	sp.outputPath, err = filepath.Abs(sp.outputPath)
	if err != nil {
		return err
	}
	path := sp.inputPath + ".dwp"
	if _, err := os.Stat(path); err != nil {
		if resolved, err := filepath.EvalSymlinks(sp.inputPath); err == nil {
			path = resolved + ".dwp"
		}
	}
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	sp.newPack = sp.outputPath + ".dwp"
	if atomicfile.Replaces(sp.outputPath, sp.inputPath) {
		sp.newPack = path
	} else if atomicfile.Replaces(sp.newPack, path) {
		return fmt.Errorf("%q %w", path, errSharedPackage)
	}
	sp.pack, err = readPackage(path)
	if err != nil {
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
	var sections contents
	if sp.pack != nil {
		s.row, sections, s.lost = sp.pack.take(u.id(r))
	} else {
		s.file, s.lost = sp.find(directory, name)
		if s.lost == nil {
			sections = s.file.contents()
		}
	}
	if errors.Is(s.lost, input.ErrChanged) {
		return s.lost
	}
	if s.lost == nil {
		s.lost = j.patchSplitUnit(p, s, u, sections)
	}
	return r.splitRangesBase.set(0)
}

// find reads a .dwo file, from where it was made or from beside the input.
func (sp *splitFiles) find(directory, name string) (o *object, err error) {
	beside := filepath.Dir(sp.inputPath)
	paths := []string{name, filepath.Join(beside, filepath.Base(name)), filepath.Join(unitFolder(sp.inputPath), filepath.Base(name))}
	if !filepath.IsAbs(name) {
		paths[0] = filepath.Join(directory, name)
		paths = append(paths, filepath.Join(beside, paths[0]), filepath.Join(beside, name))
	}
	for _, path := range paths {
		o, err = readObject(path)
		if !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			break
		}
	}
	return o, err
}

func (j *job) patchSplitUnit(p *patcher, s *splitUnit, skeleton *unit, sections contents) error {
	units, err := readUnits(".debug_info.dwo", sections[".debug_info.dwo"])
	if err != nil {
		return err
	}
	i := slices.IndexFunc(units, func(u *unit) bool { return u.kind == unitCompile || u.kind == unitSplitCompile })
	if i < 0 || units[i].abbrevs.value != 0 || units[i].version != skeleton.version || p.pool == nil {
		return errors.New("it has no unit that suits its skeleton")
	}
	u := units[i]
	abbrevs := sections.at(".debug_abbrev.dwo", 0)
	t, err := readAbbreviations(&abbrevs)
	if err != nil {
		return err
	}
	r, err := u.readRoot(t)
	if err != nil {
		return err
	}
	if u.id(&r) != skeleton.id(s.skeleton) {
		return errors.New("it is from another build")
	}
	ranges, locations := listChunks(u.encoding)
	headerSize := uint64(4 + 2*u.offsetSize)
	p.encoding = u.encoding
	p.isSplit = true
	p.indexesRanges = u.version >= 5
	p.oldLocations = listSource{sections: sections, name: chunkNames[locations] + ".dwo", indexBase: headerSize}
	forRanges := &j.chunks
	p.oldRanges.offsetBase = s.skeleton.splitRangesBase.value
	if u.version >= 5 {
		p.oldRanges = listSource{sections: sections, name: chunkNames[ranges] + ".dwo", indexBase: headerSize}
		forRanges = &s.changed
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
