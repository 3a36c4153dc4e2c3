# SPDX-License-Identifier: GPL-2.0
obj-m := gcarena.o
gcarena-y := $(addprefix kmod/, account.o alias.o backing.o batch.o compact.o \
	dirty.o fork.o harvest.o main.o mesh.o move.o page.o pgtable.o \
	process.o region.o vma.o)

ccflags-y := -I$(src)/uapi
