# SPDX-License-Identifier: GPL-2.0
TEST_GEN_PROGS := arguments backing fork harvest kernel_access limits mapping \
	mesh mesh_fork model move races

include ../common.mk

$(TEST_GEN_PROGS): device.c
$(OUTPUT)/model: shadow.c
