// Package parallel runs independent jobs on several cores.
package parallel

import (
	"context"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Pool says how many jobs run at once, and when to give up.
type Pool struct {
	ctx     context.Context
	threads int
}

// NewPool returns a pool of that many threads; 0 means one for each processor.
func NewPool(ctx context.Context, threads int) Pool {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return Pool{ctx, threads}
}

// Each calls job for every item. See EachWith.
func Each[T any](p Pool, items []T, job func(item T) error) error {
	return EachWith(p, len(items), func(_ *struct{}, i int) error { return job(items[i]) })
}

// All runs some different jobs. See EachWith.
func All(p Pool, jobs ...func() error) error {
	return Each(p, jobs, func(job func() error) error { return job() })
}

// Gather is EachWith for jobs that leave results in their scratch space. It
// returns each space that was used, in no fixed order. All start as copies of initial.
func Gather[Scratch any](p Pool, n int, initial Scratch, job func(s *Scratch, i int)) ([]*Scratch, error) {
	var used []*Scratch
	var mutex sync.Mutex
	err := EachWith(p, n, func(own **Scratch, i int) error {
		if *own == nil {
			*own = new(initial)
			mutex.Lock()
			used = append(used, *own)
			mutex.Unlock()
		}
		job(*own, i)
		return nil
	})
	return used, err
}

// EachWith calls job for 0 to n-1, giving it scratch space that no other job
// uses at the same time. If jobs fail, it returns the error of the lowest,
// so that the message does not depend on scheduling.
func EachWith[Scratch any](p Pool, n int, job func(s *Scratch, i int) error) error {
	threads := max(1, min(p.threads, n))
	batch := max(1, min(64, n/(threads*64)))
	failures := make([]failure, threads)
	var next atomic.Int64
	var failed atomic.Bool
	var group errgroup.Group
	for t := range threads {
		group.Go(func() error {
			var scratch Scratch
			for !failed.Load() && p.ctx.Err() == nil {
				first := int(next.Add(int64(batch))) - batch
				if first >= n {
					break
				}
				failures[t] = runBatch(first, min(first+batch, n), &scratch, job)
				if failures[t].err != nil {
					failed.Store(true)
				}
			}
			return p.ctx.Err()
		})
	}
	lowest := failure{n, group.Wait()}
	for _, f := range failures {
		if f.err != nil && f.job < lowest.job {
			lowest = f
		}
	}
	return lowest.err
}

type failure struct {
	job int
	err error
}

func runBatch[Scratch any](first, end int, scratch *Scratch, job func(*Scratch, int) error) (f failure) {
	defer Recover(&f.err)
	debug.SetPanicOnFault(true)
	for f.job = first; f.job < end; f.job++ {
		f.err = job(scratch, f.job)
		if f.err != nil {
			break
		}
	}
	return f
}
