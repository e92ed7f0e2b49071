package main

import (
	"context"
	"errors"
	"os"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap/note"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/profile/perf"
)

// samples counts the timer samples of a run by where they fell.
type samples struct {
	// inFiles are those in the rewritten files, and moved those of them in code that moved.
	inFiles, moved uint64
}

// readSamples sorts the samples of a recording in which the copies ran.
func readSamples(ctx context.Context, path string, copies []string) (samples, error) {
	in, err := os.Open(path)
	if err != nil {
		return samples{}, err
	}
	defer in.Close()
	recording, err := perf.Read(ctx, in, perf.Options{})
	if err != nil {
		return samples{}, err
	}
	var s samples
	for _, rewritten := range copies {
		if err := s.add(recording, rewritten); err != nil {
			return samples{}, err
		}
	}
	return s, nil
}

// add counts the samples of one file. Those in pinned code, in an old copy or in a jump to the new one did not move.
func (s *samples) add(recording *perf.Recording, rewritten string) error {
	file, err := input.Open(rewritten)
	if err != nil {
		return err
	}
	defer file.Close()
	moves, _, err := note.Read(file)
	if err != nil {
		return err
	}
	prof, err := recording.Take(file, rewritten, false)
	if errors.Is(err, perf.ErrNotRecorded) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, sample := range prof.Samples {
		s.inFiles += sample.Count
		if moves.FragmentAt(addr.Out(sample.At)) != nil {
			s.moved += sample.Count
		}
	}
	return nil
}
