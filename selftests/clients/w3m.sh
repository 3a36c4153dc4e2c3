#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# w3m, on local files.

# shellcheck source=selftests/clients/helpers.sh
. ./helpers.sh

page=$folder/catalogue.html
awk -v scale="$scale" -f "$programs/catalogue.awk" >"$page"
gzip -k "$page"

check 'a long page with nested tables' agrees w3m -dump -cols 100 "$page"
# A child closes the descriptors that it inherits, and goes on to feed gzip.
check 'a compressed page, for which it forks' agrees w3m -dump -cols 72 "$page.gz"
finish
