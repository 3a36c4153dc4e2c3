#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# LilyPond, whose C++ objects hang from the mark procedures of Guile 2.2.

# shellcheck source=selftests/clients/helpers.sh
. ./helpers.sh

engrave() {
	SCALE=$scale lilypond --silent --svg -dno-point-and-click -o "$folder/page" \
		"$programs/quartet.ly" && cat "$folder"/page*.svg && rm "$folder"/page*.svg
}

check 'a string quartet' agrees engrave
finish
