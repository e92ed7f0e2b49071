package convert

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/profile/blockhash"
	"github.com/gobolt/gobolt/internal/program"
)

// withBuild returns the profile at the program's addresses, with a description of its code.
// PLT entries, and symbols that the program lacks, are carried over by name.
func (r *Reader) withBuild(prof *profile.Profile) (*profile.Profile, error) {
	p := r.Program
	described := &profile.Profile{Build: &profile.Build{Code: r.codeHash()}, Census: prof.Census}
	described.Define(attach.Symbols(p))
	resolver := attach.NewResolver(p, prof)
	ran := make([]bool, len(p.Functions))
	resolve := func(a addr.In) addr.In {
		place := resolver.Resolve(a)
		if frag := place.Fragment; frag != nil {
			ran[frag.Func.Index] = true
			if frag.Contains(place.At) {
				return place.At
			}
			// An offset past the end still names this function, not the one that follows.
			id, _ := described.Locate(frag.Start)
			return described.Declare(described.Symbol(id).Name) + (place.At - frag.Start)
		}
		id, offset := prof.Locate(a)
		return described.Declare(prof.Symbol(id).Name) + offset
	}
	for _, b := range prof.Branches {
		described.AddBranch(profile.Branch{From: resolve(b.From), To: resolve(b.To), Count: b.Count})
	}
	for _, s := range prof.Samples {
		described.Samples = append(described.Samples, profile.Sample{At: resolve(s.At), Count: s.Count})
	}

	named := slices.DeleteFunc(slices.Clone(p.Functions), func(f *program.Function) bool {
		return !ran[f.Index] || f.Treatment != program.Free
	})
	slices.SortFunc(named, func(a, b *program.Function) int { return a.Fragments[0].Index - b.Fragments[0].Index })
	hasher, outlines := blockhash.NewHasher(p), make([][]byte, len(named))
	err := parallel.EachWith(r.Pool, len(named), func(builder *lift.Builder, i int) error {
		outlines[i] = hasher.Append(nil, builder.Sketch(p, named[i])).Append(nil)
		return nil
	})
	described.Build.Outlines = slices.Concat(outlines...)
	return described, err
}
