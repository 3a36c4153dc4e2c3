#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Asymptote, whose C++ containers allocate from the collector.

# shellcheck source=selftests/clients/helpers.sh
. ./helpers.sh

# It writes only in the current folder.
draw() (
	cd "$folder" && asy -user "detail=$scale" -tex none -outformat eps "$programs/terrain.asy" &&
		grep -v '^%%CreationDate' terrain.eps && rm terrain.eps
)

check 'a contour map' agrees draw
finish
