// SPDX-License-Identifier: GPL-2.0
/*
 * A server with a large catalogue that rarely changes. Each short request reads
 * an item, builds a reply and drops it; a few also change the item's price.
 */
#include <string.h>

#include "../workload.h"

/* With its name, its price and its slot in the index an item takes 104 bytes. */
enum { ITEMS = (256 << 20) / 104, NAME_BYTES = 32 };
enum { REQUESTS = 2000000, REPLY_LINES = 32, UPDATE_EVERY = 1000 };

struct price {
	struct item *item;
	uint64_t amount;
};

struct item {
	struct item *parent, *previous;
	struct price *price;
	char *name;
	uint64_t number, sales;
};

struct line {
	struct line *next;
	const struct item *item;
	uint64_t quantity, cost;
};

GCA_TYPE(price_type, struct price, item);
GCA_TYPE(item_type, struct item, parent, previous, price, name);
GCA_TYPE(line_type, struct line, next, item);

static void set_price(struct item *item, uint64_t amount)
{
	struct price *price = NEW(price_type);

	*price = (struct price){ item, amount };
	discard(item->price);
	item->price = price;
}

static struct item **load_catalogue(size_t count)
{
	struct item **items = NEW_POINTERS(count);

	for (size_t i = 0; i < count; i++) {
		struct item *item = NEW(item_type);

		item->number = i;
		item->parent = items[i / 2];
		item->previous = i ? items[i - 1] : NULL;
		item->name =
			memset(NEW_BYTES(NAME_BYTES), (uint8_t)i, NAME_BYTES);
		set_price(item, i);
		items[i] = item;
	}
	return items;
}

static uint64_t quote(const struct item *item)
{
	uint64_t amount = item->price->amount, total = 0;
	struct line *reply = NULL;

	for (uint64_t quantity = 1; quantity <= REPLY_LINES; quantity++) {
		struct line *line = NEW(line_type);

		*line = (struct line){ reply, item, quantity,
				       quantity * amount };
		reply = line;
	}
	while (reply) {
		struct line *line = reply;

		total += line->cost;
		reply = line->next;
		discard(line);
	}
	CHECK(total == amount * (REPLY_LINES * (REPLY_LINES + 1) / 2));
	return total;
}

uint64_t workload_run(void)
{
	size_t count = scaled(ITEMS);
	struct item **items = load_catalogue(count);
	uint64_t quoted = 0;

	for (size_t i = scaled(REQUESTS); i; i--) {
		struct item *item = items[below(scramble(i), count)];

		quoted += quote(item);
		if (i % UPDATE_EVERY == 0)
			set_price(item, item->number + ++item->sales);
	}
	for (size_t i = 0; i < count; i++) {
		const struct item *item = items[i];

		CHECK(item->number == i && (uint8_t)*item->name == (uint8_t)i);
		CHECK(item->price->item == item);
		CHECK(item->price->amount == i + item->sales);
	}
	return quoted;
}
