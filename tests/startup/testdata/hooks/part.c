// Start-up functions that keep their arguments. It needs no C library.
// SLOT is what slot 0 of the init array holds.
struct arguments { int argc; char **argv, **envp; };
static struct arguments of_init, of_first;
static int order;
static volatile int sink;

__attribute__((noipa)) static void work(void) { sink++; }

void on_init(int argc, char **argv, char **envp) { of_init = (struct arguments){argc, argv, envp}; }

__attribute__((used, noipa)) static void first(int argc, char **argv, char **envp) {
  of_first = (struct arguments){argc, argv, envp};
  order = order * 10 + 1;
  for (int i = 0; i < 3; i++) work();
}
extern void exported(int, char **, char **) __attribute__((alias("first")));

__attribute__((used)) static void second(void) { order = order * 10 + 2; }

__attribute__((used)) static void *resolve(void) { return first; }
static void local_ifunc(void) __attribute__((used, ifunc("resolve")));

__asm__(".text\n.globl padded\n.type padded,@function\npadded: ud2\njmp first\n.size padded,.-padded\n");
#ifdef SLOT
__asm__(".section .init_array.00101,\"aw\",@init_array\n.balign 8\n.quad " SLOT ", second\n.text\n");
#endif

static int same(struct arguments a, int argc, char **argv, char **envp) {
  return a.argc == argc && a.argv == argv && a.envp == envp;
}

// Has the digits 1 and 2 for the slots that ran, and one digit each for whether DT_INIT and slot 0 got these arguments.
int started(int argc, char **argv, char **envp) {
  for (int i = 0; i < 7; i++) work();
  return order * 100 + same(of_init, argc, argv, envp) * 10 + same(of_first, argc, argv, envp);
}

#ifdef RUNNABLE
const char interpreter[] __attribute__((section(".interp"))) = "/lib64/ld-linux-x86-64.so.2";
void run_alone(void) { __asm__ volatile("syscall" : : "a"(60), "D"(42)); }
#endif
