package rewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/tool/overlay"
	"github.com/gobolt/gobolt/internal/tool/train"
)

// AllOptions says what OptimizeAll does.
type AllOptions struct {
	// Options apply to each file, and have no Input, DebugFile, DebugOut or Finish. Output is a folder, and so is
	// SampledFile. Profiles are recordings of perf's, or folders that Workload.SaveProfile made.
	// Report and Check cover all files together, and Progress tells of each file in turn.
	Options
	// Workload takes the place of Profiles, if it has a Command. It runs twice: to find the files, and to count.
	Workload Workload
	// Only, unless it is empty, selects the files, and Except leaves some out. Each is the path of a file
	// or a folder, or a shell pattern for a file's path or name.
	Only, Except []string
	// Finish is as in Options.
	Finish func(*AllResult) ([]File, error)
}

// AllResult describes a finished OptimizeAll. Its JSON form is what --stats writes.
type AllResult struct {
	// Files are all that were found, the busiest first.
	Files    []FileResult `json:"files"`
	Warnings []string     `json:"warnings"`
}

// FileResult says what became of one file. It has either LeftOut or Result.
type FileResult struct {
	Path string `json:"path"`
	// Share is its part, from 0 to 1, of the branches that were counted or of the samples.
	Share float64 `json:"share"`
	// LeftOut says why the output has no copy.
	LeftOut string  `json:"left_out,omitempty"`
	Result  *Result `json:"result,omitempty"`
}

// leastShare is the part of the work below which a file cannot repay a copy.
const leastShare = 0.002

// application is the state of one OptimizeAll.
type application struct {
	AllOptions
	ctx      context.Context
	group    *train.Group
	output   *outputFolders
	members  []*member
	warnings []string
}

// member is one of the application's files.
type member struct {
	FileResult
	// original is the file as it was when it was found.
	original overlay.Entry
	// work is what its profiles have counted.
	work     float64
	profiles []string
	timeline *counters.Timeline // or nil
	// copy and report are temporary files.
	copy, report string
}

// leaveOut notes the reason, which need not name the file again.
func (m *member) leaveOut(reason error) { m.LeftOut = strings.TrimPrefix(reason.Error(), m.Path+": ") }

// OptimizeAll optimizes the files that matter among all that a workload executes or loads. It changes none of them: the
// copies go to a folder that mirrors their absolute paths, for Run. A file that cannot be rewritten is left out,
// and it is an error only if all are. An existing folder is replaced if it is empty or OptimizeAll made it.
func OptimizeAll(ctx context.Context, opts AllOptions) (_ *AllResult, err error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	a := &application{AllOptions: opts, ctx: ctx}
	a.group, err = train.NewGroup(opts.Workload.Command, opts.Check)
	if err != nil {
		return nil, err
	}
	defer a.group.Close()

	if opts.Workload.Command != "" {
		err = a.train()
	} else {
		err = a.readProfiles()
	}
	if err != nil {
		return nil, err
	}
	a.weigh()

	a.output, err = stageFolders(&opts)
	if err != nil {
		return nil, err
	}
	defer a.output.discard()
	if err := a.eachMember("optimizing", a.optimize); err != nil {
		return nil, err
	}
	if err := a.checkAnyLeft(); err != nil {
		return nil, err
	}
	if err := a.runCheck(); err != nil {
		return nil, err
	}
	return a.commit()
}

func (opts *AllOptions) check() error {
	trains := opts.Workload.Command != ""
	switch {
	case opts.Input != "" || opts.DebugFile != "" || opts.DebugOut != "" || opts.Options.Finish != nil:
		return errors.New("the files are found by the workload or the profiles, so no option may name one of them")
	case trains == (len(opts.Profiles) > 0):
		return errors.New("finding the files takes either a workload or profiles")
	case !trains && opts.Workload.SaveProfile != "":
		return errors.New("there are counts to save only after a workload")
	case trains:
		if err := opts.Workload.check(); err != nil {
			return err
		}
	}
	return cmp.Or(checkFilePatterns(slices.Concat(opts.Only, opts.Except)), opts.checkDestinations())
}

// remaining returns the members that are not left out.
func (a *application) remaining() []*member {
	return slices.DeleteFunc(slices.Clone(a.members), func(m *member) bool { return m.LeftOut != "" })
}

// eachMember takes the remaining members through a step, one at a time. One for which it fails is left out.
func (a *application) eachMember(name string, step func(*member) error) error {
	members := a.remaining()
	for i, m := range members {
		tell(a.Progress, name+" "+m.Path, i, len(members))
		err := step(m)
		if a.ctx.Err() != nil || isOutOfRoom(err) {
			return cmp.Or(context.Cause(a.ctx), err)
		}
		if err != nil {
			m.leaveOut(err)
		}
		debug.FreeOSMemory() // so that the peak is that of one file
	}
	return nil
}

// isOutOfRoom tells the errors that are not the file's fault.
func isOutOfRoom(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func (a *application) checkAnyLeft() error {
	switch {
	case len(a.members) == 0:
		return errors.New("found no file that ran")
	case len(a.remaining()) > 0:
		return nil
	}
	const shown = 3
	var reasons []string
	for _, m := range a.members[:min(shown, len(a.members))] {
		reasons = append(reasons, fmt.Sprintf("%s (%s)", m.Path, m.LeftOut))
	}
	if len(a.members) > shown {
		reasons = append(reasons, fmt.Sprint(len(a.members)-shown, " more"))
	}
	return errors.New(strings.Join(append([]string{"all files were left out: " + strings.Join(reasons, ", ")}, a.warnings...), "; "))
}

// weigh gives each member its share, and leaves out those that do not matter. One that is named in Only always does.
func (a *application) weigh() {
	var total float64
	for _, m := range a.members {
		total += m.work
	}
	for _, m := range a.members {
		m.Share = m.work / max(total, 1)
		switch {
		case m.LeftOut != "":
		case m.work == 0:
			m.LeftOut = "did none of the work"
		case m.Share < leastShare && len(a.Only) == 0:
			m.LeftOut = "did too little of the work"
		}
	}
	slices.SortStableFunc(a.members, func(x, y *member) int { return cmp.Compare(y.work, x.work) })
}

// optionsFor returns the options for one member, without any file to write.
func (a *application) optionsFor(m *member) Options {
	opts := a.Options
	opts.Input, opts.Profiles = m.Path, m.profiles
	opts.Output, opts.Report, opts.Check, opts.SampledFile = "", "", "", ""
	opts.Progress = nil
	if sampled := overlay.CopyOf(a.SampledFile, m.Path); a.SampledFile != "" && atomicfile.IsRegular(sampled) {
		opts.SampledFile = sampled
	}
	return opts
}

func (a *application) optimize(m *member) (err error) {
	opts := a.optionsFor(m)
	m.copy, err = a.output.copies.Mirror(m.Path)
	if err != nil {
		return err
	}
	opts.Output = m.copy
	if a.output.debug != nil {
		opts.DebugOutDir = a.output.debug.Path
	}
	if a.Report != "" {
		m.report = a.group.NewPath()
		opts.Report = m.report
	}
	// The manifest must describe the very file that was rewritten.
	opts.Finish = func(*Result) ([]File, error) {
		if !m.original.Unchanged() {
			return nil, errors.New("changed while gobolt was at work")
		}
		return a.output.savedProfile(a.ctx, &opts)
	}
	var phases []profile.Phase
	if m.timeline != nil {
		phases = m.timeline.Phases()
	}
	m.timeline = nil
	m.Result, err = optimizeByPhases(a.ctx, opts, phases)
	return err
}

func copiesOf(members ...*member) (copies []train.Copy) {
	for _, m := range members {
		copies = append(copies, train.Copy{Path: m.copy, Original: m.Path})
	}
	return copies
}

// runCheck runs the user's test on all copies. If it fails, further runs look for a copy that is at fault alone.
func (a *application) runCheck() error {
	if a.Check == "" {
		return nil
	}
	tell(a.Progress, StepChecking, 0, 1)
	members := a.remaining()
	outcome := a.group.Try(a.ctx, a.Check, copiesOf(members...), train.Streams{Out: a.CheckLog, Err: a.CheckLog})
	if !hasFailed(outcome) {
		return outcome
	}
	if err := a.group.Try(a.ctx, a.Check, nil, train.Streams{}); err != nil {
		return fmt.Errorf("nothing was written, as the check fails, and does so on the original files too (%w); mend it before you bisect", err)
	}
	for i, m := range members {
		tell(a.Progress, "checking only "+m.Path, i, len(members))
		err := a.group.Try(a.ctx, a.Check, copiesOf(m), train.Streams{})
		if hasFailed(err) {
			return &CheckError{m.Path, err}
		}
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("nothing was written, as the check fails on all copies together (%w), though on none alone; narrow them with %s, and then bisect", outcome, hint.Except)
}
