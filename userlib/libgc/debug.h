/* SPDX-License-Identifier: MIT */
/* Objects that record where they were made and notice overruns; and leaks. */
#ifndef LIBGC_DEBUG_H
#define LIBGC_DEBUG_H

#include "libgc/front.h"

/* Once marking is over. Reports overruns and leaks, if there can be any. */
void debug_inspect_heap(const struct cycle *cycle);

#endif
