// Emptied empties the file that PROFILE names, if there is one, and goes on working. Then it has faults of its own.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"
)

func work() (sum int) {
	results := make(chan int)
	for i := 0; i < 4; i++ {
		go func(i int) { results <- len(fmt.Sprint(make([]int, 1000*i))) }(i)
	}
	for i := 0; i < 4; i++ {
		sum += <-results
	}
	return sum
}

// readPastEnd raises SIGBUS.
func readPastEnd() (b byte) {
	f, err := os.CreateTemp("", "empty")
	if err != nil {
		panic(err)
	}
	os.Remove(f.Name())
	mapped, err := syscall.Mmap(int(f.Fd()), 0, 4096, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		panic(err)
	}
	debug.SetPanicOnFault(true)
	return mapped[0]
}

func survive(fault func()) {
	defer func() { fmt.Println(recover()) }()
	fault()
}

func main() {
	fmt.Println(work())
	time.Sleep(100 * time.Millisecond) // until no thread is starting, which blocks all signals
	os.Truncate(os.Getenv("PROFILE"), 0)
	fmt.Println(work())
	survive(func() { fmt.Println(readPastEnd()) })
	survive(func() { fmt.Println(*(*int)(nil)) })
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	syscall.Kill(os.Getpid(), syscall.SIGUSR1)
	fmt.Println(<-signals)
}
