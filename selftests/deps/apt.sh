# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		echo "gcarena: there is no sudo; run this as root, then try again: $*" >&2
		return 1
	fi
}

update_lists() {
	echo "gcarena: running apt-get update" >&2
	as_root apt-get -qq update
}
