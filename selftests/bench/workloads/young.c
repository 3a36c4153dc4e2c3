// SPDX-License-Identifier: GPL-2.0
/* Everything dies young: short lists are built, mapped, summed and dropped. */
#include "../workload.h"

enum { LISTS = 2000000, MAX_LENGTH = 100 };

struct number {
	struct number *next;
	uint64_t value;
};

struct square {
	struct square *next;
	struct number *root;
	uint64_t value;
};

GCA_TYPE(number_type, struct number, next);
GCA_TYPE(square_type, struct square, next, root);

static struct number *count_to(uint64_t last)
{
	struct number *list = NULL;

	for (uint64_t value = 1; value <= last; value++) {
		struct number *number = NEW(number_type);

		*number = (struct number){ list, value };
		list = number;
	}
	return list;
}

static struct square *square_each(struct number *numbers)
{
	struct square *list = NULL;

	for (struct number *root = numbers; root; root = root->next) {
		struct square *square = NEW(square_type);

		*square = (struct square){ list, root,
					   root->value * root->value };
		list = square;
	}
	return list;
}

static uint64_t sum_cubes_and_drop(struct square *list)
{
	uint64_t sum = 0;

	while (list) {
		struct square *square = list;

		sum += square->value * square->root->value;
		list = square->next;
		discard(square->root);
		discard(square);
	}
	return sum;
}

uint64_t workload_run(void)
{
	uint64_t total = 0;

	for (size_t i = scaled(LISTS); i; i--) {
		uint64_t length = 1 + below(scramble(i), MAX_LENGTH);
		uint64_t triangle = length * (length + 1) / 2;
		uint64_t sum =
			sum_cubes_and_drop(square_each(count_to(length)));

		CHECK(sum == triangle * triangle);
		total += sum;
	}
	return total;
}
