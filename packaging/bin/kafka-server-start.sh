#!/usr/bin/env bash
# Kafka's name for `ottla start`. With -daemon the node runs in the background and logs to server.log in
# LOG_DIR, which is this installation's logs/ unless set.
set -euo pipefail

home=$(dirname "$(dirname "$(readlink -f "$0")")")

daemon=false
if [[ ${1:-} == -daemon ]]; then
  daemon=true
  shift
fi
if (($# == 0)); then
  echo "Usage: $0 [-daemon] server.properties [--override key=value]..." >&2
  exit 1
fi
if ! $daemon; then
  exec "$home/bin/ottla" start "$@"
fi

log_dir=${LOG_DIR:-$home/logs}
log=$log_dir/server.log
# Holds only the message of a node that fails, so it needs no rotation.
errors=$log_dir/kafkaServer.out

if ! mkdir -p "$log_dir" || ! touch "$log" "$errors"; then
  echo "Cannot write the log in $log_dir. Set LOG_DIR to a folder that this user may write." >&2
  exit 1
fi
logged_bytes=$(wc -c <"$log")

# Job control gives the node its own process group, out of reach of a Ctrl-C that is meant for the caller.
set -m
nohup "$home/bin/ottla" start --log-file "$log" "$@" </dev/null >"$errors" 2>&1 &
node=$!
set +m

# A mistake shows at once, so wait for it here, where someone is looking. A long recovery goes on unwatched.
for _ in {1..100}; do
  if ! kill -0 "$node" 2>/dev/null; then
    cat "$errors" >&2
    wait "$node"
    exit
  fi
  if [[ $(tail -c "+$((logged_bytes + 1))" "$log") == *"Kafka Server started"* ]]; then
    exit 0
  fi
  sleep 0.05
done
