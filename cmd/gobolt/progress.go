package main

import (
	"io"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/gobolt/gobolt/rewrite"
)

// progressDelay is how long work goes on before a bar appears.
const progressDelay = time.Second

// progressBar shows the step that a rewrite has reached. mpb draws it only on a
// terminal.
type progressBar struct {
	latest         atomic.Pointer[rewrite.Progress]
	quit, finished chan struct{}
}

func startProgress(w io.Writer) *progressBar {
	b := &progressBar{quit: make(chan struct{}), finished: make(chan struct{})}
	b.update(rewrite.Progress{Step: "starting", Total: 1})
	go func() {
		defer close(b.finished)
		select {
		case <-time.After(progressDelay):
			b.draw(w)
		case <-b.quit:
		}
	}()
	return b
}

func (b *progressBar) update(p rewrite.Progress) { b.latest.Store(&p) }

// stop returns once the bar is off the screen.
func (b *progressBar) stop() {
	close(b.quit)
	<-b.finished
}

func (b *progressBar) draw(w io.Writer) {
	screen := mpb.New(mpb.WithOutput(w), mpb.WithWidth(30))
	defer screen.Wait()
	step := decor.Any(func(decor.Statistics) string { return " " + printable(b.latest.Load().Step) })
	bar := screen.AddBar(0, mpb.PrependDecorators(decor.Name("gobolt:")), mpb.AppendDecorators(step))
	defer bar.Abort(true)
	for {
		p := b.latest.Load()
		bar.SetTotal(int64(p.Total), false)
		bar.SetCurrent(int64(p.Done))
		select {
		case <-time.After(100 * time.Millisecond):
		case <-b.quit:
			return
		}
	}
}
