#!/bin/sh
# Installs dobara on Linux or macOS, after checking the download's SHA-256.
#   DOBARA_INSTALL_DIR   where the binary goes (default: /usr/local/bin for root, else ~/.local/bin)
#   DOBARA_DOWNLOAD_URL  the folder of a release's files, such as a mirror
set -eu

fail() {
    echo "dobara: $1" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

fetch() {
    if has curl; then
        curl -fsSL --connect-timeout 30 --speed-limit 1 --speed-time 60 -o "$work/$1" "$url/$1"
    else
        wget -q -T 60 -O "$work/$1" "$url/$1"
    fi
}

# curl's own --retry gives up on a connection that was reset.
download() {
    has curl || has wget || fail "downloading needs curl or wget; install one of them"
    for pause in 1 2 4; do
        if fetch "$1"; then return; fi
        sleep "$pause"
    done
    fetch "$1" || fail "cannot download $1"
}

# Everything is in a function, so that a script that was cut off on its way runs nothing.
main() {
    url=${DOBARA_DOWNLOAD_URL:-'@RELEASE_URL@'}
    case $url in @*) fail "this copy belongs to no release; set DOBARA_DOWNLOAD_URL to the folder of one" ;; esac
    if [ "$(id -u)" = 0 ]; then folder=/usr/local/bin; else folder=${HOME:-}/.local/bin; fi
    folder=${DOBARA_INSTALL_DIR:-$folder}

    system="$(uname -s) $(uname -m)"
    case $system in
    "Linux x86_64") target=x86_64-unknown-linux-musl ;;
    "Linux aarch64" | "Linux arm64") target=aarch64-unknown-linux-musl ;;
    "Darwin x86_64") target=x86_64-apple-darwin ;;
    "Darwin arm64") target=aarch64-apple-darwin ;;
    *) fail "there is no binary for $system; on Windows use install.ps1, and elsewhere cargo install" ;;
    esac
    archive=dobara-$target.tar.gz

    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    download SHA256SUMS
    download "$archive"
    if has sha256sum; then sum=$(sha256sum <"$work/$archive"); else sum=$(shasum -a 256 <"$work/$archive"); fi
    tr -d '\r' <"$work/SHA256SUMS" | grep -qxF "${sum%% *}  $archive" ||
        fail "$archive does not match its checksum, so nothing was installed; try again"

    tar -xzf "$work/$archive" -C "$work"
    # The rename replaces even a binary that is running.
    { mkdir -p "$folder" && cp "$work/dobara-$target/dobara" "$folder/.dobara.$$" &&
        chmod 755 "$folder/.dobara.$$" && mv -f "$folder/.dobara.$$" "$folder/dobara"; } ||
        fail "cannot write to $folder; set DOBARA_INSTALL_DIR to another folder"
    echo "Installed $("$folder/dobara" --version) in $folder."
    case :$PATH: in *:"$folder":*) ;; *) echo "Add that folder to your PATH." ;; esac
}

main
