#!/usr/bin/env bash
# Stops the nodes that run this installation's bin/ottla, and waits for them to end. Other installations'
# nodes, and Kafka's, are left alone. SIGNAL replaces TERM.
set -euo pipefail

ottla=$(dirname "$(readlink -f "$0")")/ottla

node_id=
roles=
for argument in "$@"; do
  case $argument in
    --node-id=?*) node_id=${argument#*=} ;;
    --process-role=broker | --process-role=controller) roles=${argument#*=} ;;
    --process-role=broker,controller | --process-role=controller,broker) roles=broker,controller ;;
    *)
      echo "Usage: $0 [--node-id=ID] [--process-role=broker|controller|broker,controller]" >&2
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

# Prints what a node was started with, as properties of which the last counts.
settings_of() {
  local process=/proc/$1 words file='' from_env=false overrides=()
  mapfile -td '' words <"$process/cmdline"
  set -- "${words[@]:2}"
  while (($# > 0)); do
    case $1 in
      --override) overrides+=("$2") && shift ;;
      --override=*) overrides+=("${1#*=}") ;;
      --from-env) from_env=true ;;
      --log-file | --ready-file) shift ;;
      -*) ;;
      *) [[ ${words[1]} == dev ]] || file=$1 ;;
    esac
    shift
  done
  if [[ -n $file ]]; then
    (cd "$process/cwd" && cat "$file")
  else
    echo process.roles=broker,controller
    if $from_env; then cat /mnt/shared/config/server.properties 2>/dev/null; fi
  fi
  echo
  if $from_env; then tr '\0' '\n' <"$process/environ" | sed -n 's/^KAFKA_PROCESS_ROLES=/process.roles=/p'; fi
  printf '%s\n' "${overrides[@]}"
}

# As in Kafka, the id takes precedence, and a node with both roles is not chosen by one of them.
is_chosen() {
  if [[ -n $node_id ]]; then
    has_node_id "$1"
  elif [[ -n $roles ]]; then
    [[ $(settings_of "$1" | grep -aE '^\s*process\.roles[=:[:space:]]' | tail -n 1 |
      grep -aoE 'broker|controller' | sort -u | paste -sd ,) == "$roles" ]]
  fi
}

nodes=()
for process in /proc/[0-9]*; do
  pid=${process#/proc/}
  if is_our_node "$pid" && is_chosen "$pid"; then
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
