// SPDX-License-Identifier: MIT
#include "base/watch.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/os.h"

#define SPINS_PER_CLOCK_READING 8

/* The watch is not touched after the change, which may let it be freed. */
bool watch_replace(struct watch *watch, uint32_t seen, uint32_t value)
{
	uint32_t old = seen;

	while (!__atomic_compare_exchange_n(&watch->word, &old, value, false,
					    __ATOMIC_ACQ_REL,
					    __ATOMIC_ACQUIRE)) {
		if ((old & ~WATCH_SLEEPER) != seen)
			return false;
	}
	if (old & WATCH_SLEEPER)
		syscall(SYS_futex, &watch->word, FUTEX_WAKE_PRIVATE, INT_MAX);
	return true;
}

void watch_add(struct watch *watch, uint32_t amount)
{
	uint32_t seen = watch_read(watch);

	while (!watch_replace(watch, seen, seen + amount))
		seen = watch_read(watch);
}

void watch_clear(struct watch *watch, uint32_t bits)
{
	uint32_t seen = watch_read(watch);

	while (!watch_replace(watch, seen, seen & ~bits))
		seen = watch_read(watch);
}

bool watch_spin(const struct watch *watch, uint32_t seen, uint64_t spin)
{
	uint64_t deadline = os_now() + spin;

	do {
		for (int i = 0; i < SPINS_PER_CLOCK_READING; i++) {
			if (watch_read(watch) != seen)
				return true;
			cpu_relax();
		}
	} while (os_now() < deadline);
	return false;
}

bool watch_wait(struct watch *watch, uint32_t seen, uint64_t spin,
		uint64_t timeout)
{
	struct timespec limit = os_timespec(timeout);
	uint32_t old = seen;

	if (watch_spin(watch, seen, spin))
		return true;
	/* Relaxed: the caller reads the value again. */
	__atomic_compare_exchange_n(&watch->word, &old, seen | WATCH_SLEEPER,
				    false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	return !syscall(SYS_futex, &watch->word, FUTEX_WAIT_PRIVATE,
			seen | WATCH_SLEEPER, timeout ? &limit : NULL) ||
	       errno != ETIMEDOUT;
}
