// SPDX-License-Identifier: GPL-2.0
/* Uses the header, and each of its field forms, from C++. */
#include "cxx_client.h"

namespace
{

template <typename Value> struct cell {
	cell *next;
	Value value;
};

using number = cell<long>;

struct span {
	char *begin, *cursor, *end;
	void *pair[2];
	void *weak, *key, *value;
	number *items[];
};

void trace_number(gca_tracer *tracer, void *object, size_t size)
{
	gca_trace(tracer, &static_cast<number *>(object)->next);
}

GCA_TRACED_TYPE(number_type, trace_number, GCA_HEAP_ONLY, number);
GCA_TYPE(span_type, span, GCA_RAW(begin), GCA_WITHIN(cursor, begin),
	 GCA_END(end), pair, GCA_WEAK(weak), GCA_EPHEMERON(key, value),
	 GCA_TAIL(items));

} // namespace

long cxx_sum(gca_arena *heap, long count)
{
	const gca_scope scope = gca_scope_open(heap);
	void **handle = gca_handle(heap, gca_new_array(heap, &span_type, 1));
	auto list = [handle]() -> number *& {
		return static_cast<span *>(*handle)->items[0];
	};
	long sum = 0;

	for (long value = 1; value <= count; value++) {
		auto *head = static_cast<number *>(gca_new(heap, &number_type));

		*head = { list(), value };
		list() = head;
	}
	gca_collect(heap, GCA_COMPACT);
	for (const number *each = list(); each; each = each->next)
		sum += each->value;
	gca_scope_close(heap, scope);
	return sum;
}
