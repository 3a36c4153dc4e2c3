# SPDX-License-Identifier: GPL-2.0
#
# Debian's programs on our libgc.so.1, on whichever backend GCARENA_BACKEND names.
TEST_PROGS := asymptote.sh crystal.sh ecl.sh guile.sh lilypond.sh neko.sh nix.sh poke.sh w3m.sh
TEST_FILES := helpers.sh
TEST_GEN_FILES := smob

LDLIBS += -l:libguile-3.0.so.1 -lgc

include ../common.mk
