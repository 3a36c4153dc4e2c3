# SPDX-License-Identifier: GPL-2.0
obj-m := gcarena.o
gcarena-y := $(addprefix kmod/, account.o backing.o batch.o dirty.o fork.o \
	harvest.o main.o move.o page.o pgtable.o region.o vma.o)

ccflags-y := -I$(src)/uapi
