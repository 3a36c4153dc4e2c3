# SPDX-License-Identifier: GPL-2.0
#
# Tests of the top Makefile's own targets. They run on the host.
TEST_PROGS := demo.sh install.sh packages.sh tally.sh vm.sh
TEST_FILES := helpers.sh

include ../common.mk
