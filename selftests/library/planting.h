/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds out whether a place is an automatic root. A stale word can keep any one
 * object alive, so many lists are planted there, and all must survive.
 */
#ifndef SELFTESTS_LIBRARY_PLANTING_H
#define SELFTESTS_LIBRARY_PLANTING_H

#include "helpers.h"

enum { PLANT_COUNT = 64 };

/* Stores the only pointer to each of @count new lists in @slots. */
void plant(void **slots, size_t count);

/* Plants on the stack, for as long as @action runs. */
void hold_plants(size_t count, void (*action)(void));

/* Collects, and requires every list planted so far to be whole and in place. */
void require_plants_kept(void);
void require_plants_dropped(void);

/* One thread calls either of the first two, and another the third. */
void spin_during_check(void);
void block_during_check(void);
void check_plants(size_t thread_index);

#endif /* SELFTESTS_LIBRARY_PLANTING_H */
