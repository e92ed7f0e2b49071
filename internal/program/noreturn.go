package program

import "strings"

// neverReturnsByName knows the functions of the C and C++ run-time libraries
// that do not come back, where their code cannot show it.
func neverReturnsByName(name string) bool {
	name, _, _ = strings.Cut(name, "@")
	switch name {
	case "abort", "exit", "_exit", "_Exit", "quick_exit", "pthread_exit", "thrd_exit",
		"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "__libc_longjmp", "__libc_siglongjmp",
		"__assert_fail", "__assert_perror_fail", "__stack_chk_fail", "__stack_chk_fail_local", "__chk_fail", "__fortify_fail",
		"__libc_start_main", "__pthread_unwind_next", "_Unwind_Resume",
		"__cxa_throw", "__cxa_rethrow", "__cxa_call_unexpected", "__cxa_call_terminate", "__cxa_pure_virtual",
		"__cxa_bad_cast", "__cxa_bad_typeid", "__cxa_throw_bad_array_new_length", "_ZSt9terminatev":
		return true
	}
	// std::__throw_length_error and its kin: _ZSt, a length, then the name.
	rest, inStd := strings.CutPrefix(name, "_ZSt")
	return inStd && strings.HasPrefix(strings.TrimLeft(rest, "0123456789"), "__throw_")
}

// HasNoReturnName reports whether the fragment is one of those functions.
func (frag *InputFragment) HasNoReturnName() bool { return neverReturnsByName(frag.Name) }
