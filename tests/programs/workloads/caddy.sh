# Caddy, as a file server with templates and as its own proxy.
# toolchain: Go 1.19
# debian: caddy curl
# files: /usr/bin/caddy
# moves: 99%

get() {
  curl --silent --show-error --noproxy '*' --unix-socket socket --write-out '%{http_code}\n' "${@:2}" "http://localhost$1"
}

train() {
  cp "$TEXT" text
  echo '{{markdown (include "text")}} {{.Req.URL.Query.Get "n" | upper}}' >page.html
  cat >Caddyfile <<END
{
  admin off
}
http:// {
  bind unix/$PWD/socket
  encode zstd gzip
  templates
  file_server browse
  respond /echo/* "{path} {query.n}"
  handle_path /proxy/* {
    reverse_proxy unix/$PWD/socket
  }
}
END
  caddy run &>server.log &
  await get /text
  get '/echo/word?n=[1-3000]' | cksum
  get '/text?[1-100]' | cksum
}

beyond() {
  get '/page.html?n=word[1-20]' | cksum
  get '/proxy/echo/far?n=[1-200]' | cksum
  get /text --compressed | cksum
  get /text --range 100-200
  get /missing
}
