// Ledger does some sums. Given a file's name, it repeats them for a while and writes a CPU and a heap profile.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime/pprof"
	"syscall"
	"time"

	"example.com/ledger/book"
)

func main() {
	fmt.Println(book.Audit(), book.Balance(1000))
	if len(os.Args) > 1 {
		profile(os.Args[1])
	}
}

func profile(path string) {
	check(pprof.StartCPUProfile(create(path)))
	for start := cpuTime(); cpuTime()-start < 600*time.Millisecond; {
		book.Balance(1000)
	}
	pprof.StopCPUProfile()
	check(pprof.WriteHeapProfile(create(path + ".heap")))
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano())
}

func create(path string) *os.File {
	f, err := os.Create(path)
	check(err)
	return f
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
