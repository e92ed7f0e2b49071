package convert

import (
	"slices"

	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/profile/blockhash"
	"github.com/gobolt/gobolt/internal/program"
)

// withBuild returns the profile with a description of the program, and each
// function under the name that this gives it. Names that the program lacks stay.
func (r *Reader) withBuild(prof *profile.Profile) (*profile.Profile, error) {
	p, build := r.Program, &profile.Build{Code: r.codeHash(), Symbols: attach.Symbols(r.Program)}
	described := profile.New()
	described.Build = build
	places, ids := profile.NewLocator(described, build.Symbols), make([]profile.Location, len(prof.Names))
	var named []*program.Function
	seen := map[*program.Function]bool{}
	for id, at := range attach.Addresses(p, prof.Names) {
		frag := p.FragmentAt(at)
		if frag == nil || attach.IsPLTEntry(prof.Names[id]) {
			ids[id].Name = described.Intern(prof.Names[id])
			continue
		}
		ids[id] = places.Locate(at)
		if frag.Func.Treatment == program.Free && !seen[frag.Func] {
			seen[frag.Func] = true
			named = append(named, frag.Func)
		}
	}
	rename := func(l profile.Location) profile.Location {
		return profile.Location{Name: ids[l.Name].Name, Offset: ids[l.Name].Offset + l.Offset}
	}
	for _, b := range prof.Branches {
		described.Branches = append(described.Branches, profile.Branch{From: rename(b.From), To: rename(b.To), Count: b.Count})
	}
	for _, s := range prof.Samples {
		described.Samples = append(described.Samples, profile.Sample{At: rename(s.At), Count: s.Count})
	}

	slices.SortFunc(named, func(a, b *program.Function) int { return a.Fragments[0].Index - b.Fragments[0].Index })
	hasher, outlines := blockhash.NewHasher(p), make([][]byte, len(named))
	err := parallel.EachWith(r.Pool, len(named), func(builder *lift.Builder, i int) error {
		outlines[i] = hasher.Append(nil, builder.Sketch(p, named[i])).Append(nil)
		return nil
	})
	build.Outlines = slices.Concat(outlines...)
	return described, err
}
