/* SPDX-License-Identifier: MIT */
/* Ordinary anonymous memory, for the backends that have no device. */
#ifndef BACKEND_ANONYMOUS_H
#define BACKEND_ANONYMOUS_H

#include "backend/backend.h"

#define HUGE_PAGE_BYTES (2 * MIB)

int anonymous_map(uintptr_t start, size_t bytes);
int anonymous_commit(uintptr_t start, size_t bytes, bool lazily);
int anonymous_release(const struct gcarena_range *ranges, size_t count);

#endif
