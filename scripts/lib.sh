# shellcheck shell=bash
# Shared by the scripts here. Source it from the project's root.

# shellcheck disable=SC2034 # the scripts use it
BUILD_PACKAGES=(gcc libc6-dev meson ninja-build pkgconf libcgroup-dev libiniparser-dev
	libsqlite3-dev libjson-c-dev libcurl4-openssl-dev libssl-dev libfdt-dev zlib1g-dev)
# shellcheck disable=SC2034
TEST_PACKAGES=(check libbpf-dev python3-pytest iproute2 scdoc libslurm-dev)
# shellcheck disable=SC2034
PACKAGING_PACKAGES=(build-essential debhelper libslurm-dev lintian scdoc dh-python
	pybuild-plugin-pyproject python3-all python3-setuptools)

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# become_root WHY ARGS…: runs the script again under sudo, unless it is root's already.
become_root() {
	local why=$1
	shift
	[ "$(id -u)" = 0 ] && return
	command -v sudo >/dev/null || die "needs root $why, and there is no sudo; run it as root"
	echo "${0##*/}: needs root $why; using sudo" >&2
	exec sudo -- "$PWD/scripts/${0##*/}" "$@"
}

# install_packages NAME…: installs those Debian packages that are missing.
install_packages() {
	local name missing=() log apt=(apt-get -q -y -o DPkg::Lock::Timeout=900)
	if ! command -v dpkg-query >/dev/null; then
		echo "${0##*/}: this is not Debian; assuming that you have the likes of: $*" >&2
		return
	fi
	for name in "$@"; do
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null)" = installed ] ||
			missing+=("$name")
	done
	[ ${#missing[@]} = 0 ] && return
	echo "Installing ${missing[*]}" >&2
	log=$("${apt[@]}" update 2>&1) || echo "$log" >&2
	log=$(DEBIAN_FRONTEND=noninteractive "${apt[@]}" install --no-install-recommends \
		"${missing[@]}" 2>&1) || die "cannot install ${missing[*]}: $log"
}

# build_into DIR MESON_OPTION…: configures, builds, and stages the installed tree in DIR/stage.
build_into() {
	local dir=$1 log
	shift
	log=$({
		if [ -f "$dir/build.ninja" ]; then meson configure "$dir" "$@"; else
			meson setup "$dir" "$@"
		fi &&
			ninja --quiet -C "$dir" &&
			(umask 022 && meson install -C "$dir" --no-rebuild --quiet --destdir stage)
	} 2>&1) || die "the build in $dir failed: $(tail -n 60 <<<"$log")"
}

# The tests' builds install here, which tests/sandbox makes private to each run.
TEST_PREFIX=/run/fpgalease-test

# build_for_tests plain|sanitized
build_for_tests() {
	local options=(--prefix "$TEST_PREFIX" --libdir lib -Dtests=true -Dwerror=true)
	if [ "$1" = sanitized ]; then
		CC="$(command -v ccache || true) clang" build_into build/sanitized "${options[@]}" \
			-Doptimization=1 -Db_sanitize=address,undefined -Db_lundef=false -Dfuzzers=true
	else
		build_into build/plain "${options[@]}"
	fi
}
