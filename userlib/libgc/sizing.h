/* SPDX-License-Identifier: MIT */
/* The size of the heap, as clients set it and see it. */
#ifndef LIBGC_SIZING_H
#define LIBGC_SIZING_H

#include "libgc/front.h"

/* A @maximum other than zero overrides the one that the program has set so far. */
void sizing_init(size_t maximum);

/* With the threads stopped. Tells the client if the size has changed. */
void sizing_notice_change(void);

#endif
