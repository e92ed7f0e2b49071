// The driver's part for x86-64.
enum { STATUS_FLAGS = 0x8d5, TRAP_FLAG = 0x100, REGISTERS = 15, RBX = 1, ARGUMENT = 4 };

#define EACH ".irp r,rax,rbx,rcx,rdx,rdi,rsi,rbp,r8,r9,r10,r11,r12,r13,r14,r15\n"
__asm__(".text\nrun:\n.irp r,rbx,rbp,r12,r13,r14,r15\npush %\\r\n.endr\n"
        "i=0\n" EACH "mov before+i(%rip),%\\r\ni=i+8\n.endr\n"
        "push before+120(%rip)\npopf\ncall *code(%rip)\nreturned: pushf\npop after+120(%rip)\npush $0\npopf\n"
        "i=0\n" EACH "mov %\\r,after+i(%rip)\ni=i+8\n.endr\n"
        ".irp r,r15,r14,r13,r12,rbp,rbx\npop %\\r\n.endr\nret\n");

static void guard(void *image) {}

static void trace(word functionsEnd, word routinesEnd) { tracing = TRAP_FLAG; }

static word stopped(ucontext_t *u) {
  greg_t *r = u->uc_mcontext.gregs;
  // A trap that is blocked kills, so calls of rt_sigprocmask are stepped over.
  if (r[REG_RIP] >= BASE && r[REG_RIP] < HEAD && *(unsigned short *)r[REG_RIP] == 0x050f && r[REG_RAX] == 14) r[REG_RIP] += 2;
  return r[REG_RIP];
}

static int recovered(struct _Unwind_Context *c) { return _Unwind_GetGR(c, 3) == before[RBX] && _Unwind_GetGR(c, 15) == before[14]; }
