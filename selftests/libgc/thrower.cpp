// SPDX-License-Identifier: GPL-2.0
#include "thrower.h"

#include <new>

#include "libgc_headers.h"

bool throws_bad_alloc(void (*call)(void))
{
	GC_set_oom_fn([](size_t) -> void * { throw std::bad_alloc(); });
	try {
		call();
	} catch (const std::bad_alloc &) {
		return true;
	}
	return false;
}
