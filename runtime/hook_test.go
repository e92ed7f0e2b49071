package runtime

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/unwind"
)

// refuse makes a system call fail in the driver, or kill it if the error is 0.
func refuse(call addr.Out, err syscall.Errno) string { return command("refuse", call, addr.Out(err)) }

func TestConcurrentRunsAddUp(t *testing.T) {
	onEach(t, func(t trialOn) {
		r := newRig(t)
		const runs, early, late = 8, 3, 100000
		plain, site := r.function(nil, r.Count(false), 19999, r.ret...), r.targeting(7)
		commands := t.obeyed(refuse(syscall.SYS_VMSPLICE, 0), refuse(syscall.SYS_PIPE2, 0))
		want := counts{19999: runs * (early + late)}
		for _, n := range []addr.Out{early, late} {
			commands = append(commands, command("call", plain, 0, n))
			for target := imageAt; target < imageAt+3000; target += 100 {
				commands = append(commands, command("call", site, target, n/3))
				want[slotKey(7, target)] += runs * uint64(n/3)
			}
			commands = append(commands, r.hook) // the second time, it must do nothing
		}
		var waits []func() (string, string)
		for range runs {
			waits = append(waits, r.start(commands...))
		}
		for _, wait := range waits {
			wait()
		}
		r.expect(want)
	})
}

func TestThreadsCountWhileTheHookRuns(t *testing.T) {
	onEach(t, func(t trialOn) {
		r := newRig(t, func(p *Plan) { p.Shape = shapeFor(100000, 64) })
		commands := []string{command("spin", r.counting(0)), command("spin", r.counting(99999)), command("spin", r.targeting(1)), r.hook, "join"}
		var want, got uint64
		for range 10 {
			want += must(strconv.ParseUint(r.run(commands...), 10, 64))
		}
		found := r.counts()
		got = found[0] + found[99999] + found[slotKey(1, imageAt)]
		if got != want || len(found) != 3 {
			t.Errorf("counts are %v, want a sum of %d", found, want)
		}
	})
}

func TestThreadsWithoutVmsplice(t *testing.T) {
	r := newRig(trialOn{t, x86Target})
	r.run(refuse(syscall.SYS_VMSPLICE, syscall.EPERM), command("spin", imageAt), command("call", r.counting(5), 0, 9), r.hook, "join")
	r.expect(counts{5: 9})
}

func TestFullTable(t *testing.T) {
	onEach(t, func(t trialOn) {
		r := newRig(t, func(p *Plan) { p.Shape = shapeFor(3, 2) })
		site := r.targeting(2)
		r.run(r.hook, command("call", site, imageAt, 1), command("call", site, imageAt+1, 2), command("call", site, imageAt+2, 4))
		r.run(command("call", site, imageAt+3, 8), command("call", site, imageAt, 16), r.hook)
		r.expect(counts{2: 12, 3: 12, slotKey(2, imageAt): 17, slotKey(2, imageAt+1): 2})
	})
}

func TestNoTable(t *testing.T) {
	onEach(t, func(t trialOn) {
		r := newRig(t, func(p *Plan) { p.Shape = shapeFor(3, 0) })
		r.run(r.hook, command("call", r.targeting(2), imageAt, 5))
		r.expect(counts{2: 5})
	})
}

func TestAppendPID(t *testing.T) {
	onEach(t, func(t trialOn) {
		r := newRig(t, func(p *Plan) { p.AppendPID = true })
		r.plan.Path += "." + r.run("pid", r.hook, command("call", r.counting(0), 0, 1)) + ".fdata"
		r.expect(counts{0: 1})
	})
}

func TestReplace(t *testing.T) {
	onEach(t, func(t trialOn) {
		r := newRig(t, func(p *Plan) { p.Replace = true })
		count := command("call", r.counting(0), 0, 1)
		for _, profile := range []string{"1 f 0 1 g/2 1a 0 17\n", "0 [unknown] 0 1 main 0 0 1\n", string(r.head()[:8]) + "of another build"} {
			check(os.WriteFile(r.path(), []byte(profile), 0o666))
			r.run(r.hook, count)
			r.run(r.hook, count)
			r.expect(counts{0: 2})
		}
		for _, other := range []string{"notes\n", "1 cup of flour\n", "1 2 3 1 5 6 7 8\n", "1 f 0 1 g 0 0 1 more\n", "1 " + strings.Repeat("f", 5000)} {
			check(os.WriteFile(r.path(), []byte(other), 0o666))
			_, said := r.start(r.hook, count)()
			if !strings.Contains(said, "is not a profile") || string(must(os.ReadFile(r.path()))) != other {
				t.Errorf("%.30q was not left alone; the runtime said %q", other, said)
			}
		}
	})
}

func TestLockedFileIsCountedInto(t *testing.T) {
	onEach(t, func(t trialOn) {
		r := newRig(t)
		file := must(os.Create(r.path()))
		defer file.Close()
		check(syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
		for range 2 { // empty, and then whole
			r.run(r.hook, command("call", r.counting(0), 0, 1))
		}
		r.expect(counts{0: 2})
	})
}

func TestFileIsMadeWhole(t *testing.T) {
	onEach(t, func(t trialOn) {
		for _, found := range []int{0, 5, 64, headSize} {
			for _, fallocate := range t.obeyed("pid", refuse(syscall.SYS_FALLOCATE, syscall.EOPNOTSUPP)) {
				r := newRig(t)
				check(os.WriteFile(r.path(), r.head()[:found], 0o666))
				r.run(fallocate, r.hook, command("call", r.counting(0), 0, 1))
				r.expect(counts{0: 1})
				if info := must(os.Stat(r.path())); info.Sys().(*syscall.Stat_t).Blocks*512 < info.Size() {
					t.Errorf("after %d bytes and %q, the file has holes", found, fallocate)
				}
			}
		}
	})
}

func TestFailures(t *testing.T) {
	onEach(t, func(t trialOn) {
		holding := func(content func(*rig) []byte) func(*rig) {
			return func(r *rig) { check(os.WriteFile(r.path(), content(r), 0o666)) }
		}
		for _, c := range []struct {
			cause, path, command string
			prepare              func(*rig)
		}{
			{cause: "cannot be opened", path: "no/such\n\x1b\xff\u009bé"},
			{cause: "cannot be opened", path: strings.Repeat("x", maxPath)},
			{cause: "is a symbolic link", prepare: func(r *rig) { check(os.Symlink("elsewhere", r.path())) }},
			{cause: "is not a regular file", prepare: func(r *rig) { check(os.Mkdir(r.path(), 0o777)) }},
			{cause: "is not a regular file", prepare: func(r *rig) { check(syscall.Mkfifo(r.path(), 0o666)) }},
			{cause: "is not a profile", prepare: holding(func(*rig) []byte { return []byte("short") })},
			{cause: "belongs to another binary", prepare: holding(func(r *rig) []byte { return append(r.head()[:63:63], 0, 0) })},
			{cause: "no space is left for it", command: refuse(syscall.SYS_FALLOCATE, syscall.ENOSPC)},
			{cause: "no space for it within the file size limit (ulimit -f)", command: command("limit", syscall.RLIMIT_FSIZE, 100)},
			{cause: "cannot be written", command: refuse(syscall.SYS_PWRITE64, syscall.EIO)},
			{cause: "cannot be locked", command: refuse(syscall.SYS_FLOCK, syscall.ENOLCK)},
			{cause: "cannot be mapped", command: refuse(syscall.SYS_MMAP, syscall.ENODEV)},
			{command: "deaf", path: "."},
			{command: "mute", prepare: holding(func(*rig) []byte { return []byte("short") })},
		} {
			if len(t.obeyed(c.command)) == 0 {
				continue
			}
			on := t.target
			t.Run(c.cause+c.command, func(t *testing.T) {
				r := newRig(trialOn{t, on}, func(p *Plan) {
					if c.path != "" {
						p.Path = c.path
					}
				})
				if c.prepare != nil {
					c.prepare(r)
				}
				content := func() []byte {
					if info, err := os.Lstat(r.path()); err != nil || !info.Mode().IsRegular() {
						return nil
					}
					return must(os.ReadFile(r.path()))
				}
				before, count := content(), command("call", r.counting(0), 0, 2)
				commands := []string{count, r.hook, count, r.hook, "print 0"}
				if c.command != "" {
					commands = append([]string{c.command}, commands...)
				}
				want := ""
				if c.cause != "" {
					shown := strings.Replace(r.plan.Path, "\n\x1b\xff\u009b", "????", 1)
					want = "gobolt: " + shown + ": " + c.cause + "; this run is not counted\n"
				}
				if out, said := r.start(commands...)(); out != "4" || said != want {
					t.Errorf("counted %s and said %q, want 4 and %q", out, said, want)
				}
				if c.cause != "cannot be mapped" && !bytes.Equal(content(), before) {
					t.Error("the file changed")
				}
			})
		}
	})
}

func TestEntryPointHasNoCaller(t *testing.T) {
	onEach(t, func(t trialOn) {
		r := newRig(t, func(p *Plan) { p.AtEntry = true })
		frames, _, err := unwind.Encode(0, r.frames[1:])
		check(err)
		r.assemble(`.section .eh_frame,"a"; .byte ` + strings.ReplaceAll(strings.Trim(fmt.Sprint(frames), "[]"), " ", ","))
		table := string(must(exec.Command(t.tools+"readelf", "--debug-dump=frames-interp", filepath.Join(r.dir, "code.o")).Output()))
		_, table, _ = strings.Cut(table, " FDE ")
		rows := regexp.MustCompile(`(?m)^[0-9a-f]{16} r?sp\+.* (\S+) *$`).FindAllStringSubmatch(table, -1)
		if len(rows) == 0 || slices.ContainsFunc(rows, func(row []string) bool { return row[1] != "u" }) {
			t.Errorf("the return address is not always undefined:\n%s", table)
		}
	})
}
