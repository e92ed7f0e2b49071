package runtime

// Relaunch names a program by its file, and another to run in its stead.
type Relaunch struct {
	Device, Inode uint64
	Replacement   string
}

// write makes a constructor, to which glibc passes the count of arguments, the arguments and the environment.
func (r Relaunch) write(c cpu, d *draft) ([]byte, error) {
	const arguments, environment, frameSize = kept0, kept1, 160 // for a struct stat
	s, other := caller{c}, c.newLabel()
	s.landing()
	s.function(frameSize, func() {
		s.set(arguments, arg1)
		s.set(environment, arg2)
		s.call(sysFstatat, currentDirectory, literal("/proc/self/exe"), local(0), imm(0))
		s.jumpIf(result, unequal, imm(0), other)
		for i, want := range []uint64{r.Device, r.Inode} {
			saved(i*wordSize).into(s, arg0)
			s.constant(arg1, want)
			s.jumpIf(arg0, unequal, arg1, other)
		}
		s.call(sysExecve, literal(r.Replacement), arguments, environment)
		s.mark(other)
		s.set(goOnTo, imm(0))
	})
	code, err := d.finish()
	return append(code, d.texts...), err
}
