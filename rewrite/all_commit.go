package rewrite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/tool/overlay"
	"github.com/gobolt/gobolt/internal/tool/report"
	"github.com/gobolt/gobolt/internal/tool/train"
)

// outputFolders are the staged folders of an OptimizeAll. All but copies may be nil.
type outputFolders struct {
	copies, profiles, debug *atomicfile.Folder
	// profilesName is the final name of profiles.
	profilesName string
}

// checkDestinations finds the bad paths that would otherwise waste a long run.
func (opts *AllOptions) checkDestinations() error {
	if opts.Output == "" {
		return errors.New("an output folder must be named")
	}
	for _, path := range append([]string{opts.Report, opts.Workload.SaveProfile, opts.DebugOutDir}, opts.Profiles...) {
		if path != "" && isWithin(resolved(path), resolved(opts.Output)) {
			return overwriteError{fmt.Errorf("%s: lies in the output folder, which is replaced as a whole; name a place outside it", path)}
		}
	}
	if err := opts.checkReportAhead(); err != nil {
		return err
	}
	folders, err := stageFolders(opts)
	if err != nil {
		return err
	}
	folders.discard()
	return checkReplaceableFolder(opts.Output)
}

// checkReplaceableFolder returns an error if a folder has any file that OptimizeAll did not put there.
func checkReplaceableFolder(dir string) error {
	known := map[string]bool{}
	if manifest, err := overlay.Read(dir); err == nil {
		known["/"+overlay.ManifestName] = true
		for _, entry := range manifest.Files {
			known[entry.Path] = true
		}
	}
	root := resolved(dir)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if name := path[len(strings.TrimSuffix(root, "/")):]; err == nil && !entry.IsDir() && !known[name] && !isSplitDWARF(name, known) {
			return fmt.Errorf("%s: would be replaced, but holds %s, which is none of gobolt's copies; name a new folder", dir, name[1:])
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// isSplitDWARF tells the files that a rewrite puts beside one of the copies.
func isSplitDWARF(name string, copies map[string]bool) bool {
	folder := strings.TrimSuffix(filepath.Dir(name), ".d")
	return copies[strings.TrimSuffix(name, ".dwp")] || copies[strings.TrimSuffix(folder, ".dwo")]
}

func stageFolders(opts *AllOptions) (_ *outputFolders, err error) {
	f := &outputFolders{profilesName: opts.Workload.SaveProfile}
	f.copies, err = atomicfile.CreateFolder(opts.Output)
	if err != nil {
		return nil, err
	}
	if f.profilesName != "" {
		f.profiles, err = atomicfile.CreateFolder(f.profilesName)
	}
	if err == nil && opts.DebugOutDir != "" {
		f.debug, err = atomicfile.CreateFolder(opts.DebugOutDir)
	}
	if err != nil {
		f.discard()
		return nil, err
	}
	return f, nil
}

// merged returns the folders whose files are added to those that are there.
func (f *outputFolders) merged() []*atomicfile.Folder {
	return slices.DeleteFunc([]*atomicfile.Folder{f.profiles, f.debug}, func(folder *atomicfile.Folder) bool { return folder == nil })
}

func (f *outputFolders) discard() {
	for _, folder := range append(f.merged(), f.copies) {
		folder.Discard()
	}
}

// savedProfile returns the staged file that keeps the counts of opts.Input, if they are to be kept.
func (f *outputFolders) savedProfile(ctx context.Context, opts *Options) ([]File, error) {
	if f.profiles == nil {
		return nil, nil
	}
	if err := (ProfileOutput{Path: overlay.ProfileOf(f.profilesName, opts.Input)}).checkReplaceable(); err != nil {
		return nil, err
	}
	path, err := f.profiles.Mirror(opts.Input)
	if err != nil {
		return nil, err
	}
	return savedProfile(ctx, opts, opts.Profiles[0], path+overlay.ProfileSuffix)
}

// commit puts the folders in place, with the manifest, and the further files.
func (a *application) commit() (*AllResult, error) {
	result := &AllResult{Warnings: append([]string{}, a.warnings...)}
	for _, m := range a.members {
		result.Files = append(result.Files, m.FileResult)
	}
	if err := a.writeManifest(); err != nil {
		return nil, err
	}
	var staged atomicfile.Set
	defer staged.Discard()
	if err := a.stageFiles(&staged, result); err != nil {
		return nil, err
	}
	if err := cmp.Or(context.Cause(a.ctx), checkReplaceableFolder(a.Output)); err != nil {
		return nil, err
	}
	for _, folder := range a.output.merged() {
		if err := folder.Merge(); err != nil {
			return nil, err
		}
	}
	if err := staged.Commit(); err != nil {
		return nil, err
	}
	return result, a.output.copies.Replace()
}

func (a *application) writeManifest() error {
	var manifest overlay.Manifest
	for _, m := range a.remaining() {
		if err := copiesOf(m)[0].KeepTime(); err != nil {
			return err
		}
		m.original.Links = train.HardLinks(m.Path)[1:]
		manifest.Files = append(manifest.Files, m.original)
	}
	return os.WriteFile(filepath.Join(a.output.copies.Path, overlay.ManifestName), manifest.Encode(), 0o666)
}

func (a *application) stageFiles(staged *atomicfile.Set, result *AllResult) (err error) {
	var files []File
	if a.Finish != nil {
		files, err = a.Finish(result)
		if err != nil {
			return err
		}
	}
	if a.Report != "" {
		var page bytes.Buffer
		if err := a.overview().Write(&page); err != nil {
			return err
		}
		files = append(files, File{a.Report, page.Bytes()})
	}
	for _, f := range files {
		if slices.ContainsFunc(a.members, func(m *member) bool { return atomicfile.Overwrites(f.Path, m.Path) }) || isWithin(resolved(f.Path), resolved(a.Output)) {
			return fmt.Errorf("%s: is one of the application's files, or lies in the output folder; name another", f.Path)
		}
		if err := staged.Write(f.Path, f.Data, 0o666); err != nil {
			return err
		}
	}
	return nil
}

func (a *application) overview() *report.Overview {
	overview := &report.Overview{Output: filepath.Base(a.Output), Warnings: hint.EachForCommand(a.warnings)}
	for _, m := range a.members {
		row := report.File{Path: m.Path, Share: m.Share, LeftOut: hint.ForCommand(m.LeftOut)}
		if m.Result != nil && m.Result.Profile != nil {
			figure := func(c Change) report.Figure { return report.Figure{Before: c.Before, After: c.After} }
			row.PagePath = m.report
			row.HotPages = figure(m.Result.Profile.HotPages)
			row.TakenBranches = figure(m.Result.Profile.TakenBranches)
		}
		overview.Files = append(overview.Files, row)
	}
	return overview
}
