/* SPDX-License-Identifier: MIT */
/*
 * A word that threads can wait on, in a signal handler too. Its lowest bit says
 * that one sleeps; the others are the user's. Loads acquire and changes do both
 * that and release, so a change publishes all that came before it.
 */
#ifndef BASE_WATCH_H
#define BASE_WATCH_H

#include "base/base.h"

#define WATCH_SLEEPER 1U
#define WATCH_ONE 2U

struct watch {
	uint32_t word;
};

static inline uint32_t watch_read(const struct watch *watch)
{
	return __atomic_load_n(&watch->word, __ATOMIC_ACQUIRE) & ~WATCH_SLEEPER;
}

/* All three wake the waiters. The last fails unless the value is @seen. */
void watch_add(struct watch *watch, uint32_t amount);
void watch_clear(struct watch *watch, uint32_t bits);
bool watch_replace(struct watch *watch, uint32_t seen, uint32_t value);

/*
 * Waits for a value other than @seen: busily for @spin nanoseconds, then asleep
 * for @timeout, or for ever if that is zero. Returns false if time ran out.
 */
bool watch_wait(struct watch *watch, uint32_t seen, uint64_t spin,
		uint64_t timeout);

/* Only the busy part. */
bool watch_spin(const struct watch *watch, uint32_t seen, uint64_t spin);

#endif
