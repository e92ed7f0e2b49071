package application

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/browser"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestEveryFileThatRanIsOptimized(t *testing.T) {
	t.Parallel()
	users := map[string]string{"self": ""}
	if os.Geteuid() == 0 {
		users["nobody"] = asNobody
		users["root_that_cannot_mount"] = "setpriv --bounding-set -sys_admin"
	}
	for name, prefix := range users {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := newApplication(t)
			in.prefix = strings.Fields(prefix)
			want := harness.Command{Dir: in.dir, Args: []string{"sh", "-c", workload}}.Run(t).Stdout
			original := harness.ReadFile(t, in.path("bin/app"))

			files := in.optimizeAll(t, "--train", workload)
			in.expectCopies(t, workloadFiles...)
			var shares float64
			for _, f := range files {
				shares += f.Share
			}
			// The four files do the same work.
			if share := files["lib/plugin.so"].Share; math.Abs(shares-1) > 1e-6 || share < 0.2 || share > 0.25 {
				t.Errorf("the shares add up to %v, and the plug-in has %v", shares, share)
			}
			if f := files["/usr/bin/env"]; !strings.Contains(f.LeftOut, "too little") {
				t.Errorf("env is %+v, and should not matter", f)
			}
			if !bytes.Equal(original, harness.ReadFile(t, in.path("bin/app"))) {
				t.Error("an installed file changed")
			}
			proof := fmt.Sprintf("cmp bin/app %s && %s", in.copyOf("bin/app"), workload)
			if got := in.must(t, "run", "fast", "--", "sh", "-c", proof).Stdout; got != want {
				t.Errorf("the copies print %q, not %q", got, want)
			}
		})
	}
}

func TestChoosingFiles(t *testing.T) {
	t.Parallel()
	in := newApplication(t)
	// Each run replaces the folder of the one before.
	for flags, want := range map[string][]string{
		"--only lib":                          nil,
		"--only ./lib":                        {"lib/liblinked.so.1.2", "lib/plugin.so"},
		"--only liblinked.so.1,app":           {"lib/liblinked.so.1.2", "bin/app"},
		"--only bin/* --except static":        {"bin/app"},
		"--except *.so,/lib,/usr/bin,bin/app": {"bin/static"},
	} {
		args := append(strings.Fields(flags), "--train", workload)
		if want == nil {
			in.expectError(t, `none of the files that ran matches "lib"`, append([]string{"optimize", "--all", "-o", "fast"}, args...)...)
			continue
		}
		in.optimizeAll(t, args...)
		in.expectCopies(t, want...)
	}
}

func TestFilesThatAreLeftOut(t *testing.T) {
	t.Parallel()
	in := newApplication(t)
	harness.Must(t, "cp", in.path("bin/static"), in.path("bin/setuid"))
	harness.Must(t, "chmod", "u+s", in.path("bin/setuid"))
	harness.Must(t, "eu-strip", "--strip-sections", in.path("bin/static"), "-o", in.path("bin/bare"))
	harness.Must(t, "ln", in.path("bin/static"), in.path("bin/twin"))
	harness.Must(t, "chmod", "750", in.path("bin"))
	files := in.optimizeAll(t, "--only", "./bin", "--train", "bin/setuid; bin/bare; bin/twin; bin/static; rm -f bin/new; cp bin/static bin/new; bin/new")
	for name, want := range map[string]string{"bin/setuid": "set-ID", "bin/bare": "no section headers", "bin/twin": "hard link", "bin/new": "written by the command"} {
		if f := files[name]; !strings.Contains(f.LeftOut, want) || f.Result != nil {
			t.Errorf("%s is %+v, want it left out with %q", name, f, want)
		}
	}
	in.expectCopies(t, "bin/static")
	in.must(t, "run", "fast", "--", "cmp", "bin/twin", in.copyOf("bin/static"))
	if info, err := os.Stat(in.copyOf("bin")); err != nil || info.Mode().Perm() != 0o750 {
		t.Errorf("the copy's folder is not as closed as the original's: %v %v", info.Mode(), err)
	}
}

func TestBothRunsGetTheInput(t *testing.T) {
	t.Parallel()
	in := newApplication(t)
	for _, feed := range []string{`echo bin/static | "$@"`, `echo bin/static >list; "$@" <list`} {
		in.prefix = []string{"sh", "-c", feed, "sh"}
		got := in.must(t, "optimize", "--all", "-o", "fast", "--only", "static", "--train", `read -r program; "$program"`)
		if strings.Count(got.Stdout, "\n") != 1 {
			t.Errorf("%s: printed %q, want the result once", feed, got.Stdout)
		}
		in.expectCopies(t, "bin/static")
	}
}

func TestOnlyItsOwnFolderIsReplaced(t *testing.T) {
	t.Parallel()
	in := newApplication(t)
	in.optimizeAll(t, "--only", "static", "--train", "bin/static")
	harness.WriteFile(t, in.path("fast/notes"), []byte("mine"))
	for output, want := range map[string]string{"fast": "holds notes", "lib": "none of gobolt's copies", "/": "none of gobolt's copies", "bin/app": "not a directory"} {
		in.expectError(t, want, "optimize", "--all", "-o", output, "--train", "touch ran")
	}
	in.expectError(t, "lies in the output folder", "optimize", "--all", "-o", "new", "--report", "new/r.html", "--train", "touch ran")
	in.expectError(t, "exit status 3", "optimize", "--all", "-o", "new", "--train", "bin/static; exit 3")
	in.expectMissing(t, "ran", "new")
	in.expectCopies(t, "bin/static")
}

func TestSavedProfilesServeTheNextBuild(t *testing.T) {
	t.Parallel()
	in := newApplication(t)
	in.optimizeAll(t, "--only", in.dir, "--train", workload+"; exit 1", "--allow-failure", "--save-profile", "counts")
	harness.LinkC(t, in.path("lib/plugin.so"), "bfd", "testdata/part.c", "-shared", "-fPIC", "-DENTRY=loaded", "-O1")
	os.Remove(in.path("bin/static"))
	files := in.optimizeAll(t, "--data", "counts")
	in.expectCopies(t, "bin/app", "lib/liblinked.so.1.2", "lib/plugin.so")
	if files["lib/plugin.so"].Result.Profile.Stale == nil || files["bin/static"].LeftOut == "" {
		t.Errorf("the changed file is %+v, and the removed one %+v", files["lib/plugin.so"], files["bin/static"])
	}
}

func TestFilesOfARecording(t *testing.T) {
	t.Parallel()
	in := newApplication(t)
	record := []string{"perf", "record", "-q", "--no-buildid-cache", "-e", "cpu-clock:u", "-c", "50000", "-o", "perf.data", "--"}
	loop := []string{"sh", "-c", "for i in 1 2 3 4 5 6 7 8; do " + workload + "; done"}
	want := harness.Command{Dir: in.dir, Args: append(record, loop...)}.Run(t)
	if want.Exit != 0 {
		t.Fatal(want)
	}
	in.optimizeAll(t, "--data", "perf.data")
	in.expectCopies(t, workloadFiles...)
	if got := in.must(t, append([]string{"run", "fast", "--"}, loop...)...).Stdout; got != want.Stdout {
		t.Errorf("the copies print %q, not %q", got, want.Stdout)
	}
}

func TestReportHoldsEachFilesPage(t *testing.T) {
	t.Parallel()
	in := newApplication(t)
	const odd = `lib/"><b id=x>.so`
	harness.Must(t, "mv", in.path("lib/plugin.so"), in.path(odd))
	in.optimizeAll(t, "--only", "./lib", "--train", "bin/app lib/*x*.so", "--report", "report.html")
	b := browser.Start(t)
	b.Open(t, in.path("report.html"))
	if table := browser.Eval[string](t, b, `document.getElementById("files").innerText`); !strings.Contains(table, odd) || !strings.Contains(table, "not among the chosen") {
		t.Errorf("the table is:\n%s", table)
	}
	// The rows of a page are made by its script.
	const rows = `Promise.all([...document.querySelectorAll("iframe")].map(frame => new Promise(done => {
		const look = () => { const text = frame.contentDocument.getElementById("rows")?.textContent; text ? done(text) : setTimeout(look, 20) };
		look();
	})))`
	pages := browser.Eval[[]string](t, b, rows)
	if len(pages) != 2 || !strings.Contains(pages[0], "busy") || !strings.Contains(pages[1], "busy") {
		t.Errorf("the files' pages list %q", pages)
	}
}
