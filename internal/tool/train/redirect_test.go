package train

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestEmulatedLoaderTakesTheCopy(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("QEMU_SET_ENV", "OWN=kept")
	compile := func(source string, args ...string) {
		cmd := exec.Command("aarch64-linux-gnu-gcc", append([]string{"-w", "-xc", "-", "-xnone"}, args...)...)
		cmd.Stdin = strings.NewReader(source)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	library := func(path, says string) {
		compile(`char *which(void) { return "`+says+`"; }`, "-shared", "-fPIC", "-Wl,-soname,libwhich.so", "-o", path)
	}
	library("libwhich.so", "input")
	library("libwhich.so.2", "other")
	const headers = "#include <dlfcn.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
	compile(headers+`char *which(void); int main() { puts(which()); puts(getenv("OWN")); }`,
		"libwhich.so", "-Wl,--disable-new-dtags,-rpath,$ORIGIN", "-o", "linked")
	compile(headers+`int main(int n, char **v) { puts(((char *(*)(void))dlsym(dlopen(v[1], RTLD_NOW), "which"))()); }`, "-o", "opener")

	const run = "qemu-aarch64 -L /usr/aarch64-linux-gnu "
	const command = run + "./linked && " + run + "./opener ./libwhich.so && " + run + "./opener ./libwhich.so.2 && /bin/echo native"
	for _, unmountable := range []error{nil, os.ErrPermission} {
		s, err := open(&Session{input: "libwhich.so", command: command, unmountable: unmountable})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		library(s.Copy, "copy")
		var out strings.Builder
		if err := s.Try(t.Context(), Streams{Out: &out, Err: &out}); err != nil || out.String() != "copy\nkept\ncopy\nother\nnative\n" {
			t.Errorf("%v; the command printed:\n%s", err, &out)
		}
	}
}
