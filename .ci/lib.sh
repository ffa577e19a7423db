# Shared by the scripts here, which source it from the root of the repository.

tools=$PWD/.bin

# -trimpath keeps the checkout's path out of the API baselines, and nothing here needs debug information.
# With the same flags everywhere, all steps share what they compile.
GOFLAGS="$(go env GOFLAGS) -trimpath -gcflags=all=-dwarf=false"
export GOFLAGS
# Most of a cold run goes to compiling and linting, which are faster with less collecting.
export GOGC=400

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# install PACKAGE VERSION puts that version of a Go program on the PATH, building it if need be.
install() {
  local folder=$tools/$(basename "$1")-$2
  [ -x "$folder/$(basename "$1")" ] || GOBIN=$folder go install "$1@$2"
  PATH=$folder:$PATH
}

# install_linter VERSION does that for golangci-lint. Building it takes minutes, so conda-forge's build is preferred.
install_linter() {
  local folder=$tools/conda-golangci-lint-$1
  if [ -x "$folder/bin/golangci-lint" ] ||
    { command -v micromamba >/dev/null && micromamba create -y -q -p "$folder" -c conda-forge "golangci-lint=$1"; }; then
    PATH=$folder/bin:$PATH
  else
    install github.com/golangci/golangci-lint/v2/cmd/golangci-lint "v$1"
  fi
}
