/* SPDX-License-Identifier: GPL-2.0 */
/* Numbered outside resources that count their releases, and objects to own them. */
#ifndef SELFTESTS_LIBRARY_LEDGER_H
#define SELFTESTS_LIBRARY_LEDGER_H

#include "helpers.h"

/* It fails the test at a resource's second release. */
extern const gca_resource_tag ledger_tag;

/* Gives *@field a new resource, and returns its number. They count up from 0. */
size_t open_resource(gca_resource *field, size_t bytes);
void close_resource(const gca_resource *field, size_t number);
bool is_closed(size_t number);
void *resource_address(size_t number);
bool leads_to(const gca_resource *field, size_t number);
bool is_released(size_t number);
size_t count_opened(void);
size_t count_released(void);

struct owner {
	struct owner *next;
	gca_resource handle;
	uint32_t number;
};

GCA_TYPE(owner_type, struct owner, next, GCA_RESOURCE(handle));

struct owner *new_owner(size_t bytes);
/* Whether it has its own resource, which is open. */
bool owns(const struct owner *owner);

/* Puts @count new owners at the head of the list in *@slot. */
void add_owners(void **slot, size_t count);
/* Keeps one in @period, at random. */
size_t thin_out(void **slot, size_t period);
/* Requires each to own its resource. */
size_t count_owners(const struct owner *first);

/* With automatic roots, stale words may keep a few resources, and their segments. */
size_t stale_allowance(enum gca_roots roots);

#endif /* SELFTESTS_LIBRARY_LEDGER_H */
