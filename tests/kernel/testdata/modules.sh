# Runs in Debian's kernel, as boot-debian-kernel's extra.sh. /sets/NAME has rewritten modules, each set of which is put to work.
set -e
T=/sys/kernel/tracing
mkdir -p /x /o/lower /o/upper /o/work /o/merged

files() { # TYPE IMAGE
	mount -o loop -t $1 $2 /x
	mkdir -p /x/$set && cp /bin/busybox /x/$set/one && mv /x/$set/one /x/$set/two
	umount /x
	mount -o loop -t $1 $2 /x
	cmp /bin/busybox /x/$set/two
	rm /x/$set/two
}
# The tracepoint turns on a static key and a static call. The stack is unwound from a kprobe, through the module, to the system call.
traced() {
	echo >$T/trace
	echo xfs_vn_getattr >$T/set_ftrace_filter
	echo function >$T/current_tracer
	echo 'p:create xfs:xfs_create' >>$T/kprobe_events
	echo stacktrace >$T/events/kprobes/create/trigger
	echo 1 >$T/events/xfs/xfs_create/enable
	touch /x/traced && stat /x/traced >/dev/null && rm /x/traced
	cat $T/trace >/tmp/trace
	echo 0 >$T/events/xfs/xfs_create/enable
	echo '!stacktrace' >$T/events/kprobes/create/trigger
	echo '-:create' >>$T/kprobe_events
	echo nop >$T/current_tracer
	for text in 'xfs_vn_getattr <-' 'xfs_create: dev' '=> xfs_generic_create' '=> path_openat' '=> entry_SYSCALL_64'; do
		grep -q -e "$text" /tmp/trace || { echo "no $text in:"; cat /tmp/trace; false; }
	done
}
copy_up() {
	echo lower >/o/lower/$set
	mount -t overlay -o lowerdir=/o/lower,upperdir=/o/upper,workdir=/o/work none /o/merged
	echo upper >>/o/merged/$set
	umount /o/merged
	[ "$(cat /o/lower/$set /o/upper/$set | xargs)" = "lower lower upper" ]
}
drop() {
	nft 'add table ip t; add chain ip t c { type filter hook input priority 0; }; add rule ip t c iif lo ip protocol icmp counter drop'
	if ping -c 1 -W 1 -q 127.0.0.1 >/dev/null; then false; fi
	nft list ruleset | grep -q 'counter packets 1 '
	nft flush ruleset
	ping -c 1 -q 127.0.0.1 >/dev/null
}
# Each profile goes out in base64, behind its name.
collect() { # MODULE PROFILE
	gobolt profile collect /sets/$set/$1.ko -o /tmp/$2 2>/tmp/said || { cat /tmp/said; false; }
	echo "$2 $(gzip </tmp/$2 | base64 -w 0)" >/dev/ttyS1
}

umount /mnt
truncate -s 300M /tmp/xfs.disk && mkfs.xfs -q /tmp/xfs.disk
for set in $(ls /sets); do
	rmmod xfs nf_tables overlay vfat fat
	for module in fat vfat overlay nf_tables xfs; do load /sets/$set/$module.ko*; done
	[ -e /sys/kernel/btf/xfs ]
	files vfat /tmp/disk
	umount /x
	files xfs /tmp/xfs.disk
	traced
	umount /x
	copy_up
	drop
	if [ $set = instrumented ]; then
		for module in fat vfat overlay nf_tables xfs; do collect $module $module; done
		mount -o loop -t vfat /tmp/disk /x
		gobolt profile reset /sets/$set/vfat.ko
		mkdir /x/1 /x/2 /x/3 /x/4 /x/5 /x/6 /x/7
		collect vfat seven
		umount /x
	fi
	echo "the $set modules work"
done
mount -o loop -t vfat /tmp/disk /mnt
