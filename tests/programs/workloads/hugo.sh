# Hugo, with its templates, highlighter and bundler.
# toolchain: Go 1.23
# conda: hugo=0.135
# files: $PREFIX/bin/hugo
# moves: 99%

build() {
  hugo --quiet --cacheDir "$PWD/cache" "$@"
  find public -type f | sort | xargs cksum | cksum
}

train() {
  mkdir -p content layouts/_default assets
  echo 'disableKinds = ["rss", "sitemap"]' >hugo.toml
  echo '<h1>{{.Title}}</h1>{{.Content}}{{.WordCount}}' >layouts/_default/single.html
  echo '{{range .Pages.ByTitle}}{{.Title}} {{.Summary}}{{end}}' >layouts/_default/list.html
  for i in {1..100}; do
    { printf -- '---\ntitle: Page %d\ntags: [t%d]\n---\n' $i $((i % 9)); tail -n +$i "$TEXT"; } >content/$i.md
  done
  build
}

beyond() {
  printf -- '---\ntitle: Code\n---\n```sh\n%s\n```\n' "$(cat "$TESTS/run")" >content/code.md
  echo 'const f = (x: number) => x ** 2; console.log(f(3))' >assets/code.ts
  echo '{{(resources.Get "code.ts" | js.Build).RelPermalink}}' >layouts/index.html
  build --minify
  echo '{{index .Nothing 1}}' >layouts/index.html
  fails hugo --quiet --cacheDir "$PWD/cache" | grep -c 'evaluate field\|^status'
}
