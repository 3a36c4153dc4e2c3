/* SPDX-License-Identifier: MIT */
/* A map that owns a copy of a record for each key. The calls return 0 or an errno. */
#ifndef BASE_RECORDS_H
#define BASE_RECORDS_H

#include "base/map.h"

int records_add(struct map *map, uintptr_t key, const void *record,
		size_t size);
int records_remove(struct map *map, uintptr_t key, size_t size);
void records_destroy(struct map *map, size_t size);

#endif
