# Go's own tools, which must build the same bytes.
# toolchain: Go 1.21
# conda: go-nocgo=1.21
# files: $PREFIX/go/bin/go $PREFIX/go/bin/gofmt $PREFIX/go/pkg/tool/linux_amd64/compile $PREFIX/go/pkg/tool/linux_amd64/link
# moves: 99%

train() {
  export GOROOT=$PREFIX/go GOTOOLCHAIN=local GOPROXY=off CGO_ENABLED=0
  printf 'package main\nfunc main(){println("built")}\n' | gofmt >small.go
  go build -trimpath small.go
  cksum small
}

beyond() {
  go build -trimpath -o stress "$TESTS/golang/testdata/stress/main.go"
  cksum stress
  gofmt -s -r 'a[b:len(a)] -> a[b:]' "$GOROOT/src/go/types/expr.go" | cksum
  echo 'package main; func main() { var unused int = "" }' >wrong.go
  fails go build wrong.go
}
