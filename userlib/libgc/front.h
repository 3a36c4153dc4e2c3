/* SPDX-License-Identifier: MIT */
/* The one arena behind libgc.so.1, and its allocation lock. */
#ifndef LIBGC_FRONT_H
#define LIBGC_FRONT_H

#include "collector/mutator.h"
#include "libgc/abi.h"

#pragma GCC visibility push(hidden)

struct front {
	gca_arena *arena; /* NULL until first use */
	/* Added to each size, so that a pointer past the end is in the object. */
	size_t extra_bytes;
	int stop_signal;
};

extern struct front front;

/* How often the caller has taken the lock, a collection's own hold included. */
extern __thread unsigned int front_lock_depth;

void front_start(void);

/* Acquire: the arena is set up before it is published. */
static inline gca_arena *front_arena_if_any(void)
{
	return __atomic_load_n(&front.arena, __ATOMIC_ACQUIRE);
}

static inline gca_arena *front_arena(void)
{
	if (unlikely(!front_arena_if_any()))
		front_start();
	return front.arena;
}

/* It nests, since clients call getters both with it and without. */
static inline gca_arena *front_lock(void)
{
	gca_arena *arena = front_arena();

	if (!front_lock_depth++)
		arena_lock(arena);
	return arena;
}

static inline void front_unlock(void)
{
	if (!--front_lock_depth)
		arena_unlock(front.arena);
}

/* Takes any address, at any time. */
static inline bool front_find(const void *address, struct object *object)
{
	gca_arena *arena = front_arena_if_any();

	return arena && object_find(&arena->heap, (uintptr_t)address, object);
}

/* As ACCESSORS, for a callback that must not be running once it is replaced. */
#define LOCKED_ACCESSORS(type, name, variable)                        \
	GETTER(type, name, variable)                                  \
	EXPORT void GC_set_##name(type value)                         \
	{                                                             \
		bool started = front_arena_if_any() && front_lock();  \
		__atomic_store_n(&variable, value, __ATOMIC_RELAXED); \
		if (started)                                          \
			front_unlock();                               \
	}

#pragma GCC visibility pop

#endif
