#!/usr/bin/env bash
# Kafka's name for `ottla storage`.
set -euo pipefail

exec "$(dirname "$(readlink -f "$0")")/ottla" storage "$@"
