package rewrite

// Progress says how far a rewrite has come.
type Progress struct {
	Step        string // what is being done now, such as "reading the profile"
	Done, Total int    // in steps
}

// tell calls a Progress option, if that is set.
func tell(report func(Progress), step string, done, total int) {
	if report != nil {
		report(Progress{Step: step, Done: done, Total: total})
	}
}

// steps counts the steps of a rewrite, and reports each.
type steps struct {
	report      func(Progress)
	done, total int
}

func (s *steps) next(step string) {
	tell(s.report, step, s.done, s.total)
	s.done++
}
