#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Neko, which has its own handler for SIGSEGV.

# shellcheck source=selftests/clients/helpers.sh
. ./helpers.sh

check_programs raytracer.neko spelling.neko pipeline.neko
finish
