#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The example host keeps its tenants to their rights and limits, and closes their files.

# shellcheck source=selftests/programs/helpers.sh
. ./helpers.sh

serves() {
	gives 0 'author: 20000 records, ""
reader: 0 records, "hello"
vandal: 0 records, "write failed: Permission denied"
guest: 0 records, "open failed: Permission denied"
hoarder: 0 records, "keep failed: Cannot allocate memory"
100 tenants opened 80 files, and still have 60
once they are cut off: 0
unwrapping one: Stale file handle' "$GCARENA_BUILD/examples/tenants"
}

check 'a hundred tenants' serves
GCARENA_CHECK=1 check 'a hundred tenants, checked' serves
finish
