package bisect

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/program"
)

// suspect is a function that a rewrite may move.
type suspect struct {
	// byAddress and name each select it alone. name is for people.
	byAddress, name string
}

func listSuspects(ctx context.Context, opts *Options) (suspects []suspect, err error) {
	in, err := load.Open(opts.Input, load.DebugSearch{File: opts.DebugFile, Roots: opts.DebugDirs})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	err = in.Guard(func() error {
		suspects, err = suspectsIn(ctx, in, opts)
		return err
	})
	return suspects, err
}

func suspectsIn(ctx context.Context, in *load.Input, opts *Options) (suspects []suspect, err error) {
	loaded, err := load.Program(parallel.NewPool(ctx, opts.Threads), in.File, load.Options{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", opts.Input, err)
	}
	aliases := attach.Aliases(loaded.Program)
	bearers := map[string]int{}
	for _, names := range aliases {
		for _, name := range names {
			bearers[name]++
		}
	}
	// Any other character could mean something to a shell, a terminal or the list of patterns.
	plain := regexp.MustCompile(`^[\w.$][\w.$/@+:%()*\[\]-]*$`)
	for _, f := range loaded.Program.Functions {
		if f.Treatment == program.Pinned {
			continue
		}
		s := suspect{byAddress: attach.AddressName(f.Entry())}
		names := slices.DeleteFunc(aliases[f.Fragments[0]], func(name string) bool { return bearers[name] > 1 || !plain.MatchString(name) })
		s.name = s.byAddress
		if len(names) > 0 {
			// The name lies in the input's mapping, which is about to go.
			s.name = strings.Clone(slices.MinFunc(names, shorterFirst))
		}
		suspects = append(suspects, s)
	}
	return suspects, nil
}

func shorterFirst(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
