# SPDX-License-Identifier: GPL-2.0
TEST_PROGS := examples.sh

include ../common.mk
