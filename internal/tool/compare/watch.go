package compare

import "golang.org/x/sys/unix"

// watch is an inotify descriptor, or noWatch.
type watch int

const noWatch watch = -1

// watchOpening watches files if that is wanted, and the system allows it.
func watchOpening(files []string, wanted bool) watch {
	if !wanted {
		return noWatch
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return noWatch
	}
	for _, file := range files {
		if _, err := unix.InotifyAddWatch(fd, file, unix.IN_OPEN|unix.IN_ACCESS); err != nil {
			unix.Close(fd)
			return noWatch
		}
	}
	return watch(fd)
}

func (w watch) sawNothing() bool {
	if w == noWatch {
		return false
	}
	_, err := unix.Read(int(w), make([]byte, 4096))
	return err == unix.EAGAIN
}

func (w watch) close() {
	if w != noWatch {
		unix.Close(int(w))
	}
}
