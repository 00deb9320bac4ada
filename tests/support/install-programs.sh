#!/bin/sh
# Installs whichever of the tests' programs is missing, on Debian; elsewhere, names them.
set -eu

has() { command -v "$1" >/dev/null; }

missing=""
has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$missing postgresql"
has redis-server || missing="$missing redis-server"
[ -n "${CHROMIUM:-}" ] || has chromium || has chromium-browser || missing="$missing chromium"
[ -n "$missing" ] || exit 0

if ! grep -qs '^ID=debian' /etc/os-release; then
    echo "The tests need these programs on the PATH:$missing" >&2
    exit 1
fi
[ "$(id -u)" = 0 ] && as_root="" || as_root="sudo"
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
