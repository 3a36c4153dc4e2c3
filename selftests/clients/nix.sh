#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The Nix evaluator, with no store and no daemon.

# shellcheck source=selftests/clients/helpers.sh
. ./helpers.sh

# Left alone, it asks for a heap so large that it would hardly collect.
export GC_INITIAL_HEAP_SIZE=1M

check_programs fleet.nix packages.nix
finish
