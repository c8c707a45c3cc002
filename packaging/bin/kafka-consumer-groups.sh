#!/usr/bin/env bash
# Kafka's script, with its common flags. `ottla group` does more.
set -euo pipefail

exec "$(dirname "$(readlink -f "$0")")/ottla" kafka-script consumer-groups "$@"
