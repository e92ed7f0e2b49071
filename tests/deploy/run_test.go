package deploy

import (
	"strings"
	"testing"
)

func TestRunPassesAllThrough(t *testing.T) {
	newSite(t).forUsers(t, func(t *testing.T, s site) {
		s.expect(t, `gobolt run fast -- sh -c 'probe; ./link; gobolt run fast -- probe'; probe`, 0, strings.Repeat(s.ofCopy, 3)+s.ofOriginal, "")
		s.expect(t, `echo in | gobolt run fast -- sh -c 'cat >&3; exit 42' 3>&1`, 42, "in\n", "")
		s.expect(t, `gobolt run fast -- printf '[%s]' '' --help -- 'a b'`, 0, "[][--help][--][a b]", "")
		s.expect(t, `exec gobolt run fast -- sh -c "test \$\$ = $$"`, 0, "", "")
		s.expect(t, `exec gobolt run fast -- sh -c 'kill -USR1 $$'`, -1, "", "")
		s.expect(t, `gobolt run fast -- absent`, 127, "", "no such file")
		s.expect(t, `gobolt run fast -- fast/gobolt-manifest.json/..`, 126, "", "cannot run")
		s.expect(t, `echo 'echo $1' >script$$; chmod +x script$$; gobolt run fast -- script$$ text`, 0, "text\n", "")
		s.expect(t, `gobolt run fast -- sh -c 'echo >>probe'`, 2, "", "probe")
		const ignored = "grep SigIgn /proc/self/status"
		s.expect(t, "gobolt run fast -- "+ignored, 0, s.shell(t, ignored).Stdout, "")
		for _, command := range []string{
			"env", "id -u", "ls /proc/self/fd", "cat /proc/self/cmdline", "cat /proc/self/limits", "readlink /proc/self/cwd",
			"grep -E 'Sig(Ign|Blk)|Umask' /proc/self/status",
		} {
			const start = `ulimit -Sn 500; env -u _ --ignore-signal=PIPE,INT,HUP,TSTP,TTOU --block-signal=USR2 `
			s.expect(t, start+"gobolt run fast -- "+command, 0, s.shell(t, start+command).Stdout, "")
		}
	})
}

func TestRunLeaksNoMount(t *testing.T) {
	s := newSite(t)
	s.expect(t, `unshare -Urm --propagation shared sh -c 'gobolt run fast -- probe; probe'`, 0, s.ofCopy+s.ofOriginal, "")
}

func TestRunKnowsOriginalsByTheirContents(t *testing.T) {
	s := newSite(t)
	// The last byte is in a section's header, which the program does not need.
	const edit = `touch -r probe time; printf "$byte" | dd of=probe bs=1 seek=$(($(stat -c %s probe) - 1)) conv=notrunc status=none; touch -r time probe; `
	got := s.shell(t, `byte='\1'; `+edit+`gobolt run fast -- probe`)
	if got.Exit != 0 || got.Stdout != s.ofOriginal || !strings.Contains(got.Stderr, s.probe+" has changed") {
		t.Errorf("with a changed original: %q, %v", got.Stdout, got)
	}
	s.expect(t, `gobolt compare fast -- probe quiet`, 1, "", "has changed")
	s.expect(t, `byte='\0'; `+edit+`cp probe new; mv new probe; gobolt run fast -- probe`, 0, s.ofCopy, "")
	s.expect(t, `rm link; gobolt run fast -- probe`, 0, s.ofCopy, "link is gone")
}

func TestRunNeverFallsBackOnOriginals(t *testing.T) {
	s := newSite(t)
	s.expect(t, cannotMount+`gobolt run fast -- probe`, 1, "", "cannot put the files in place")
	withoutSetUID := strings.Replace(cannotMount, "-sys_admin", "-sys_admin,-setuid", 1)
	s.expect(t, withoutSetUID+`gobolt run fast -- probe`, 1, "", "takes CAP_SYS_ADMIN or a user namespace")
	s.expect(t, `gobolt run . -- probe`, 1, "", "no gobolt-manifest.json")
	s.expect(t, `gobolt run fast probe`, 2, "", "DIR -- COMMAND")
	for damage, message := range map[string]string{
		`rm $copy`:                           "no such file",
		`: >$copy`:                           "no ELF file",
		`chmod u+s $copy`:                    "set-ID",
		`chmod a-x $copy`:                    "not executable",
		`rm $copy; mkfifo $copy`:             "not a regular file",
		`ln -sf "$PWD/fast$PWD/probe" $copy`: "symbolic link",
	} {
		s.expect(t, `rm -rf bad; cp -a fast bad; copy=bad$PWD/probe; `+damage+`; gobolt run bad -- probe`, 1, "", message)
	}
}
