# Checks what a boot does not show: a kernel whose symbols were told apart wrongly may run well, but fails here.
T=/sys/kernel/tracing
mount -t debugfs none /sys/kernel/debug
address() { echo $((0x$(grep -m1 " $1\$" /tmp/syms | cut -c9-16))); }

# Every stack trace must reach the bottom of its stack, by frames that have names.
# One of an interrupt that lands in a thunk ends there, also in the original, as thunks have no unwind rule.
whole_stacks() {
	echo >$T/trace
	echo 1 >$T/options/stacktrace
	echo sched_switch mm_page_alloc kfree hrtimer_expire_entry >$T/set_event
	ls /proc/self/fd /mnt >/dev/null
	ping -c 1 -q 127.0.0.1 >/dev/null
	echo 0 >$T/tracing_on
	echo >$T/set_event
	head -n 6000 $T/trace | awk '
		/^ => / { last = $2; if (last ~ /^0x/) bad = bad " " last; next }
		last != "" {
			traces++
			if (last !~ /^(entry_SYSCALL_64|ret_from_fork|asm_|secondary_startup_64|common_startup_64|srso_)|_thunk/) bad = bad " " last
			last = ""
		}
		END { print traces " stack traces" (bad ? ", wrong at" bad : ""); exit bad != "" || traces < 50 }'
}

exact_stack() {
	echo >$T/trace
	echo 1 >$T/tracing_on
	echo 'p:deep do_dentry_open' >>$T/kprobe_events
	echo 1 >$T/events/kprobes/deep/enable
	: </modules
	echo 0 >$T/events/kprobes/deep/enable
	echo 0 >$T/options/stacktrace
	frames=$(sed -n 's/^ => \([a-zA-Z0-9_]*\).*/\1/p' $T/trace | tr '\n' ' ')
	echo "$frames" | grep -qE 'do_dentry_open (vfs_open )?(do_open )?path_openat do_filp_open do_sys_openat2 __x64_sys_openat do_syscall_64 entry_SYSCALL_64_after_hwframe' ||
		! echo "$frames"
}

# The kernel checks the bytes at each site that it patches.
static_keys() { sysctl -qw kernel.sched_schedstats=1 vm.numa_stat=0 && sysctl -qw kernel.sched_schedstats=0 vm.numa_stat=1; }
static_calls() { for mode in full none voluntary; do echo $mode >/sys/kernel/debug/sched/preempt || return; done; }
bug_table() { echo 1 >/sys/kernel/debug/clear_warn_once; }

# resource NAME START END compares a range of /proc/iomem with the symbols that it was made from.
resource() {
	set -- "$@" $(sed -n "s/^ *\(.*\)-\(.*\) : Kernel $1\$/0x\1 0x\2/p" /proc/iomem)
	[ $(($5 + 1 - $4)) = $(($(address $3) - $(address $2))) ]
}
borders() { resource code _text _etext && resource rodata __start_rodata __end_rodata && resource bss __bss_start __bss_stop; }

status=0
for check in /faults bug_table static_keys static_calls borders whole_stacks exact_stack; do
	$check || { echo "FAIL $check"; status=1; }
done
exit $status
