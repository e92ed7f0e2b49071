// A server that takes a request for each line in the pipe "requests", and answers in the pipe "answers".
// It adds its process number to the file "pids". With an argument it becomes a daemon.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noipa)) long start_up(long n) { return n % 3 ? n * 5 : n; }
__attribute__((noipa)) long serve(long n) { return n % 5 ? n * 3 : n; }

int main(int argc, char **argv) {
  if (argc > 1 && (daemon(1, 0) || clearenv())) return 1;
  FILE *pids = fopen("pids", "a");
  fprintf(pids, "%d\n", getpid());
  fclose(pids);
  long sum = 0;
  for (int i = 0; i < 100000; i++) sum += start_up(i);
  int requests = open("requests", O_RDWR), answers = open("answers", O_RDWR);
  close(creat("ready", 0666));
  for (char c; read(requests, &c, 1) == 1;) {
    for (int i = 0; i < 100000; i++) sum += serve(i);
    dprintf(answers, "%ld\n", sum);
  }
}
