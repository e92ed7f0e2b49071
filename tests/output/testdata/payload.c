// Prints a payload of its own file, which it finds in the way that its argument names.
// The file ends with the payload, its offset and its size.
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *self;

static void read_at(long offset, int whence, void *to, size_t size) {
  if (fseek(self, offset, whence) || fread(to, 1, size, self) != size) exit(1);
}

int main(int argc, char **argv) {
  self = fopen("/proc/self/exe", "rb");
  struct { long offset, size; } footer;
  read_at(-(long)sizeof footer, SEEK_END, &footer, sizeof footer);
  char *payload = calloc(1, footer.size + 1);
  if (!strcmp(argv[1], "end")) {
    read_at(-(long)sizeof footer - footer.size, SEEK_END, payload, footer.size);
  } else if (!strcmp(argv[1], "headers")) {
    Elf64_Ehdr header;
    read_at(0, SEEK_SET, &header, sizeof header);
    read_at(header.e_shoff + header.e_shnum * header.e_shentsize, SEEK_SET, payload, footer.size);
  } else {
    read_at(footer.offset, SEEK_SET, payload, footer.size);
  }
  return fputs(payload, stdout) < 0;
}
