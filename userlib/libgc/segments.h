/* SPDX-License-Identifier: MIT */
/* The roots: static data, clients' ranges, what their hook pushes, and stacks. */
#ifndef LIBGC_SEGMENTS_H
#define LIBGC_SEGMENTS_H

#include "libgc/front.h"

/* Fits hooks.pin_roots. */
void segments_pin(gca_arena *arena, struct trace *trace);

#endif
