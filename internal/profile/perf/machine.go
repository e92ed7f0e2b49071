package perf

// A pid names a process or a thread.
type pid uint32

// machine is the recorded machine's mappings at one moment.
type machine struct {
	kernel    space
	processes map[pid]*process
	samples   uint64 // that were counted, in a file or not
}

// A process is forgotten when its last thread exits.
type process struct {
	space
	threads map[pid]bool
}

func newMachine() *machine { return &machine{processes: map[pid]*process{}} }

// start makes a process without mappings, in place of any that had its pid.
func (m *machine) start(id pid) *process {
	p := &process{threads: map[pid]bool{id: true}}
	m.processes[id] = p
	return p
}

func (m *machine) process(id pid) *process {
	if p := m.processes[id]; p != nil {
		return p
	}
	return m.start(id)
}

// A change is a record that bears on the mappings.
type change interface{ apply(*machine) }

type mmap struct {
	mapping
	pid               pid
	kernel, anonymous bool
}

func (c mmap) apply(m *machine) {
	if c.kernel {
		m.kernel.insert(c.mapping)
		return
	}
	p := m.process(c.pid)
	if c.anonymous && isHuge(c.mapping) {
		p.insertHuge(c.mapping)
	} else {
		p.insert(c.mapping)
	}
}

// comm says that a thread has a new name, which it also gets by exec.
type comm struct {
	pid, tid pid
	exec     bool
}

func (c comm) apply(m *machine) {
	if c.exec {
		m.start(c.pid)
	}
	m.process(c.pid).threads[c.tid] = true
}

type fork struct {
	pid, parent, tid pid
	madeUp           bool
}

func (c fork) apply(m *machine) {
	if c.pid == c.tid && c.pid != c.parent && !c.madeUp {
		child := m.start(c.pid)
		if parent := m.processes[c.parent]; parent != nil {
			child.space = parent.fork()
		}
	}
	m.process(c.pid).threads[c.tid] = true
}

type exit struct{ pid, tid pid }

func (c exit) apply(m *machine) {
	if p := m.processes[c.pid]; p != nil {
		delete(p.threads, c.tid)
		if len(p.threads) == 0 {
			delete(m.processes, c.pid)
		}
	}
}
