package bindmount

import (
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Go's runtime handles most signals even if they were ignored when it started, and exec then gives them
// their default action. It leaves those of job control alone, and tells of these two until signal.Notify is called.
var (
	hangupWasIgnored    = signal.Ignored(unix.SIGHUP)
	interruptWasIgnored = signal.Ignored(unix.SIGINT)
)

// ignoredAtStart returns those of the handled signals that are known to have been ignored.
func ignoredAtStart() (signals []syscall.Signal) {
	ignored := map[syscall.Signal]bool{unix.SIGHUP: hangupWasIgnored, unix.SIGINT: interruptWasIgnored, unix.SIGPIPE: pipeWasIgnored()}
	for number, was := range ignored {
		if was {
			signals = append(signals, number)
		}
	}
	return signals
}

func (l *launcher) ignore(signals []syscall.Signal) {
	const ignore, maskSize = 1, 8 // SIG_IGN, and the size of the kernel's sigset_t
	action := l.data([]uint64{ignore, 0, 0, 0})
	for _, number := range signals {
		l.add(0, newCall(unix.SYS_RT_SIGACTION, int(number), action, 0, maskSize))
	}
}

// pipeWasIgnored matters to services, which systemd starts that way. On a thread that runs no Go code, the
// runtime gives SIGPIPE its original treatment. The second thread is such a one. A signal that is sent
// to it afterwards shows when the first has been dealt with. In doubt, the answer is no.
func pipeWasIgnored() bool {
	var blocked unix.Sigset_t
	const both = 1<<(unix.SIGPIPE-1) | 1<<(unix.SIGWINCH-1)
	if unix.PthreadSigmask(unix.SIG_BLOCK, nil, &blocked) != nil || blocked.Val[0]&both != 0 {
		return false
	}
	tasks, err := os.Open("/proc/self/task")
	if err != nil {
		return false
	}
	defer tasks.Close()
	names, _ := tasks.Readdirnames(2)
	if len(names) < 2 {
		return false
	}
	thread, _ := strconv.Atoi(names[1])
	received := make(chan os.Signal, 2)
	signal.Notify(received, unix.SIGPIPE, unix.SIGWINCH)
	defer signal.Stop(received)
	if unix.Tgkill(os.Getpid(), thread, unix.SIGPIPE) != nil || unix.Tgkill(os.Getpid(), thread, unix.SIGWINCH) != nil {
		return false
	}
	select {
	case first := <-received:
		return first == unix.SIGWINCH
	case <-time.After(time.Second):
		return false
	}
}
