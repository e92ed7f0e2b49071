package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/profile/memdump"
)

func runCollect(ctx context.Context, out console, s settings) error {
	if len(s.operands) > 2 {
		return usagef("profile collect takes a kernel and one dump, but also got %q", s.operands[2])
	}
	kernel, dump := s.operands[0], "/proc/kcore"
	if len(s.operands) == 2 {
		dump = s.operands[1]
	}
	path := cmp.Or(s.options.Output, strings.TrimSuffix(kernel, ".inst")+".profile")
	if path != standardOutput && (atomicfile.Overwrites(path, kernel) || atomicfile.Overwrites(path, dump)) {
		return usagef("the profile %s would replace an input; name another with -o", path)
	}
	// An earlier collection has the form of a file that a program counts into.
	if path != standardOutput && !counters.IsAt(path) {
		if err := convert.CheckReplaceable(path); err != nil {
			return err
		}
	}
	profile, err := memdump.Profile(kernel, dump)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if path == standardOutput {
		_, err := out.stdout.Write(profile)
		return err
	}
	file, err := atomicfile.Create(path, 0o666)
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := file.Write(profile); err != nil {
		return err
	}
	if err := file.Commit(); err != nil {
		return err
	}
	fmt.Fprintf(out.stderr, "gobolt: wrote %s\n", printable(path))
	return nil
}
