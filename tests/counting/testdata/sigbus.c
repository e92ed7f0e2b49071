// Obeys its arguments in turn: they set signals up, empty the file $PROFILE, or raise a real SIGBUS.
// With LIBRARY, it is the library that "load" opens.
#define _GNU_SOURCE
#include "work.h"
#ifndef LIBRARY
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static sigjmp_buf back;
static volatile char *beyond;
static volatile int stop;
static struct sigaction previous;
static void *library;

static void empty(const char *variable) { close(open(getenv(variable), O_WRONLY | O_TRUNC)); }

static void show_mask(const sigset_t *mask) {
  for (int i = 1; i < 60; i++) putchar('0' + (i != SIGKILL && i != SIGSTOP && sigismember(mask, i)));
  putchar('\n');
}

static void show_blocked(void) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  show_mask(&mask);
}

static void plain(int signal) {
  SHOW(signal);
  show_blocked();
  siglongjmp(back, 1);
}

static void detailed(int signal, siginfo_t *info, void *context) {
  SHOW(info->si_code);
  SHOW(info->si_addr == beyond);
  plain(signal);
}

static void busy(int signal) { repeat(10); }

static void *spin(void *unused) {
  while (!stop) repeat(100);
  return NULL;
}

static void handle(int signal, struct sigaction action) {
  sigaction(signal, &action, &previous);
  SHOW(previous.sa_handler == SIG_DFL);
  sigaction(signal, NULL, &action);
  SHOW(action.sa_sigaction == detailed);
  SHOW(action.sa_flags & (SA_SIGINFO | SA_RESETHAND | SA_NODEFER | SA_RESTART | SA_ONSTACK));
  show_mask(&action.sa_mask);
}

int main(int argc, char **argv) {
  setbuf(stdout, NULL);
  beyond = mmap(NULL, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
  sigset_t all, bus;
  sigfillset(&all);
  sigemptyset(&bus);
  sigaddset(&bus, SIGBUS);
  pthread_t threads[3];
  for (char **volatile word = argv + 1; *word; word++) {
#define ON(name) else if (!strcmp(*word, name))
    if (sigsetjmp(back, 1)) puts("recovered");
    ON("empty") empty("PROFILE");
    ON("empty-library") empty("LIBRARY_PROFILE");
    ON("work") repeat(1000);
    ON("fault") sink = *beyond;
    ON("raise") raise(SIGBUS);
    ON("kill") kill(getpid(), SIGBUS);
    ON("signal") SHOW(signal(SIGBUS, plain) == SIG_DFL);
    ON("ignore") signal(SIGBUS, SIG_IGN);
    ON("sigaction") handle(SIGBUS, (struct sigaction){.sa_sigaction = detailed, .sa_flags = SA_SIGINFO | SA_NODEFER});
    ON("once") handle(SIGBUS, (struct sigaction){.sa_handler = plain, .sa_flags = SA_RESETHAND, .sa_mask = all});
    ON("restore") sigaction(SIGBUS, &previous, NULL);
    ON("often") for (int i = 0; i < 200; i++) signal(SIGBUS, i % 2 ? plain : SIG_DFL);
    ON("catch-usr1") handle(SIGUSR1, (struct sigaction){.sa_handler = busy, .sa_mask = all});
    ON("empty-in-usr1") truncate(getenv("PROFILE"), 0), raise(SIGUSR1);
    ON("block-all") pthread_sigmask(SIG_BLOCK, &all, NULL), show_blocked();
    ON("block") sigprocmask(SIG_BLOCK, &bus, NULL), show_blocked();
    ON("unblock") sigprocmask(SIG_UNBLOCK, &bus, NULL), show_blocked();
    ON("threads") for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, spin, NULL);
    ON("join") {
      stop = 1;
      for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    }
    ON("fork") {
      int status;
      if (fork()) wait(&status), SHOW(status), exit(0);
    }
    ON("vfork") {
      if (!vfork()) signal(SIGBUS, SIG_DFL), _exit(0);
    }
    ON("load") library = dlopen("libpart.so", RTLD_NOW);
    ON("call") ((void (*)(long))dlsym(library, "repeat"))(1000);
    ON("unload") dlclose(library);
    else return 2;
    puts(*word);
  }
}
#endif
