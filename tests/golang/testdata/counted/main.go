// This program does known amounts of work in many goroutines, while the
// collector, the profiler and preemption interrupt them as often as they can.
package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"sync/atomic"
)

const workers, rounds, depth, faults = 8, 6000, 3000, 50

type shape interface{ area() float64 }

type square struct{ side float64 }
type circle struct{ radius float64 }

//go:noinline
func (s *square) area() float64 { return s.side * s.side }

//go:noinline
func (c *circle) area() float64 { return 3 * c.radius * c.radius }

//go:noinline
func measure(s shape) float64 { return s.area() }

// nine takes all the registers for integer arguments.
//
//go:noinline
func nine(a, b, c, d, e, f, g, h, i int) int {
	return a + 2*b + 3*c + 4*d + 5*e + 6*f + 7*g + 8*h + 9*i
}

//go:noinline
func apply(f func(a, b, c, d, e, f, g, h, i int) int, n int) int {
	return f(n, n+1, n+2, n+3, n+4, n+5, n+6, n+7, n+8)
}

//go:noinline
func rare(n int) int { return n ^ 5 }

// choose has a jump table, from Go 1.19 on.
//
//go:noinline
func choose(n int) int {
	switch n % 10 {
	case 0:
		return rare(n)
	case 1:
		return n + 11
	case 2:
		return n * 3
	case 3:
		return n - 7
	case 4:
		return n >> 1
	case 5:
		return n | 64
	case 6:
		return n * n
	case 7:
		return -n
	case 8:
		return n &^ 9
	}
	return 0
}

// order keeps the flags of one comparison across blocks, and then needs the register that is always zero.
//
//go:noinline
func order(a, b int, out *[4]int) {
	n := 3
	if a > b {
		n = a * 7
	} else if a == b {
		n = b * 11
	}
	*out = [4]int{}
	out[n&3] = n
}

// descend outgrows its stack many times, and each time starts over.
//
//go:noinline
func descend(n int) int {
	var room [24]int
	room[n&15] = n
	if n == 1 {
		return unchecked(n)
	}
	return unchecked(n) + descend(n-1) + room[n&7]
}

// unchecked and deepest use nearly all of the stack that needs no check.
//
//go:nosplit
//go:noinline
func unchecked(n int) int {
	var room [44]int
	room[n&15] = n
	return deepest(n) + room[n&7]
}

//go:nosplit
//go:noinline
func deepest(n int) int {
	var room [44]int
	for i := 0; i < 3; i++ {
		room[(n+i)&31] = n
	}
	return room[n&7]
}

//go:noinline
func neverCalled(n int) int { return n + 1 }

// faulting gets no further than its first load.
//
//go:noinline
func faulting(p *int) int {
	n := *p
	for i := 0; i < n; i++ {
		if i%3 == 0 {
			n--
		}
	}
	return neverCalled(n)
}

//go:noinline
func recovering(count *int) {
	defer func() {
		if recover() != nil {
			*count++
		}
	}()
	faulting(nil)
}

//go:noinline
func parked(started *sync.WaitGroup) {
	started.Done()
	<-make(chan int)
	neverCalled(0)
}

// spin can be stopped for a collection only by a signal.
//
//go:noinline
func spin(stop *int32) {
	for atomic.LoadInt32(stop) == 0 {
	}
}

var garbage [workers][]int

//go:noinline
func work(id int) (sum int) {
	shapes := []shape{&square{2}, &square{3}, &circle{1}}
	var out [4]int
	for i := 0; i < rounds; i++ {
		order(i%3, 1, &out)
		sum += int(measure(shapes[i%3])) + apply(nine, i) + choose(i) + out[0] + out[1] + out[2] + out[3]
		garbage[id] = make([]int, 16)
	}
	for i := 0; i < faults; i++ {
		recovering(&sum)
	}
	return sum + descend(depth)
}

func main() {
	debug.SetGCPercent(1)
	if err := pprof.StartCPUProfile(io.Discard); err != nil {
		panic(err)
	}
	var stop int32
	var group sync.WaitGroup
	var sums [workers]int
	group.Add(2 * workers)
	for id := range sums {
		go parked(&group)
		go func(id int) {
			sums[id] = work(id)
			group.Done()
		}(id)
	}
	group.Wait()
	go spin(&stop)
	for i := 0; i < 3; i++ {
		runtime.Gosched()
		runtime.GC()
	}
	atomic.StoreInt32(&stop, 1)
	pprof.StopCPUProfile()
	child := exec.Command("/bin/sh", "-c", "grep ^SigBlk /proc/self/status")
	child.Stdout = os.Stdout
	fmt.Println(child.Run(), sums)
}
