// Stress makes the runtime read its tables in every way, while it collects all the time and takes a CPU profile.
package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"runtime/trace"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

var initialized []string

func init() { initialized = append(initialized, here()) }
func init() { initialized = append(initialized, here()) }

func main() {
	debug.SetGCPercent(1)
	must(pprof.StartCPUProfile(io.Discard))
	var traced bytes.Buffer
	must(trace.Start(&traced))

	fmt.Println(initialized)
	parts := []func() interface{}{growStacks, preempt, panics, frames, methods, generics, switches, hashes, finalize, printStack}
	results := make([]interface{}, len(parts))
	var all sync.WaitGroup
	for i := range parts {
		all.Add(1)
		go runPart(&all, parts[i], &results[i])
	}
	all.Wait()
	for i, result := range results {
		fmt.Println(nameOf(parts[i]), result)
	}

	trace.Stop()
	pprof.StopCPUProfile()
	fmt.Println("the trace names the wrapped function:", bytes.Contains(traced.Bytes(), []byte("main.runPart")))
}

func runPart(all *sync.WaitGroup, part func() interface{}, result *interface{}) {
	defer all.Done()
	*result = part()
}

func must(err error) {
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// nameOf also shows whether a function has one address.
func nameOf(function interface{}) string {
	pc := reflect.ValueOf(function).Pointer()
	f := runtime.FuncForPC(pc)
	_, line := f.FileLine(pc)
	return fmt.Sprint(f.Name(), ":", line, " ", f.Entry() == pc)
}

//go:noinline
func here() string {
	pc, _, line, _ := runtime.Caller(1)
	return fmt.Sprint(runtime.FuncForPC(pc).Name(), ":", line)
}

type node struct {
	next  *node
	value int
}

// descend keeps pointers into its frames and to the heap live while the stack is copied and scanned.
func descend(depth int, above *node) int {
	var room [24]*node
	own := node{above, depth}
	room[depth%len(room)] = &node{value: depth}
	if depth == 0 {
		runtime.GC()
		sum := 0
		for n := above; n != nil; n = n.next {
			sum += n.value
		}
		return sum
	}
	if depth%3 == 0 {
		return descend(depth-1, &own) + room[depth%len(room)].value
	}
	return descend(depth-1, &own) - room[depth%len(room)].value
}

func growStacks() interface{} {
	sums := make(chan int)
	for i := 0; i < 4; i++ {
		go func() { sums <- descend(3000, nil) }()
	}
	return <-sums + <-sums + <-sums + <-sums
}

// preempt ends only if a signal can stop a loop that calls nothing.
func preempt() interface{} {
	var stop int32
	done := make(chan *node)
	go func() {
		kept := &node{value: 7}
		for i := 0; atomic.LoadInt32(&stop) == 0; i++ {
			if i%5 == 0 {
				kept.next = kept
			}
		}
		done <- kept
	}()
	for i := 0; i < 5; i++ {
		time.Sleep(time.Millisecond)
		runtime.GC()
	}
	atomic.StoreInt32(&stop, 1)
	return (<-done).value
}

//go:noinline
func fail(how int, n *node, list []int) (result string) {
	defer func() { result = fmt.Sprint(recover(), callers(3)) }()
	switch how {
	case 0:
		return fmt.Sprint(n.value)
	case 1:
		return fmt.Sprint(list[how+4])
	case 2:
		return fmt.Sprint(how / len(list))
	}
	panic(how)
}

// failInLoop has defers that the compiler cannot write out.
func failInLoop(count int) (order []int) {
	for i := 0; i < count; i++ {
		i := i
		defer func() {
			order = append(order, i)
			if recover() != nil && i > 1 {
				panic(i)
			}
		}()
	}
	panic("first")
}

func panics() interface{} {
	var all []string
	for how := 0; how < 4; how++ {
		all = append(all, fail(how, nil, nil))
	}
	return fmt.Sprint(all, failInLoop(5))
}

//go:noinline
func callers(skip int) (names []string) {
	pcs := make([]uintptr, 16)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(skip, pcs)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		names = append(names, fmt.Sprint(frame.Function, ":", frame.Line))
	}
	return names
}

func inner(skip int) []string { return callers(skip) }
func middle(skip int) []string {
	if skip > 100 {
		return nil
	}
	return inner(skip)
}
func outer(skip int) []string { return middle(skip) }

func frames() interface{} {
	var all [][]string
	for skip := 0; skip < 5; skip++ {
		all = append(all, outer(skip))
	}
	return all
}

type shape interface{ Area() int }

type square struct {
	side int
	name string
}

func (s square) Area() int      { return s.side * s.side }
func (s *square) Grow(by int)   { s.side += by }
func (s square) String() string { return here() }

type framed struct{ *square }

func methods() interface{} {
	value := reflect.ValueOf(&square{side: 3})
	value.MethodByName("Grow").Call([]reflect.Value{reflect.ValueOf(2)})
	bound := value.MethodByName("Area").Interface().(func() int)
	made := reflect.MakeFunc(reflect.TypeOf(bound), func([]reflect.Value) []reflect.Value {
		runtime.GC()
		return []reflect.Value{reflect.ValueOf(bound() + 1)}
	})
	var late interface{} = framed{&square{side: 4}}
	byKey := map[square]int{{1, "a"}: 1, {2, "b"}: 2}
	return fmt.Sprint(made.Interface().(func() int)(), late.(shape).Area(), late, byKey[square{2, "b"}], nameOf(square.Area), nameOf(bound))
}

//go:noinline
func describe[T shape](s T) string { return fmt.Sprint(s.Area(), nameOf(T.Area)) }

func generics() interface{} { return describe(square{side: 5}) + describe(framed{&square{side: 6}}) }

//go:noinline
func step(op, x int) int {
	switch op {
	case 0:
		return x + 1
	case 1:
		return x * 3
	case 2:
		return x ^ 0x55
	case 3:
		return x >> 1
	case 4:
		return x - 7
	case 5:
		return x % 1009
	case 6:
		return -x
	case 8:
		return len(here())
	case 9:
		return x << 2
	}
	return x
}

func switches() interface{} {
	x := 0
	for i := 0; i < 20000; i++ {
		x += step(i*i%11, x) % 97
	}
	return x
}

func hashes() interface{} {
	large := [2][64]int{{1, 2, 3}}
	large[1] = large[0]
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(fmt.Sprint(large))))
}

func finalize() interface{} {
	ran := make(chan string, 1)
	runtime.SetFinalizer(&node{}, func(*node) { ran <- here() })
	for {
		runtime.GC()
		select {
		case name := <-ran:
			return name
		case <-time.After(time.Millisecond):
		}
	}
}

func printStack() interface{} {
	numbers := regexp.MustCompile(`\(.*\)|\+0x[0-9a-f]+|goroutine \d+|/.*/`)
	return strings.Fields(numbers.ReplaceAllString(string(debug.Stack()), ""))
}
