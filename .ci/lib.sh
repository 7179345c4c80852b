# shellcheck shell=bash
# Sourced by every lane. Lanes run from the repository's root.
set -euo pipefail

ci_cache=${XDG_CACHE_HOME:-$HOME/.cache}/go-proctree-ci

# The lint lane runs vet's checks. "go test" would run them again for each set of build flags,
# at nearly the cost of compiling.
GOFLAGS="$(go env GOFLAGS) -vet=off"
export GOFLAGS

# .ci/run ends a failed lane with its lines that begin with "failed: ".
die() {
	echo "failed: $*" >&2
	exit 1
}

# step COMMAND... shows a command and runs it.
step() {
	echo "+ $*"
	"$@" || {
		local status=$?
		echo "failed: $*" >&2
		return "$status"
	}
}

# go_test ARG... runs tests. .ci/run shortens their events, and names the tests that fail.
go_test() { step go test -json -count=1 -timeout=10m "$@"; }

# go_test_matching PATTERN ARG... also fails if a package has no such test.
go_test_matching() {
	go_test -run "$@" 2>&1 |
		awk '{ print } /no tests to run/ { none = 1 } END { if (none) print "failed: a package has no test that matches"; exit none }'
}

# test_binary NAME COMMAND... is go_test for a command that runs a compiled test.
test_binary() { step go tool test2json -t -p "$@" -test.v=test2json; }

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# need_apt PACKAGE... installs those of the Debian packages that are missing.
need_apt() {
	local package missing=()
	for package; do
		# shellcheck disable=SC2016 # dpkg-query expands ${...}
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0

	# Lanes take turns, and share one update an hour.
	local stamp=$ci_cache/apt-updated
	mkdir -p "$ci_cache"
	(
		flock 9
		if [ -z "$(find "$stamp" -mmin -60 2>/dev/null)" ]; then
			as_root apt-get -qq -o Acquire::Retries=3 update
			touch "$stamp"
		fi
		as_root env DEBIAN_FRONTEND=noninteractive \
			apt-get -qq -o Acquire::Retries=3 install --no-install-recommends "${missing[@]}" >/dev/null
	) 9>"$ci_cache/apt.lock"
}

# conda_create DIR NAME=VERSION [FLAG...] installs a package of conda-forge's, with what it needs.
conda_create() {
	mkdir -p "$ci_cache"
	rm -rf "$1"
	step flock "$ci_cache/conda.lock" \
		micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}

# conda_install DIR NAME=VERSION [FLAG...] unpacks that package alone.
conda_install() { conda_create "$@" --no-deps; }

# need_go_tool NAME puts the pinned version of a Go program on PATH. Without
# micromamba it is compiled, which takes minutes.
need_go_tool() {
	local package version dir
	case $1 in
	golangci-lint) package=github.com/golangci/golangci-lint/v2/cmd/golangci-lint version=2.12.2 ;;
	actionlint) package=github.com/rhysd/actionlint/cmd/actionlint version=1.7.12 ;;
	goreleaser) package=github.com/goreleaser/goreleaser/v2 version=2.11.2 ;; # as in release.yml
	*) die "no version is pinned for $1" ;;
	esac
	dir=$ci_cache/$1-$version-$(go env GOVERSION)
	if [ ! -x "$dir/bin/$1" ]; then
		{ command -v micromamba >/dev/null && conda_install "$dir" "$1=$version"; } ||
			GOBIN=$dir/bin step go install -ldflags=-s "$package@v$version"
	fi
	PATH=$dir/bin:$PATH
}

# npm_install DIR installs the packages that DIR's lock file pins.
npm_install() {
	[ "$1/node_modules/.package-lock.json" -nt "$1/package-lock.json" ] ||
		(cd "$1" && step npm ci --no-audit --no-fund)
}

# copy_checkout DIR copies the working tree, without ignored files, to a new directory.
copy_checkout() {
	mkdir "$1"
	git ls-files -z --cached --others --exclude-standard |
		tar --null --files-from=- --ignore-failed-read --create | tar --extract --directory="$1"
}
