// SPDX-License-Identifier: MIT
#include "libgc/weak.h"

#include <errno.h>

#include "base/pool.h"
#include "libgc/log.h"

struct toggle {
	void *object; /* a long link */
	bool strong;
	struct toggle *next;
};

static struct toggle *toggles;
static GC_toggleref_func judge_toggle;

LOCKED_ACCESSORS(GC_toggleref_func, toggleref_func, judge_toggle)

static int status_of(int error)
{
	switch (error) {
	case 0:
		return GC_SUCCESS;
	case EEXIST:
		return GC_DUPLICATE;
	case ENOENT:
		return GC_NOT_FOUND;
	default:
		return GC_NO_MEMORY;
	}
}

static uintptr_t checked(void **link)
{
	if (!link || (uintptr_t)link % WORD_BYTES)
		log_fatal("%p cannot be a disappearing link", (void *)link);
	return (uintptr_t)link;
}

/* What is not in the heap never dies, which the collector knows. */
static int add(enum link_kind kind, void **link, const void *target)
{
	uintptr_t address = checked(link);
	struct object object;
	int error;

	if (GC_find_leak)
		return GC_UNIMPLEMENTED;
	if (!front_find(target, &object))
		object.start = (uintptr_t)target;
	error = links_add(&front_lock()->links[kind], address, object.start);
	front_unlock();
	return status_of(error);
}

static int move(enum link_kind kind, void **from, void **to)
{
	uintptr_t address = checked(to);
	int error = ENOENT;

	if (from) {
		error = links_move(&front_lock()->links[kind], (uintptr_t)from,
				   address);
		front_unlock();
	}
	return status_of(error);
}

static int drop(enum link_kind kind, void **link)
{
	int error = ENOENT;

	if (link) {
		error = links_remove(&front_lock()->links[kind],
				     (uintptr_t)link);
		front_unlock();
	}
	return !error;
}

EXPORT int GC_general_register_disappearing_link(void **link,
						 const void *object)
{
	return add(LINK_SHORT, link, object);
}

EXPORT int GC_register_disappearing_link(void **link)
{
	if (!GC_is_heap_ptr(link))
		log_fatal("%s: %p is in no object", __func__, (void *)link);
	return add(LINK_SHORT, link, link);
}

EXPORT int GC_move_disappearing_link(void **from, void **to)
{
	return move(LINK_SHORT, from, to);
}

EXPORT int GC_unregister_disappearing_link(void **link)
{
	return drop(LINK_SHORT, link);
}

EXPORT int GC_register_long_link(void **link, const void *object)
{
	return add(LINK_LONG, link, object);
}

EXPORT int GC_move_long_link(void **from, void **to)
{
	return move(LINK_LONG, from, to);
}

EXPORT int GC_unregister_long_link(void **link)
{
	return drop(LINK_LONG, link);
}

static int add_toggle(void *object, bool strong)
{
	struct toggle *toggle = pool_alloc(sizeof(*toggle));

	if (!toggle ||
	    add(LINK_LONG, &toggle->object, object) == GC_NO_MEMORY) {
		pool_free(toggle, sizeof(*toggle));
		return GC_NO_MEMORY;
	}
	*toggle = (struct toggle){ object, strong, toggles };
	toggles = toggle;
	return GC_SUCCESS;
}

EXPORT int GC_toggleref_add(void *object, int strong)
{
	int status;

	front_lock();
	status = judge_toggle ? add_toggle(object, strong) : GC_SUCCESS;
	front_unlock();
	return status;
}

void weak_update_toggles(void)
{
	for (struct toggle **next = &toggles; *next && judge_toggle;) {
		struct toggle *toggle = *next;
		GC_ToggleRefStatus status =
			toggle->object ? judge_toggle(toggle->object) :
					 GC_TOGGLE_REF_DROP;

		if (status == GC_TOGGLE_REF_DROP) {
			*next = toggle->next;
			drop(LINK_LONG, &toggle->object);
			pool_free(toggle, sizeof(*toggle));
		} else {
			toggle->strong = status == GC_TOGGLE_REF_STRONG;
			next = &toggle->next;
		}
	}
}

void weak_pin_toggles(struct trace *trace)
{
	for (struct toggle *toggle = toggles; toggle; toggle = toggle->next) {
		if (toggle->strong)
			trace_pin(trace, (uintptr_t)toggle->object);
	}
}
