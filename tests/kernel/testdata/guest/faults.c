// Makes the kernel fault while it copies from and to user memory. Each fault needs its entry in the exception table.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int failures;

static void expect(const char *what, long got, long want) {
	if (got != want || (want < 0 && errno != EFAULT)) {
		printf("%s returned %ld with errno %d, want %ld\n", what, got, errno, want);
		failures++;
	}
}

int main(void) {
	char *page = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *hole = page + 4096;
	int ends[2], file = open("/tmp/faults", O_RDWR | O_CREAT, 0600), zero = open("/dev/zero", O_RDONLY);
	if (page == MAP_FAILED || munmap(hole, 4096) || pipe(ends) || file < 0 || zero < 0)
		return 2;
	memset(page, 'x', 4096);
	expect("copy_from_user", syscall(SYS_nanosleep, hole - 8, 0), -1);
	expect("strncpy_from_user", syscall(SYS_chdir, hole - 20), -1);
	expect("copy_to_user", syscall(SYS_uname, hole - 100), -1);
	expect("get_user", ioctl(ends[0], FIONBIO, hole), -1);
	expect("put_user", ioctl(ends[0], FIONREAD, hole), -1);
	expect("a write that is cut short", write(file, hole - 128, 1000), 128);
	expect("a read that is cut short", pread(file, hole - 64, 128, 0), 64);
	expect("clear_user", read(zero, hole, 64), -1);
	expect("futex", syscall(SYS_futex, hole, 128, 0, 0, 0, 0), -1);
	expect("getdents", syscall(SYS_getdents64, open("/", O_RDONLY), hole, 4096), -1);
	return failures != 0;
}
