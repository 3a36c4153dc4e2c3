/* SPDX-License-Identifier: MIT */
/* Disappearing links, and the toggle references that are built on them. */
#ifndef LIBGC_WEAK_H
#define LIBGC_WEAK_H

#include "libgc/front.h"

/* Under the lock, before each collection: asks the client about each object. */
void weak_update_toggles(void);

void weak_pin_toggles(struct trace *trace);

#endif
