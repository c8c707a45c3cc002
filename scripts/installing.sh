# shellcheck shell=bash
# Sourced by the scripts that install things in .cache/. They run in the repository's root.

# need PROGRAM REMEDY: ends the script if PROGRAM is missing.
need() {
  if ! command -v "$1" >/dev/null; then
    echo "${0##*/}: $1 is not on PATH. $2" >&2
    exit 1
  fi
}

# provide_ottla: checks the binary that OTTLA_BIN names, or makes a debug build and names that.
provide_ottla() {
  if [[ -z ${OTTLA_BIN:-} ]]; then
    need cargo "Install Rust (https://rustup.rs), or name a binary in OTTLA_BIN."
    cargo build --locked --package ottla
    OTTLA_BIN=$(realpath "${CARGO_TARGET_DIR:-target}/debug/ottla")
    export OTTLA_BIN
  elif [[ ! -x $OTTLA_BIN ]]; then
    echo "${0##*/}: OTTLA_BIN names $OTTLA_BIN, which is not a program." >&2
    exit 1
  fi
}

install_kafka() {
  need java "Install a JDK, 17 or newer."
  scripts/install-kafka
}

# provide_broker: makes ready the one that OTTLA_TEST_BROKER names.
provide_broker() {
  if [[ ${OTTLA_TEST_BROKER:-} == kafka ]]; then
    install_kafka
  else
    provide_ottla
  fi
}

# python_environment FOLDER REQUIREMENTS: makes FOLDER a virtual environment with those packages.
python_environment() {
  local folder=$1 requirements=$2
  # The copy is made last, so it is there only after a whole installation.
  if cmp -s "$requirements" "$folder/requirements.txt"; then
    return
  fi
  need python3 "Install Python 3.11 or newer, with its venv module."
  if ! python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    echo "${0##*/}: python3 is older than 3.11 or lacks its venv module (Debian: python3-venv)." >&2
    exit 1
  fi
  echo "Installing $requirements in $folder" >&2
  python3 -m venv --clear "$folder"
  "$folder/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements"
  cp "$requirements" "$folder/requirements.txt"
}
