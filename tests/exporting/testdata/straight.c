// Has one block that is longer than drcov's 16-bit size.
__attribute__((noipa)) void straight(void) { __asm__ volatile(".rept 30000\nmovl $1, %%eax\n.endr" ::: "eax"); }
__attribute__((noipa)) int idle(int n) { return n + 1; }

int main(int argc, char **argv) {
  straight();
  return argc > 1 ? idle(argc) : 0;
}
