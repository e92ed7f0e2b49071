package book

import (
	"errors"
	"fmt"
	"sort"
	"strings"
)

type entry struct {
	name   string
	amount int
	next   *entry
}

func (e entry) String() string {
	return fmt.Sprint(e.name, e.amount)
}

//go:noinline
func depth(n int) int { // runs 5001 times
	var frame [100]int
	frame[n%100] = n
	if n == 0 {
		return 0
	}
	return depth(n-1) + frame[3]
}

//go:noinline
func link(a, b *entry) { // runs 1 times
	a.next = b
}

//go:noinline
func largest[T int | string](list []T) (best T) {
	for _, v := range list {
		if v > best {
			best = v
		}
	}
	return best
}

//go:noinline
func pair[K, V any](k K, v V) string {
	return fmt.Sprint(k, v)
}

func classify(amount int) string {
	switch {
	case amount < 0:
		return "debt" + fmt.Sprint(amount)
	case amount == 0:
		return strings.Repeat("-", 2)
	case amount > 1000:
		return fmt.Sprint("fortune", amount)
	}
	return "credit"
}

func parse(text string) (e entry, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("no amount")
		}
	}()
	words := strings.Fields(text)
	e.name = words[0]
	_, err = fmt.Sscan(words[1], &e.amount)
	if err != nil {
		return e, fmt.Errorf("%s: %w", text, err)
	}
	return e, nil
}

func note(log *[]string, text string) {
	*log = append(*log, text)
}

//go:noinline
func settle(log *[]string) int {
	defer note(log, "settled") // runs 1 times
	return len(*log)
}

//go:noinline
func unused(log *[]string) {
	note(log, "unused")
}

// Audit runs most of this file.
func Audit() string {
	var log []string
	var entries []entry
	for _, text := range []string{"b 3", "a -4", "c", "d 0"} {
		e, err := parse(text)
		if err != nil {
			note(&log, err.Error()) // runs 1 times
			continue
		}
		entries = append(entries, e) // runs 3 times
		note(&log, classify(e.amount))
	}
	sort.Slice(entries, func(i, j int) bool {
		return entries[i].name < entries[j].name
	})
	link(&entries[0], &entries[1])
	if len(entries) > 10 {
		unused(&log)
	}
	done := make(chan int)
	go func() {
		done <- depth(5000)
	}()
	select {
	case n := <-done:
		note(&log, pair(n, struct{ a, b int }{1, 2}))
	case <-make(chan bool):
		note(&log, "never")
	}
	return fmt.Sprint(settle(&log), log, &entries[0], largest([]int{1, 3, 2}), largest([]string{"x"}))
}
