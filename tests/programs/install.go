package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// install installs those of a program's packages that are missing.
func (s suite) install(ctx context.Context, p program) error {
	list := filepath.Join(s.scratch, p.name+".packages")
	if err := os.WriteFile(list, []byte(strings.Join(p.debian, " ")+" linux-perf"), 0o644); err != nil {
		return err
	}
	if _, err := run(ctx, os.Environ(), filepath.Join(s.source, "..", "install-packages"), list); err != nil {
		return err
	}

	// The stamp is written last, so an installation that was cut short is made again.
	stamp, wanted := filepath.Join(s.prefix(p), "packages.stamp"), strings.Join(p.conda, " ")
	if installed, _ := os.ReadFile(stamp); string(installed) == wanted {
		return nil
	}
	if err := os.RemoveAll(s.prefix(p)); err != nil {
		return err
	}
	create := []string{"micromamba", "create", "--yes", "--quiet", "--prefix", s.prefix(p), "--override-channels", "--channel", "conda-forge"}
	if _, err := run(ctx, os.Environ(), slices.Concat(create, p.conda)...); err != nil {
		return err
	}
	return os.WriteFile(stamp, []byte(wanted), 0o644)
}

// prefix is the folder of a program's conda packages, and of what its workload prepares. run-workload calls it PREFIX.
func (s suite) prefix(p program) string {
	return filepath.Join(s.cache, "gobolt", "programs", p.name)
}
