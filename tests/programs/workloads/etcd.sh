# etcd and its client, with Raft, gRPC and a store on disk. Both are stripped, and linked with the C library.
# toolchain: Go 1.19
# debian: etcd-server etcd-client
# files: /usr/bin/etcd /usr/bin/etcdctl
# moves: 99%

control() { ETCDCTL_API=3 etcdctl --endpoints unix://clients:0 "$@"; }

# serve runs a function against a server of its own, which keeps its store between runs.
serve() {
  etcd --data-dir store --listen-client-urls unix://clients:0 --advertise-client-urls unix://clients:0 --listen-peer-urls unix://peers:0 \
    --initial-advertise-peer-urls unix://peers:0 --initial-cluster default=unix://peers:0 --heartbeat-interval 20 --election-timeout 200 &>>server.log &
  await control endpoint health
  "$1"
  kill $!
  wait $! || [ $? = 143 ]
}

write() {
  for i in {1..20}; do control put "key/$((i % 7))" "$(head -n $i "$TEXT" | cksum)"; done
  control get --prefix key/ --sort-by VALUE
}

change() {
  printf 'value("key/1") = "other"\n\nput key/1 same\n\nput key/1 different\nget key/1\n\n' | control txn
  control get key/2 --rev 3
  control del --prefix key/3
  control compact 10
  control defrag
  fails control get key/2 --rev 3 | grep -o 'Error: .*'
  control get --prefix key/ --keys-only
}

train() { serve write; }

beyond() { serve change; }
