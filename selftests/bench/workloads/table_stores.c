// SPDX-License-Identifier: GPL-2.0
/*
 * Stores new records at uniformly random places in a large table: the worst
 * case for a barrier that sees whole pages.
 */
#include "../workload.h"

enum { SLOTS = 2000000, STORES = 30000000 };

struct record {
	struct record **table;
	uint64_t step, hash;
};

GCA_TYPE(record_type, struct record, table);

uint64_t workload_run(void)
{
	size_t slots = scaled(SLOTS), stores = scaled(STORES);
	struct record **table = NEW_POINTERS(slots);
	uint64_t sum = 0;

	for (uint64_t step = 0; step < stores; step++) {
		struct record *record = NEW(record_type);
		size_t slot = below(scramble(step), slots);

		*record = (struct record){ table, step, scramble(step) };
		discard(table[slot]);
		table[slot] = record;
	}

	for (size_t slot = 0; slot < slots; slot++) {
		const struct record *record = table[slot];

		if (!record)
			continue;
		CHECK(record->table == table);
		CHECK(record->hash == scramble(record->step));
		CHECK(below(record->hash, slots) == slot);
		sum += record->step;
	}
	return sum;
}
