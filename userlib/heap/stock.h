/* SPDX-License-Identifier: MIT */
/*
 * The kernel takes a tenth of a growing program's time to clear its new pages. So
 * while a heap grows, another thread keeps a few chunks backed for it.
 */
#ifndef HEAP_STOCK_H
#define HEAP_STOCK_H

#include "heap/chunk.h"

#define STOCK_CHUNKS 2

/* As region_take(1), but all pages are resident; or NULL. It orders more. */
struct chunk *stock_take(void);

/* For the other thread: meets orders for this long, and drops the stock if none came. */
void stock_serve(uint64_t duration);

void stock_drop(void);
void stock_after_fork(void);

#endif
