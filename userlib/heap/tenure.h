/* SPDX-License-Identifier: MIT */
/*
 * Pretenuring. The blocks of an old site lie in chunks of their own, and a minor
 * collection makes them old untraced: it only filters them, as dirty pages. Now
 * and then one *probes* instead, and treats them as young to see how they fare.
 */
#ifndef HEAP_TENURE_H
#define HEAP_TENURE_H

#include "heap/heap.h"

/* After the harvest for a minor collection. One that is @requested probes. */
void tenure_young_blocks(struct heap *heap, bool requested);

/* Forgets which sites it has found old, and finds no more until that is undone. */
void tenure_suspend(struct heap *heap, bool suspended);

/* After its sweep, which lists the @spaces that had young objects. */
void tenure_learn(struct heap *heap, struct space *spaces);

/* Under the lock: propagates, and tells the spaces. */
void tenure_apply(struct heap *heap);

#endif
