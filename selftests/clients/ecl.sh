#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ECL: typed objects, threads, weak tables and finalizers.

# shellcheck source=selftests/clients/helpers.sh
. ./helpers.sh

check_programs ledger.lisp workshop.lisp
finish
