// A library that is loaded, unloaded and loaded again, and calls back.
//
// portable: yes
// build: gcc -O2 bfd|gold|mold pie
// build: clang -O2 lld nopie
// build: musl -O2 bfd pie
// flags: -rdynamic
// library: loaded
// moves: plugin_entry on_load on_unload host_service
#define _GNU_SOURCE
#include "check.h"
#include <dlfcn.h>

int host_service(int);

#ifdef LIBRARY
static __thread int offset = 5;
KEEP __attribute__((constructor)) void on_load(void) { puts("loaded"); }
KEEP __attribute__((destructor)) void on_unload(void) { puts("unloaded"); }
KEEP int plugin_entry(int x) { return x ? host_service(x) + OPAQUE(&offset)[0] : 0; }
#else
KEEP int host_service(int x) { return x * 2; }

int main(void) {
  for (int round = 0; round < 2; round++) {
    void *library = dlopen("libpart.so", round ? RTLD_NOW : RTLD_LAZY);
    EXPECT(library != NULL, 1);
    int (*entry)(int) = dlsym(library, "plugin_entry");
    EXPECT(entry(10), 25);
    Dl_info info;
    EXPECT(dladdr(entry, &info) && info.dli_saddr == entry, 1);
    puts(info.dli_sname);
    EXPECT(dlclose(library), 0);
  }
  return 0;
}
#endif
