//go:build ignore

// The lab kernel's /init. It makes the kernel use each table that names code, prints "plan N",
// then "ok NAME" or "FAIL NAME" for each check, and powers off. Kernel arguments:
//   lab.spin=N     run only the workload, N times, to train a profile
//   lab.only=NAME  run only the checks whose names start with NAME
#define _GNU_SOURCE
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <net/if.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/klog.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

// Each check runs in its own process, so a failed NEED ends only that check.
#define NEED(x) ((x) ? (void)0 : (printf("# init.c:%d: %s (errno %d)\n", __LINE__, #x, errno), exit(1)))
#define FAULTS(call) NEED((call) == -1 && errno == EFAULT)
#define TRACE "/sys/kernel/tracing/"
#define DEBUG "/sys/kernel/debug/"
#define CPU1 "/sys/devices/system/cpu/cpu1/online"
#define MODULE "/lab.ko"
#define PAGE 4096

typedef unsigned long addr;
static char *bad; // an inaccessible page that follows a writable one
static char text[8 << 20];

static int put(const char *path, const char *s) {
	int fd = open(path, O_WRONLY | O_TRUNC), ok = write(fd, s, strlen(s)) == (ssize_t)strlen(s);
	close(fd);
	return ok;
}

// get returns a file's contents, valid until the next get or kernel_log.
static char *get(const char *path) {
	int fd = open(path, O_RDONLY), len = 0, n;
	NEED(fd >= 0);
	while ((n = read(fd, text + len, sizeof text - 1 - len)) > 0) len += n;
	close(fd);
	text[len] = 0;
	return text;
}

static char *kernel_log(void) {
	int n = klogctl(3, text, sizeof text - 1);
	NEED(n > 0);
	text[n] = 0;
	return text;
}

static int count(const char *s, const char *word) {
	int n = 0;
	while ((s = strstr(s, word))) s++, n++;
	return n;
}

static int reap(pid_t pid) {
	int status;
	return waitpid(pid, &status, 0) == pid ? status : -1;
}

static char *pages(int n, int prot) { return mmap(0, n * PAGE, prot, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

// ---- The workload

// echo sends blocks to a child process, which adds one to a byte and sends them back.
static void echo(int out, int child_in, int child_out, int in) {
	char block[512] = {0};
	pid_t pid = fork();
	for (int i = 0; i < 20; i++)
		if (pid == 0) {
			NEED(read(child_in, block, sizeof block) == sizeof block);
			block[i]++;
			NEED(write(child_out, block, sizeof block) == sizeof block);
		} else {
			NEED(write(out, block, sizeof block) == sizeof block);
			NEED(read(in, block, sizeof block) == sizeof block && block[i] == 1);
		}
	if (pid == 0) _exit(0);
	NEED(reap(pid) == 0);
	close(out), close(child_in), close(child_out), close(in);
}

static void work(void) {
	int a[2], b[2];
	NEED(pipe(a) == 0 && pipe(b) == 0);
	echo(a[1], a[0], b[1], b[0]);
	NEED(socketpair(AF_UNIX, SOCK_STREAM, 0, a) == 0);
	echo(a[0], a[1], a[1], a[0]);

	struct sockaddr_in at = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t len = sizeof at;
	int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	NEED(bind(server, (void *)&at, len) == 0 && listen(server, 1) == 0);
	NEED(getsockname(server, (void *)&at, &len) == 0 && connect(client, (void *)&at, len) == 0);
	int peer = accept(server, 0, 0);
	echo(client, peer, peer, client);
	close(server);

	int fd = open("/tmp/file", O_RDWR | O_CREAT, 0600);
	NEED(ftruncate(fd, 32 * PAGE) == 0);
	char *map = mmap(0, 32 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), c;
	for (int i = 0; i < 32; i++) {
		map[i * PAGE] = i;
		NEED(pread(fd, &c, 1, i * PAGE) == 1 && c == i);
	}
	NEED(munmap(map, 32 * PAGE) == 0 && close(fd) == 0 && unlink("/tmp/file") == 0);

	pid_t pid = fork();
	if (pid == 0) execl("/init", "true", NULL), _exit(1);
	NEED(reap(pid) == 0);
}

static void workload(void) {
	for (int n = atoi(getenv("SPIN")); n > 0; n--) work();
}

// ---- __ex_table

static int scratch(void) {
	int fd = open("/tmp", O_RDWR | O_TMPFILE, 0600);
	NEED(pwrite(fd, text, PAGE, 0) == PAGE);
	return fd;
}

static void ex_get_user(void) { FAULTS(ioctl(scratch(), FIONBIO, bad)); }
static void ex_put_user(void) { FAULTS(ioctl(scratch(), FIONREAD, bad)); }
static void ex_unsafe_put_user(void) { FAULTS(getdents64(open("/", O_RDONLY), bad, PAGE)); }
static void ex_strncpy_from_user(void) { FAULTS(open(bad, O_RDONLY)); }
static void ex_strnlen_user(void) { FAULTS(execl("/init", bad, NULL)); }

static void ex_copy_from_user(void) {
	FAULTS(syscall(SYS_nanosleep, bad - 8, 0));
	FAULTS(syscall(SYS_sethostname, bad - 3, 64));
}

static void ex_copy_to_user(void) {
	FAULTS(syscall(SYS_uname, bad));
	NEED(read(scratch(), bad - 100, 200) == 100);
}

static void ex_clear_user(void) {
	int fd = open("/dev/zero", O_RDONLY);
	FAULTS(read(fd, bad, 200));
	NEED(read(fd, bad - 100, 200) == 100);
}

static void ex_futex(void) {
	int word = 0, *fresh = (int *)pages(1, PROT_READ | PROT_WRITE), set7 = FUTEX_OP(FUTEX_OP_SET, 7, 0, 0);
	FAULTS(syscall(SYS_futex, bad, FUTEX_WAIT_PRIVATE, 0, 0));
	FAULTS(syscall(SYS_futex, pages(1, PROT_READ), FUTEX_LOCK_PI_PRIVATE, 0, 0));
	// The first attempt faults on the untouched page, and the fixup leads to a retry.
	NEED(syscall(SYS_futex, &word, FUTEX_WAKE_OP_PRIVATE, 1, 1, fresh, set7) == 0 && *fresh == 7);
}

static void ex_wrmsr(void) {
	long reserved_bits = -1, pkrs = 0x6e1;
	NEED(pwrite(open("/dev/cpu/0/msr", O_WRONLY), &reserved_bits, 8, pkrs) == -1 && errno == EIO);
}

static void spoil_xsave(int sig, siginfo_t *info, void *uc) {
	memset((char *)((ucontext_t *)uc)->uc_mcontext.fpregs + 512 + 8, 0xff, 16);
}

static void spoil_cs(int sig, siginfo_t *info, void *uc) { ((ucontext_t *)uc)->uc_mcontext.gregs[REG_CSGSFS] |= 0x7000; }

static void sigreturn_kills(void (*spoil)(int, siginfo_t *, void *)) {
	pid_t pid = fork();
	if (pid == 0) {
		sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = spoil, .sa_flags = SA_SIGINFO}, 0);
		raise(SIGUSR1);
		_exit(0);
	}
	NEED(WTERMSIG(reap(pid)) == SIGSEGV);
}

static void ex_xrstor(void) { sigreturn_kills(spoil_xsave); }
static void bad_iret(void) { sigreturn_kills(spoil_cs); }

static int probe(const char *spec) { return put(TRACE "kprobe_events", spec) && put(TRACE "events/kprobes/enable", "1"); }

// Page-long symlinks alternate with secret pages, which the kernel unmaps from its own view, so
// reading the last path component a word at a time faults. The probe shows that the handler ran.
static void ex_zeropad(void) {
	char target[PAGE], name[32];
	memset(target, '/', PAGE);
	strcpy(target + PAGE - 4, "tmp");
	int fd = syscall(SYS_memfd_secret, 0);
	NEED(ftruncate(fd, 128 * PAGE) == 0 && probe("p:zeropad insn_get_modrm_reg_ptr"));
	char *secret = mmap(0, 128 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	for (int i = 0; i < 128; i++) {
		sprintf(name, "/tmp/link%d", i);
		NEED(symlink(target, name) == 0);
		secret[i * PAGE] = 1;
		NEED(access(name, F_OK) == 0);
	}
	NEED(strstr(get(TRACE "trace"), "zeropad:"));
}

static void ex_kernel_nofault(void) {
	NEED(probe("p:nofault __x64_sys_getppid s=@0xffffffffff000000:string"));
	getppid();
	NEED(strstr(get(TRACE "trace"), "s=(fault)"));
}

// ---- Static keys, static calls, ftrace and kprobes

static void tracepoint(void) {
	NEED(put(TRACE "events/sched/sched_process_fork/enable", "1"));
	work();
	NEED(put(TRACE "events/sched/sched_process_fork/enable", "0"));
	work();
	NEED(count(get(TRACE "trace"), "sched_process_fork:") == 4);
}

// The kernel checks the bytes at each site before it patches them.
static void tracepoint_all(void) {
	NEED(put(TRACE "events/enable", "1"));
	work();
	NEED(put(TRACE "events/enable", "0") && strstr(get(TRACE "trace"), "sched_process_exit:"));
}

static void preempt_modes(void) {
	const char *modes[][2] = {{"none", "(none)"}, {"full", "(full)"}, {"voluntary", "(voluntary)"}};
	for (int i = 0; i < 3; i++) {
		NEED(put(DEBUG "sched/preempt", modes[i][0]) && strstr(get(DEBUG "sched/preempt"), modes[i][1]));
		work();
	}
}

static void ftrace_all(void) {
	NEED(put(TRACE "current_tracer", "function"));
	work();
	NEED(put(TRACE "trace", ""));
	getppid();
	NEED(put(TRACE "tracing_on", "0") && strstr(get(TRACE "trace"), "__task_pid_nr_ns <-"));
}

static void ftrace_graph(void) {
	NEED(put(TRACE "set_ftrace_filter", "vfs_*") && put(TRACE "current_tracer", "function_graph"));
	work();
	NEED(put(TRACE "tracing_on", "0") && strstr(get(TRACE "trace"), "vfs_write() {"));
}

static void kretprobe(void) {
	NEED(probe("r:ret __x64_sys_getppid value=$retval:u32"));
	getppid();
	NEED(strstr(get(TRACE "trace"), "value=1\n"));
}

// A probe past the ftrace site makes the kernel decode the function and displace an instruction.
static void kprobe_inside(void) {
	char spec[64];
	int offset = 9;
	do sprintf(spec, "p:inside __task_pid_nr_ns+%d", offset++);
	while (!probe(spec) && offset < 16);
	usleep(100000); // time for the breakpoint to become a jump
	NEED(getppid() == 1 && strstr(get(TRACE "trace"), "inside:"));
}

static void kprobe_blacklist(void) {
	get(DEBUG "kprobes/blacklist");
	NEED(strstr(text, "\tdo_int3\n") && strstr(text, "\texc_int3\n") && strstr(text, "\tasm_exc_int3\n"));
}

// ---- ORC, kallsyms and the bug table

static void orc_sleeper(void) {
	const char *frames[] = {"pipe_read+", "vfs_read+", "ksys_read+", "do_syscall_64+", "entry_SYSCALL_64_after_hwframe+"};
	char path[32], *s;
	int p[2];
	NEED(pipe(p) == 0);
	pid_t pid = fork();
	if (pid == 0) close(p[1]), _exit(read(p[0], path, 1));
	// Its state says that it sleeps while it is still on its way there, but its wchan does not.
	sprintf(path, "/proc/%d/wchan", pid);
	for (int tries = 0; tries < 1000 && strcmp(get(path), "pipe_read") != 0; tries++) usleep(10000);
	sprintf(path, "/proc/%d/stack", pid);
	s = get(path);
	for (int i = 0; i < 5; i++) NEED(s = strstr(s, frames[i]));
	// wchan is the first frame outside __sched_text.
	sprintf(path, "/proc/%d/wchan", pid);
	NEED(strcmp(get(path), "pipe_read") == 0);
}

// stack_root tells whether a stack may end at a symbol: an entry point, or a thunk, which has no unwind rule.
static int stack_root(const char *name) {
	return !strncmp(name, "entry_", 6) || !strncmp(name, "asm_", 4) || !strcmp(name, "ret_from_fork_asm") ||
	       !strcmp(name, "common_startup_64") || strstr(name, "_thunk") || !strncmp(name, "srso_", 5);
}

// Timer interrupts land anywhere in a function; each stack must still unwind to its root.
static void orc_interrupts(void) {
	NEED(put(TRACE "events/irq_vectors/local_timer_entry/trigger", "stacktrace"));
	for (int i = 0; i < 30; i++) work();
	NEED(put(TRACE "events/irq_vectors/local_timer_entry/trigger", "!stacktrace"));
	int stacks = 0, broken = 0;
	char *last = 0, *rest = get(TRACE "trace");
	for (char *line; (line = strsep(&rest, "\n"));)
		if (strncmp(line, " => ", 4) == 0)
			last = line + 4;
		else if (last) {
			stacks++;
			if (!stack_root(last) && broken++ < 5) printf("# a stack ends at %s\n", last);
			last = 0;
		}
	printf("# %d stacks, %d broken\n", stacks, broken);
	NEED(stacks >= 20 && broken == 0);
}

static void kallsyms_sorted(void) {
	addr previous = 0;
	int n = 0;
	for (char *rest = get("/proc/kallsyms"), *line; *(line = strsep(&rest, "\n")) && !strchr(line, '['); n++) {
		NEED(strtoul(line, 0, 16) >= previous);
		previous = strtoul(line, 0, 16);
	}
	NEED(n > 10000 && previous);
}

static void warn(void) {
	NEED(put(DEBUG "provoke-crash/DIRECT", "WARNING"));
	char *s = strstr(kernel_log(), " at drivers/misc/lkdtm/bugs.c:");
	NEED(s && strstr(s, " lkdtm_WARNING+") && strstr(s, " direct_entry+"));
}

// ---- Whole tables, read back through /proc/kcore, since a wrong entry would otherwise be silent

static addr symbol(const char *name) {
	static char *all;
	char key[64];
	if (!all) all = strdup(get("/proc/kallsyms"));
	sprintf(key, " %s\n", name);
	char *s = strstr(all, key);
	NEED(s);
	return strtoul(s - 18, 0, 16);
}

static int peek(addr at) {
	static struct { Elf64_Ehdr file; Elf64_Phdr load[32]; } core;
	static int fd;
	int value;
	if (!fd) NEED(read(fd = open("/proc/kcore", O_RDONLY), &core, sizeof core) == sizeof core);
	for (Elf64_Phdr *p = core.load; p < core.load + core.file.e_phnum && p < core.load + 32; p++)
		if (at - p->p_vaddr < p->p_memsz && pread(fd, &value, 4, p->p_offset + (at - p->p_vaddr)) == 4) return value;
	printf("# cannot read %lx\n", at);
	exit(1);
}

// sites_hold checks the bytes at every site of a table whose entries start with a relative address.
static void sites_hold(const char *start, const char *stop, int size, int (*valid)(int bytes)) {
	addr init = symbol("__init_begin"), init_size = symbol("__init_end") - init, end = symbol(stop);
	int n = 0;
	for (addr entry = symbol(start); entry < end; entry += size) {
		addr site = entry + peek(entry);
		if (site == entry || site - init < init_size) continue; // padding, or freed code
		if (!valid(peek(site))) printf("# wrong bytes at %lx\n", site), exit(1);
		n++;
	}
	NEED(n > 100);
}

static int is_ud2(int bytes) { return (bytes & 0xffff) == 0x0b0f; }
static int is_lock(int bytes) { return (bytes & 0xff) == 0xf0 || (bytes & 0xffff) == 0xf066; }
static void bug_sites(void) { sites_hold("__start___bug_table", "__stop___bug_table", 12, is_ud2); }
static void lock_sites(void) { sites_hold("__smp_locks", "__smp_locks_end", 4, is_lock); }

// ---- Boot and CPUs

static void second_cpu(void) { NEED(put(CPU1, "1") && strstr(kernel_log(), "switching to SMP code")); }

static void cpu_hotplug(void) {
	NEED(put(CPU1, "0") && strcmp(get("/sys/devices/system/cpu/online"), "0\n") == 0);
	work();
	NEED(put(CPU1, "1") && strcmp(get("/sys/devices/system/cpu/online"), "0-1\n") == 0);
}

static void boot_log(void) {
	kernel_log();
	NEED(strstr(text, "page tables isolation: enabled") && strstr(text, "Mitigation: Retpolines"));
	NEED(strstr(text, "no W+X pages found") && strstr(text, "ftrace section at"));
	NEED(strstr(text, "Limiting direct PCI/PCI transfers")); // a .pci_fixup entry for QEMU's host bridge
	if (symbol("_stext") != 0xffffffff81000000) puts("# _stext is at a random address");
}

// ---- Exported symbols

static void module(void) {
	NEED(syscall(SYS_finit_module, open(MODULE, O_RDONLY), "", 0) == 0);
	kernel_log();
	NEED(strstr(text, "lab: 2413 by sort\n") && strstr(text, "lab: 1234 by sort\n") && strstr(text, "lab: 4321 by sort\n"));
	preempt_modes(); // now with a site in the module
}

#define C(f) {#f, f}
static const struct { const char *name; void (*run)(void); } checks[] = {
	C(boot_log), C(second_cpu), C(workload),
	C(ex_get_user), C(ex_put_user), C(ex_unsafe_put_user), C(ex_copy_from_user), C(ex_copy_to_user),
	C(ex_clear_user), C(ex_strncpy_from_user), C(ex_strnlen_user), C(ex_futex), C(ex_wrmsr), C(ex_xrstor),
	C(ex_zeropad), C(ex_kernel_nofault), C(bad_iret),
	C(orc_sleeper), C(orc_interrupts), C(kallsyms_sorted), C(warn), C(bug_sites), C(lock_sites),
	C(tracepoint), C(tracepoint_all), C(preempt_modes), C(ftrace_all), C(ftrace_graph),
	C(kretprobe), C(kprobe_inside), C(kprobe_blacklist), C(cpu_hotplug),
	C(module), // last, as it is left out if the initramfs has no module
};

static void reset_tracing(void) {
	put(TRACE "events/enable", "0"), put(TRACE "kprobe_events", ""), put(TRACE "current_tracer", "nop");
	put(TRACE "set_ftrace_filter", ""), put(TRACE "trace", ""), put(TRACE "tracing_on", "1");
}

static char *argument(const char *key) {
	char *s = strstr(get("/proc/cmdline"), key);
	return s ? strndup(s + strlen(key), strcspn(s + strlen(key), " \n")) : 0;
}

int main(int argc, char **argv) {
	if (strcmp(argv[0], "true") == 0) return 0;
	if (getpid() != 1) return fputs("init: runs only as a guest's first process\n", stderr), 2;
	setlinebuf(stdout);
	const char *mounts[][2] = {{"proc", "/proc"}, {"sysfs", "/sys"}, {"devtmpfs", "/dev"},
				   {"tmpfs", "/tmp"}, {"debugfs", DEBUG}, {"tracefs", TRACE}};
	for (int i = 0; i < 6; i++) {
		mkdir(mounts[i][1], 0755);
		NEED(mount("none", mounts[i][1], mounts[i][0], 0, 0) == 0);
	}
	NEED(ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}) == 0);
	bad = pages(2, PROT_READ | PROT_WRITE) + PAGE;
	mprotect(bad, PAGE, PROT_NONE);

	char *spin = argument("lab.spin="), *only = spin ? "workload" : argument("lab.only=") ?: "";
	setenv("SPIN", spin ?: "3", 1);
	if (*only) put(CPU1, "1");
	int total = sizeof checks / sizeof *checks - (access(MODULE, F_OK) != 0), planned = 0;
	for (int i = 0; i < total; i++) planned += strncmp(checks[i].name, only, strlen(only)) == 0;
	printf("plan %d\n", planned);
	for (int i = 0; i < total; i++) {
		if (strncmp(checks[i].name, only, strlen(only))) continue;
		tcdrain(1); // keeps kernel messages out of the middle of a result line
		pid_t pid = fork();
		if (pid == 0) checks[i].run(), exit(0);
		int status = reap(pid);
		reset_tracing();
		printf("%s %s\n", status ? "FAIL" : "ok", checks[i].name);
	}
	tcdrain(1);
	return reboot(RB_POWER_OFF);
}
