package rewrite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/tool/overlay"
	"github.com/gobolt/gobolt/internal/tool/train"
)

// StepFinding is the Step that OptimizeAll reports while the workload runs for the first time.
const StepFinding = "finding the files"

// train finds the members by one run of the workload, and counts their work in another.
func (a *application) train() error {
	input, err := a.group.NewReplay(a.Workload.Stdin)
	if err != nil {
		return err
	}
	defer input.Close()
	if err := input.With(a.discover); err != nil {
		return err
	}
	if err := a.eachMember("instrumenting", a.instrument); err != nil {
		return err
	}
	if err := a.checkAnyLeft(); err != nil {
		return err
	}
	if err := input.With(a.count); err != nil {
		return err
	}
	for _, m := range a.remaining() {
		os.Remove(m.copy)
		m.work, err = branchesIn(a.ctx, m.profiles[0])
		if err != nil {
			m.leaveOut(err)
		}
	}
	return context.Cause(a.ctx)
}

func (a *application) discover(stdin *os.File) error {
	tell(a.Progress, StepFinding, 0, 1)
	workload := a.Workload
	workload.Stdin = stdin
	workload.Stdout = nil // the second run prints the same
	began := train.Now()
	seen, err := a.group.Discover(a.ctx, workload.Command, new(training).runOptions(&workload))
	if err != nil {
		return err
	}
	if len(seen.Closed) > 0 {
		a.warnings = append(a.warnings, "some files may be missing, as gobolt may not look into the processes "+strings.Join(seen.Closed, ", "))
	}
	for _, path := range seen.Files {
		m := &member{FileResult: FileResult{Path: path}}
		// The second run would make it again, which it cannot while a copy is in its place.
		if changedSince(path, began) {
			m.LeftOut = "is written by the command"
		}
		a.members = append(a.members, m)
	}
	a.admit()
	return nil
}

func changedSince(path string, moment time.Time) bool {
	var stat syscall.Stat_t
	return syscall.Stat(path, &stat) != nil || time.Unix(stat.Ctim.Unix()).After(moment)
}

func (a *application) instrument(m *member) error {
	counts, err := a.group.NewProfile()
	if err != nil {
		return err
	}
	m.copy = a.group.NewPath()
	m.profiles = []string{counts}
	opts := a.optionsFor(m)
	counting := opts.instrumenting(m.copy, counts)
	counting.StripDebug = true
	_, err = Instrument(a.ctx, counting)
	return err
}

func (a *application) count(stdin *os.File) error {
	tell(a.Progress, StepTraining, 0, 1)
	workload := a.Workload
	workload.Stdin = stdin
	members := a.remaining()
	var profiles []string
	for _, m := range members {
		profiles = append(profiles, m.profiles...)
	}
	var t training
	err := a.group.Run(a.ctx, workload.Command, copiesOf(members...), t.runOptions(&workload, profiles...))
	timelines := t.end()
	if hasFailed(err) {
		return fmt.Errorf("on its second run, with the files that count, %w; it must be able to run twice, or else leave the file at fault out with %s", err, hint.Except)
	}
	for _, m := range members {
		m.timeline = timelines[m.profiles[0]]
	}
	a.warnings = append(a.warnings, t.warnings...)
	return err
}

// branchesIn sums the counts of a profile. They are read again to optimize by, so that only one file's are in memory at a time.
func branchesIn(ctx context.Context, path string) (float64, error) {
	if wasNeverLoaded(path) {
		return 0, nil
	}
	p, _, err := convert.ReadAlone(ctx, path)
	switch {
	case errors.Is(err, counters.ErrNothingRan):
		return 0, nil
	case err != nil:
		return 0, err
	case p == nil:
		return 0, fmt.Errorf("%s: is a recording, not a saved profile", path)
	}
	return p.Total(), nil
}

// readProfiles takes the members from recordings, or from folders of saved profiles.
func (a *application) readProfiles() error {
	byPath := map[string]*member{}
	add := func(path, profile string, work float64) {
		if byPath[path] == nil {
			byPath[path] = &member{FileResult: FileResult{Path: path}}
			a.members = append(a.members, byPath[path])
		}
		m := byPath[path]
		m.work += work
		if !slices.Contains(m.profiles, profile) {
			m.profiles = append(m.profiles, profile)
		}
	}
	for _, source := range a.Profiles {
		read := a.readRecording
		if isFolder(source) {
			read = a.readSaved
		}
		if isFolder(source) != isFolder(a.Profiles[0]) {
			return fmt.Errorf("%s: samples and saved counts do not mix; give one kind", source)
		}
		if err := read(source, add); err != nil {
			return err
		}
	}
	a.admit()
	return nil
}

// workAdder takes the work that a profile has counted for the file at path.
type workAdder = func(path, profile string, work float64)

func (a *application) readRecording(recording string, add workAdder) error {
	if atomicfile.IsStream(recording) {
		return fmt.Errorf("%s: is read once for each file, so it must be a regular file", recording)
	}
	spread, err := convert.Spread(a.ctx, recording, a.PID)
	if err != nil {
		return err
	}
	for _, f := range spread.Rest() {
		path := f.Path
		if filepath.IsAbs(path) {
			path = resolved(path)
		}
		add(path, recording, float64(f.Samples))
	}
	return nil
}

func (a *application) readSaved(folder string, add workAdder) error {
	return fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		original, isProfile := strings.CutSuffix("/"+name, overlay.ProfileSuffix)
		if err != nil || entry.IsDir() || !isProfile {
			return err
		}
		saved := filepath.Join(folder, name)
		work, err := branchesIn(a.ctx, saved)
		add(resolved(original), saved, work)
		return err
	})
}

// admit leaves out the members that the user does not want, and those that must not get a copy.
func (a *application) admit() {
	only, except := newFilePatterns(a.Only), newFilePatterns(a.Except)
	var admitted []*member
	for _, m := range a.members {
		isNamed, isExcepted := only.match(m.Path), except.match(m.Path)
		twin := slices.IndexFunc(admitted, func(other *member) bool { return atomicfile.Overwrites(m.Path, other.Path) })
		switch {
		case m.LeftOut != "":
		case isExcepted || len(a.Only) > 0 && !isNamed:
			m.LeftOut = "is not among the chosen files"
		case twin >= 0:
			m.LeftOut = "is a hard link to " + admitted[twin].Path
			admitted[twin].work += m.work
			m.work = 0
		default:
			if err := m.describe(); err != nil {
				m.leaveOut(err)
				break
			}
			admitted = append(admitted, m)
		}
	}
	a.warnings = slices.Concat(a.warnings, only.warnings(), except.warnings())
}

func (m *member) describe() (err error) {
	if !filepath.IsAbs(m.Path) || !atomicfile.IsRegular(m.Path) {
		return errors.New("is not a file on this machine")
	}
	if atomicfile.IsPrivilegedAt(m.Path) {
		return errors.New("has a set-ID bit or capabilities")
	}
	m.original, err = overlay.Describe(m.Path)
	return err
}
