#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Crystal, which tells the collector of its fibers from a roots hook.

# shellcheck source=selftests/clients/helpers.sh
. ./helpers.sh

check_programs orders.cr puzzle.cr
finish
