// SPDX-License-Identifier: MIT
#include "collector/wrappers.h"

#include "base/pool.h"
#include "collector/arena.h"
#include "collector/reaper.h"

pthread_mutex_t export_lock = SHORT_LOCK_INITIALIZER;

/* In a group, this is how a trace crosses to another arena. */
static void trace_wrapper(gca_tracer *tracer, void *object, size_t size)
{
	struct export *export = ((const struct wrapper *)object)->export;
	struct group *group = arena_of((uintptr_t)object)->group;

	(void)tracer;
	(void)size;
	/* Relaxed: the list is read once all markers have finished. */
	if (group && export &&
	    __atomic_compare_exchange_n(&export->awaited_by,
					&(struct group *){ group }, NULL, false,
					__ATOMIC_RELAXED, __ATOMIC_RELAXED))
		export->next_reached = __atomic_exchange_n(
			&group->reached, export, __ATOMIC_RELAXED);
}

static struct gca_type_cache wrapper_cache;
static const struct gca_field wrapper_fields[] = {
	{ .name = "target", .kind = GCA_FIELD_RAW, .size = WORD_BYTES },
	{ 0 }
};

const gca_type wrapper_type = { "wrapper",	sizeof(struct wrapper),
				WORD_BYTES,	wrapper_fields,
				&wrapper_cache, trace_wrapper,
				GCA_HEAP_ONLY };

size_t wrapper_key(void)
{
	/* Relaxed: as in the allocation fast path. */
	if (!__atomic_load_n(&wrapper_cache.single_key, __ATOMIC_RELAXED)) {
		critical_enter();
		layout_register(&wrapper_type, false);
		critical_leave();
	}
	return __atomic_load_n(&wrapper_cache.single_key, __ATOMIC_RELAXED);
}

void export_share(struct export *export)
{
	pthread_mutex_lock(&export_lock);
	export->references++;
	export->roots++;
	if (export->arena)
		export->arena->export_roots++;
	pthread_mutex_unlock(&export_lock);
}

struct export *export_take(gca_arena *arena, uintptr_t target)
{
	struct map_entry *entry = aged_map_renew(&arena->exports, target);
	struct export *export;

	if (!entry)
		return NULL;
	if (!entry->value)
		entry->value = (uintptr_t)pool_alloc(sizeof(*export));
	export = (struct export *)entry->value;
	if (!export) {
		aged_map_remove(&arena->exports, entry);
		return NULL;
	}
	if (!export->arena)
		*export = (struct export){ .target = target, .arena = arena };
	export_share(export);
	return export;
}

static void unroot(struct export *export, enum reference kind)
{
	export->roots--;
	if (export->arena && !--export->arena->export_roots)
		reaper_notice(export->arena, kind == REFERENCE_FOREIGN);
}

/* While it has an arena, that one's next collection frees it. */
static void free_if_unused(struct export *export)
{
	if (!export->arena && !export->references)
		pool_free(export, sizeof(*export));
}

void export_drop(struct export *export, enum reference kind)
{
	pthread_mutex_lock(&export_lock);
	if (kind != REFERENCE_LOCAL)
		unroot(export, kind);
	export->references--;
	free_if_unused(export);
	pthread_mutex_unlock(&export_lock);
}

gca_arena *export_arena(const struct export *export)
{
	/* Relaxed: the program orders a destruction before the uses that see it. */
	return __atomic_load_n(&export->arena, __ATOMIC_RELAXED);
}

struct wrapper *wrappers_find(const gca_compartment *compartment,
			      const struct export *export)
{
	const struct map_entry *entry =
		map_find(&compartment->wrappers, (uintptr_t) export);

	return entry ? (struct wrapper *)entry->value : NULL;
}

bool wrappers_add(gca_compartment *compartment, struct wrapper *wrapper,
		  struct export *export)
{
	gca_arena *arena = compartment->arena;
	struct map *table = &compartment->wrappers;

	if (!map_grow(table, table->count + 1) ||
	    !aged_map_renew(&arena->wrappers, (uintptr_t)wrapper))
		return false;
	map_insert(table, (uintptr_t) export, (uintptr_t)wrapper);
	wrapper->export = export;
	if (export_arena(export) == arena) {
		wrapper->local_target = (void *)export->target;
		pthread_mutex_lock(&export_lock);
		unroot(export, REFERENCE_PASSING);
		pthread_mutex_unlock(&export_lock);
	}
	return true;
}

static void let_go(const struct wrapper *wrapper)
{
	export_drop(wrapper->export, wrapper->local_target ? REFERENCE_LOCAL :
							     REFERENCE_FOREIGN);
}

static void unlist(gca_compartment *compartment, const struct wrapper *wrapper)
{
	struct map *table = &compartment->wrappers;

	map_remove(table, map_find(table, (uintptr_t)wrapper->export));
	let_go(wrapper);
}

void wrappers_cut(gca_compartment *compartment, struct wrapper *wrapper)
{
	struct aged_map *all = &compartment->arena->wrappers;

	if (!wrapper->export)
		return;
	aged_map_remove(all, aged_map_find(all, (uintptr_t)wrapper));
	unlist(compartment, wrapper);
	*wrapper = (struct wrapper){ 0 };
}

static void count_in_group(void *group, struct map_entry *entry)
{
	const struct wrapper *wrapper = (const struct wrapper *)entry->key;
	struct export *export = wrapper->export;

	if (wrapper->local_target)
		return;
	pthread_mutex_lock(&export_lock);
	if (export->arena && export->arena->group == group) {
		export->roots_in_group++;
		export->awaited_by = group;
	}
	pthread_mutex_unlock(&export_lock);
}

void wrappers_count_in_group(gca_arena *arena)
{
	aged_map_visit(&arena->wrappers, true, count_in_group, arena->group);
}

static void trace_if_root(void *trace, struct map_entry *entry)
{
	struct export *export = (struct export *)entry->value;
	/* Relaxed: only those who have a root already can add one during a stop. */
	size_t roots = __atomic_load_n(&export->roots, __ATOMIC_RELAXED);

	if (roots > export->roots_in_group)
		trace_address(trace, export->target);
	export->roots_in_group = 0;
}

void wrappers_trace_roots(gca_arena *arena, struct trace *trace, bool full)
{
	aged_map_visit(&arena->exports, full, trace_if_root, trace);
}

static enum fate judge_wrapper(void *heap, struct map_entry *entry)
{
	gca_compartment *compartment =
		compartment_of(page_of(heap, entry->key));
	enum fate fate = trace_fate(heap, &entry->key);
	const struct wrapper *wrapper = (const struct wrapper *)entry->key;

	if (fate == FATE_DROPPED)
		unlist(compartment, wrapper);
	else
		map_find(&compartment->wrappers, (uintptr_t)wrapper->export)
			->value = entry->key;
	return fate;
}

/* The wrappers that still have it are cut by that. */
static void disown(struct export *export)
{
	pthread_mutex_lock(&export_lock);
	export->arena->export_roots -= export->roots;
	__atomic_store_n(&export->arena, NULL, __ATOMIC_RELAXED);
	free_if_unused(export);
	pthread_mutex_unlock(&export_lock);
}

static enum fate judge_export(void *heap, struct map_entry *entry)
{
	struct export *export = (struct export *)entry->value;
	/* Relaxed: the count cannot rise from zero during a stop. */
	bool used = __atomic_load_n(&export->references, __ATOMIC_RELAXED);
	enum fate fate = used ? trace_fate(heap, &entry->key) : FATE_DROPPED;

	export->target = entry->key;
	export->awaited_by = NULL;
	if (fate == FATE_DROPPED)
		disown(export);
	return fate;
}

bool wrappers_age(gca_arena *arena, bool full)
{
	bool complete = aged_map_sift(&arena->wrappers, full, judge_wrapper,
				      &arena->heap);

	complete &= aged_map_sift(&arena->exports, full, judge_export,
				  &arena->heap);
	return complete;
}

static void drop_wrapper(void *unused, struct map_entry *entry)
{
	(void)unused;
	let_go((const struct wrapper *)entry->key);
}

static void drop_export(void *unused, struct map_entry *entry)
{
	(void)unused;
	disown((struct export *)entry->value);
}

void wrappers_destroy(gca_arena *arena)
{
	aged_map_visit(&arena->wrappers, true, drop_wrapper, NULL);
	aged_map_destroy(&arena->wrappers);
	aged_map_visit(&arena->exports, true, drop_export, NULL);
	aged_map_destroy(&arena->exports);
}
