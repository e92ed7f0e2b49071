package dwarf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/table"
)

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
	folder, inPlace := unitFolder(sp.outputPath), atomicfile.Replaces(sp.outputPath, sp.inputPath)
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
				continue
			}
			updated = append(updated, s)
			if s.file != nil {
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
	} else if _, err := os.Stat(sp.outputPath + ".dwp"); err == nil && len(updated)+len(lost) > 0 {
		sp.warnings = append(sp.warnings, fmt.Sprintf("%q describes another layout, and debuggers would prefer it; remove it", sp.outputPath+".dwp"))
	}
	if len(lost) > 0 {
		sp.warnings = append(sp.warnings, fmt.Sprintf("%d of %d split DWARF units keep only their line tables; the first is %q: %v",
			len(lost), len(lost)+len(updated), lost[0].name, lost[0].lost))
	}
	return nil
}

// rename makes the skeleton of a unit name the file at path.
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
