// A perl that loads no XS module. It is also the host of libperl.
#include <EXTERN.h>
#include <perl.h>

int main(int argc, char **argv, char **env) {
  PERL_SYS_INIT3(&argc, &argv, &env);
  PerlInterpreter *my_perl = perl_alloc();
  perl_construct(my_perl);
  if (!perl_parse(my_perl, NULL, argc, argv, NULL)) perl_run(my_perl);
  int status = perl_destruct(my_perl);
  perl_free(my_perl);
  PERL_SYS_TERM();
  return status;
}
