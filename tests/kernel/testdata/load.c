// Loads a module, and leaves it to the kernel to unpack one that is compressed with xz.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MODULE_INIT_COMPRESSED_FILE 4

int main(int argc, char **argv) {
	if (argc == 2 && syscall(SYS_finit_module, open(argv[1], O_RDONLY), "", strstr(argv[1], ".ko.xz") ? MODULE_INIT_COMPRESSED_FILE : 0) == 0)
		return 0;
	perror(argv[1]);
	return 1;
}
