// The driver's part for AArch64.
enum { REGISTERS = 30, ARGUMENT = 0 };
#define STATUS_FLAGS 0xf0000000UL

#define EACH ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29\n"
#define KEPT ".irp r,19,20,21,22,23,24,25,26,27,28,29,30\n"
#define POINT(at) "adrp x30," at "\nadd x30,x30,:lo12:" at "\n"
__asm__(".text\nrun: sub sp,sp,96\n" KEPT "str x\\r,[sp,8*(\\r-19)]\n.endr\n"
        POINT("before") "ldr x0,[x30,240]\nmsr nzcv,x0\n" EACH "ldr x\\r,[x30,8*\\r]\n.endr\n"
        POINT("code") "ldr x30,[x30]\nblr x30\n.globl returned\nreturned:\n"
        POINT("after") EACH "str x\\r,[x30,8*\\r]\n.endr\nmrs x0,nzcv\nstr x0,[x30,240]\n"
        KEPT "ldr x\\r,[sp,8*(\\r-19)]\n.endr\nadd sp,sp,96\nret\n");

// guard makes the processor demand landing marks.
static void guard(void *image) {
  if (mprotect(image, HEAD - BASE, PROT_READ | PROT_WRITE | PROT_EXEC | PROT_BTI)) abort();
}

// There is no trap flag, so each instruction gets a breakpoint, which stops it once.
static unsigned original[(HEAD - BASE) / 4];
static void put(word at, unsigned instruction) {
  *(unsigned *)at = instruction;
  __builtin___clear_cache((char *)at, (char *)at + 4);
}

static void trace(word functionsEnd, word routinesEnd) {
  memcpy(original, (void *)BASE, sizeof original);
  for (word at = BASE; at < routinesEnd; at += 4)
    if (at < functionsEnd || at >= ROUTINES) put(at, 0xd4200000);
}

static word stopped(ucontext_t *u) {
  word pc = u->uc_mcontext.pc;
  put(pc, original[(pc - BASE) / 4]);
  return pc;
}

// A probe's rules say nothing of x6, x7 and x8.
static int recovered(struct _Unwind_Context *c) {
  for (int r = 0; r < REGISTERS; r++)
    if ((r < 6 || r > 8) && _Unwind_GetGR(c, r) != before[r]) return 0;
  return 1;
}
