#!/usr/bin/env bash
# Builds release archives, each with the static Linux runners inside, and their checksums.
#
#   hack/release.sh VERSION [OS/ARCH...]
#   hack/release.sh v1.2.3                  Linux, macOS and Windows, on amd64 and arm64
#   hack/release.sh v1.2.3 darwin/arm64
#
# TFAPP_RELEASE_DIR       where they go; dist by default
# TFAPP_RELEASE_RUNNERS   the runners' architectures; "amd64 arm64" by default
#
# It needs Go, GNU tar and zip. The same source and the same Go give the same bytes.
set -euo pipefail
source "$(dirname "$0")/lib.sh"
umask 022

[[ ${1:-} =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || usage
version=$1
targets=("${@:2}")
((${#targets[@]})) || targets=({linux,darwin,windows}/{amd64,arm64})
for target in "${targets[@]}"; do
  [[ $target =~ ^(linux|darwin|windows)/(amd64|arm64)$ ]] || die "Unknown target '$target': use linux, darwin or windows, with /amd64 or /arm64."
done
read -ra runners <<<"${TFAPP_RELEASE_RUNNERS:-amd64 arm64}"
out=$(realpath -m "${TFAPP_RELEASE_DIR:-$REPO/dist}")

export GOFLAGS="-trimpath -buildvcs=false ${GOFLAGS:-}" TZ=UTC LC_ALL=C
module=tfapp.dev/tfapp
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$out" "$scratch/common"
cd "$REPO"

# build COMMAND OS/ARCH FILE [LINKER FLAGS]
build() {
  GOOS=${2%/*} GOARCH=${2#*/} go build -ldflags "-s -w ${4:-}" -o "$3" "./cmd/$1"
}

# The licences of the libraries ask to be passed on with a binary.
notices() {
  local name dir file
  {
    echo "go $(go env GOROOT)"
    GOOS=${1%/*} GOARCH=${1#*/} go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/tfapp
  } | sort -u | while read -r name dir; do
    for file in "$dir"/{LICEN[CS]E,COPYING,NOTICE}*; do
      [[ ! -f $file ]] || printf '===== %s: %s\n\n%s\n\n' "$name" "${file##*/}" "$(<"$file")"
    done
  done
}

# The runners come first, because tfapp is told which builds are its own.
builds=
for arch in "${runners[@]}"; do
  say "Building the runner for linux/$arch"
  runner=$scratch/common/tfapp-runner-linux-$arch
  build tfapp-runner "linux/$arch" "$runner"
  builds+=$(go tool buildid "$runner"),
done
cp -r LICENSE README.md CHANGELOG.md schemas "$scratch/common"

for target in "${targets[@]}"; do
  say "Building $target"
  name=tfapp_${version#v}_${target/\//_}
  cp -al "$scratch/common" "$scratch/$name"
  build tfapp "$target" "$scratch/$name/" "-X $module/pkg/cmd.version=$version -X $module/pkg/terraform.releasedRunners=${builds%,}"
  notices "$target" >"$scratch/$name/THIRD_PARTY_LICENSES"
  (
    cd "$scratch"
    find "$name" -exec touch -d 2000-01-01 {} +
    if [[ $target == windows/* ]]; then
      rm -f "$out/$name.zip"
      find "$name" | sort | zip -qX -@ "$out/$name.zip"
    else
      tar --create --sort name --owner 0 --group 0 --numeric-owner "$name" | gzip -n >"$out/$name.tar.gz"
    fi
  )
done

cd "$out"
shopt -s nullglob
sha256sum "tfapp_${version#v}"_*.{tar.gz,zip} | tee "tfapp_${version#v}_checksums.txt"
