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
	screen io.Writer
	latest atomic.Pointer[rewrite.Progress]
	// quit is nil unless a goroutine is drawing, or waiting to.
	quit, finished chan struct{}
}

func (b *progressBar) update(p rewrite.Progress) {
	if p.Step == rewrite.StepTraining || p.Step == rewrite.StepChecking {
		b.stop() // the user's command needs the terminal
		return
	}
	b.latest.Store(&p)
	if b.quit == nil {
		b.start()
	}
}

func (b *progressBar) start() {
	b.quit = make(chan struct{})
	b.finished = make(chan struct{})
	go func() {
		defer close(b.finished)
		select {
		case <-time.After(progressDelay):
			b.draw()
		case <-b.quit:
		}
	}()
}

// stop returns once the bar is off the screen.
func (b *progressBar) stop() {
	if b.quit == nil {
		return
	}
	close(b.quit)
	<-b.finished
	b.quit = nil
}

func (b *progressBar) draw() {
	screen := mpb.New(mpb.WithOutput(b.screen), mpb.WithWidth(30))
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
