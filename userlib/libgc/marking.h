/* SPDX-License-Identifier: MIT */
/* Mark descriptors that are interpreted object by object, and clients' procedures. */
#ifndef LIBGC_MARKING_H
#define LIBGC_MARKING_H

#include "libgc/front.h"

/* Not NULL while the thread runs a mark procedure. */
extern __thread gca_tracer *marking_tracer;

gca_trace_function marking_trace_object;

#endif
