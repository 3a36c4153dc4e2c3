#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Asymptote, whose C++ containers allocate from the collector.

# shellcheck source=selftests/clients/helpers.sh
. ./helpers.sh

draw() {
	asy -user "detail=$scale" -tex none -outformat eps -outname "$folder/terrain" \
		"$programs/terrain.asy" &&
		grep -v '^%%CreationDate' "$folder/terrain.eps" && rm "$folder/terrain.eps"
}

check 'a contour map' agrees draw
finish
