# What the guest runs, in busybox's shell: processes, pipes, files, page faults and the network.
set -e
mkdir /tmp/load
for round in $(seq 20); do
	dd if=/dev/zero of=/tmp/load/$round bs=4k count=256 2>/dev/null
	cat /tmp/load/$round | wc -c >/dev/null
	ls -lR /tmp/load /proc/self/ >/dev/null 2>&1 || true
	ping -c 1 -q 127.0.0.1 >/dev/null
done
rm -r /tmp/load
