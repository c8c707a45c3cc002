#!/usr/bin/env bash
# Stops the nodes that run this installation's bin/ottla, and waits for them to end. Other installations'
# nodes, and Kafka's, are left alone. SIGNAL replaces TERM.
set -euo pipefail

ottla=$(dirname "$(readlink -f "$0")")/ottla

node_id=
for argument in "$@"; do
  case $argument in
    --node-id=?*) node_id=${argument#*=} ;;
    # Every node has both roles.
    --process-role=broker,controller | --process-role=controller,broker) ;;
    *)
      echo "Usage: $0 [--node-id=ID] [--process-role=broker,controller]" >&2
      exit 1
      ;;
  esac
done

if [[ ! -d /proc/self ]]; then
  echo "This script finds nodes through Linux's /proc. Send the node SIGTERM with kill instead." >&2
  exit 1
fi

is_our_node() {
  local process=/proc/$1 command
  { read -rd '' _ && read -rd '' command; } 2>/dev/null <"$process/cmdline" || return 1
  [[ $command == start || $command == dev ]] || return 1
  # An upgrade in place leaves the running node with a deleted binary.
  [[ $process/exe -ef $ottla || $(readlink "$process/exe") == "$ottla (deleted)" ]]
}

# Asks the folders that the node has locked, since its file may have changed or been overridden.
has_node_id() {
  local descriptor file
  for descriptor in "/proc/$1/fd/"*; do
    file=$(readlink "$descriptor") || continue
    if [[ $file == */.lock ]] && grep -qxF "node.id=$node_id" "${file%/*}/meta.properties"; then
      return 0
    fi
  done
  return 1
}

nodes=()
for process in /proc/[0-9]*; do
  pid=${process#/proc/}
  if is_our_node "$pid" && { [[ -z $node_id ]] || has_node_id "$pid"; }; then
    nodes+=("$pid")
  fi
done
if ((${#nodes[@]} == 0)); then
  echo "No kafka server to stop"
  exit 1
fi

kill -s "${SIGNAL:-TERM}" "${nodes[@]}"

# Until a node has ended, its ports and folders are not free for the next start.
deadline=$((SECONDS + 60))
for pid in "${nodes[@]}"; do
  while is_our_node "$pid"; do
    if ((SECONDS >= deadline)); then
      echo "Process $pid is still running after a minute. Its log says what it is doing." >&2
      exit 1
    fi
    sleep 0.05
  done
done
