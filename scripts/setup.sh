#!/bin/sh
# Create .venv and install wvsdb in it, with the extras named in $1. Needs no root where Python 3.11 exists.
set -eu
cd "$(dirname "$0")/.."
certificates=/etc/ssl/certs/ca-certificates.crt

suitable_python() {
    # The system's interpreter comes first: PL/Python embeds it, so the server can share its libraries.
    for python in /usr/bin/python3 python3; do
        if "$python" -c 'import sys, venv; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            return 0
        fi
    done
    return 1
}

# Debian and Ubuntu leave ensurepip out of python3, but their pip wheel runs from wherever it is unpacked.
install_pip_from_apt() {
    if [ ! -f "$certificates" ]; then
        echo "pip needs the system's certificates. Ask an administrator to install ca-certificates." >&2
        exit 1
    fi
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    mkdir -p "$scratch/lists/partial"
    set -- -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch"
    apt-get "$@" update || true
    (cd "$scratch" && apt-get "$@" download python3-pip-whl && dpkg --extract ./*.deb .)
    wheel=$(echo "$scratch"/usr/share/python-wheels/pip-*.whl)
    .venv/bin/python "$wheel/pip" install --quiet --no-index "$wheel"
}

if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
    if ! { suitable_python && [ -f "$certificates" ]; } && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
        apt-get update -qq || true # one broken third-party source fails it
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends python3-venv ca-certificates
    fi
    if ! suitable_python; then
        echo "wvsdb needs Python 3.11 or later. Install it, or put it first on PATH as python3." >&2
        exit 1
    fi
    "$python" -m venv --without-pip .venv
    .venv/bin/python -m ensurepip >/dev/null 2>&1 || install_pip_from_apt
fi
echo "Installing wvsdb and its libraries into .venv" >&2
.venv/bin/python -m pip install --quiet --disable-pip-version-check --editable ".${1:+[$1]}"
