# nginx, with a master and two workers, as a file server and as its own proxy.
# toolchain: gcc
# debian: curl
# conda: nginx
# files: $PREFIX/sbin/nginx

get() {
  curl --silent --show-error --noproxy '*' --unix-socket socket --write-out '%{http_code}\n' "${@:2}" "http://localhost$1"
}

train() {
  cp "$TEXT" text
  cat >nginx.conf <<END
daemon off; pid pid; worker_processes 2;
events {}
http {
  access_log access.log; root .; gzip on; gzip_types *;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {
    listen unix:$PWD/socket;
    location ~ ^/echo/(\w+)$ { return 200 "\$1 \$arg_n\n"; }
    location /proxy/ { proxy_pass http://unix:$PWD/socket:/; }
    location /old { rewrite ^ /echo/new last; }
  }
}
END
  "${unprivileged[@]}" "$PREFIX/sbin/nginx" -p "$PWD" -c nginx.conf -e error.log &
  await get /text
  get '/echo/word?n=[1-10000]' | cksum
  get '/text?[1-200]' | cksum
}

beyond() {
  get '/proxy/text?[1-50]' --compressed | cksum
  get /text --range 100-199
  get /text --request DELETE
  get /missing
  get /old
  kill -QUIT $!
  wait $!
  fails grep 'exited on signal' error.log
}
