#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# GNU poke, which registers the stacks of its virtual machine as roots.

# shellcheck source=selftests/clients/helpers.sh
. ./helpers.sh

check_programs archive.pk
finish
