#include <stdio.h>

int started(int argc, char **argv, char **envp);

int main(int argc, char **argv, char **envp) {
  printf("%d\n", started(argc, argv, envp));
}
