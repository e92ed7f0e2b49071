package parallel

import (
	"io"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Stream writes n chunks to w in order. They are made in parallel, by a
// function that appends one to a buffer, and each thread holds only one at a time.
func Stream(p Pool, w io.Writer, n int, appendChunk func(buf []byte, i int) ([]byte, error)) error {
	threads := max(1, min(p.threads, n))
	// The right to write goes round the threads.
	turns := make([]chan struct{}, threads)
	for t := range turns {
		turns[t] = make(chan struct{}, 1)
	}
	turns[0] <- struct{}{}
	group, ctx := errgroup.WithContext(p.ctx)
	for t := range threads {
		group.Go(func() (err error) {
			defer Recover(&err)
			debug.SetPanicOnFault(true)
			var buf []byte
			for i := t; i < n; i += threads {
				buf, err = appendChunk(buf[:0], i)
				select {
				case <-turns[t]:
				case <-ctx.Done():
					return ctx.Err()
				}
				if err == nil {
					_, err = w.Write(buf)
				}
				if err != nil {
					return err
				}
				turns[(t+1)%threads] <- struct{}{}
			}
			return nil
		})
	}
	return group.Wait()
}
