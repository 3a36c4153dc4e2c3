/* SPDX-License-Identifier: MIT */
/* Registering finalizers, and choosing where they run. */
#ifndef LIBGC_FINALIZATION_H
#define LIBGC_FINALIZATION_H

#include "libgc/front.h"

void finalization_run_or_notify(void);

/* Where an allocation takes its slow path, and after a collection on request. */
static inline void finalization_attend(void)
{
	if (unlikely(finalizers_waiting(&front.arena->finalizers)))
		finalization_run_or_notify();
}

/* Fits hooks.on_unreachable. */
void finalization_on_unreachable(void *object, bool on_cycle);

/* Once threads run again, since a client's procedure may take locks. */
void finalization_warn_of_cycles(void);

#endif
