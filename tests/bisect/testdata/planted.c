// Functions that depend on their own layout in a way that no rewriter can see:
// each looks at where its call returns to.
#include <stdint.h>
#include <string.h>

int other_twin(void);

__attribute__((noipa)) int returns_far(void) {
    // Moved code lies behind all that the linker placed.
    extern char _end[] __attribute__((visibility("hidden")));
    static char *volatile end = _end;
    return (uintptr_t)__builtin_return_address(0) > (uintptr_t)end;
}

#define FRAGILE(name) __attribute__((noipa)) int name(void) { volatile int far = returns_far(); return far; }
FRAGILE(alone)
FRAGILE(left)
FRAGILE(innocent)
FRAGILE(right)
static FRAGILE(twin)
int dotted(void) __asm__("dotted.name$1");
FRAGILE(dotted)

int misbehaves(const char *how) {
    int moved[] = {alone(), left(), right(), twin(), other_twin(), dotted(), innocent()};
    return (strchr(how, 'a') && moved[0]) || (strchr(how, 'p') && moved[1] && moved[2]) ||
           (strchr(how, 't') && moved[4]) || (strchr(how, 'd') && moved[5]);
}
