# Traefik, a very large PIE with DWARF, whose headers patchelf has changed. It has no Unix sockets, so it gets a network of its own.
# toolchain: Go 1.26
# debian: curl iproute2
# conda: traefik=3.7
# files: $PREFIX/bin/traefik
# moves: 99%

get() {
  curl --silent --show-error --noproxy '*' --write-out '%{http_code}\n' "${@:2}" "http://127.0.0.1:8000$1"
}

# serve runs a function against a server of its own.
serve() {
  cat >routes.yml <<'END'
http:
  routers:
    ping: {rule: "Path(`/ping`)", service: ping@internal}
    far: {rule: "PathPrefix(`/far/`)", service: self, middlewares: [strip, pack]}
    locked: {rule: "Path(`/locked`)", service: self, middlewares: [login]}
  middlewares:
    strip: {stripPrefix: {prefixes: [/far]}}
    pack: {compress: {minResponseBodyBytes: 1}}
    login: {basicAuth: {users: ["user:{SHA}none"]}}
  services:
    self: {loadBalancer: {servers: [{url: "http://127.0.0.1:8000"}]}}
END
  export -f await get "$1"
  unshare --net --map-root-user bash -euc '
    ip link set lo up
    traefik --entrypoints.web.address=127.0.0.1:8000 --ping.manualrouting --providers.file.filename=routes.yml \
      --global.checknewversion=false --global.sendanonymoususage=false &>server.log &
    trap "kill -9 $!" EXIT
    await get /ping --fail
    "$0"' "$1"
}

ping() { get '/ping?[1-3000]' | cksum; }

proxy() {
  get '/far/far/ping?[1-500]' --compressed | cksum
  get /locked --user user:wrong
  get /missing
}

train() { serve ping; }

beyond() { serve proxy; }
