# Shared by the scripts here, which source it from the root of the repository.

tools=$PWD/.bin

# This keeps the checkout's path out of the API baselines. With it everywhere, all steps share what they compile.
GOFLAGS="$(go env GOFLAGS) -trimpath"
export GOFLAGS

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# install PACKAGE VERSION puts that version of a Go program on the PATH, building it if need be.
install() {
  local folder=$tools/$(basename "$1")-$2
  [ -x "$folder/$(basename "$1")" ] || GOBIN=$folder go install "$1@$2"
  PATH=$folder:$PATH
}
