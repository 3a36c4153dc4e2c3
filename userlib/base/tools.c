// SPDX-License-Identifier: MIT
#include "base/tools.h"

#include "base/cpu.h"

enum valgrind_request {
	RUNNING_ON_VALGRIND = 0x1001,
	CHANGE_ERROR_DISABLEMENT = 0x1801,
	MAKE_MEMORY_DEFINED = 'M' << 24 | 'C' << 16 | 2
};

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's own interface */
__attribute__((weak, visibility("default"))) void *
__asan_get_current_fake_stack(void);
__attribute__((weak, visibility("default"))) void *
__asan_addr_is_in_fake_stack(void *fake_stack, void *address, void **start,
			     void **end);
/* NOLINTEND(bugprone-reserved-identifier) */

bool tools_under_valgrind(void)
{
	return cpu_ask_valgrind(RUNNING_ON_VALGRIND, 0, 0);
}

void tools_mute(bool muted)
{
	cpu_ask_valgrind(CHANGE_ERROR_DISABLEMENT, muted ? 1 : UINTPTR_MAX, 0);
}

/* It is a copy that is declared defined, so the program's own errors still show. */
void tools_visit_unchecked(struct extent extent, extent_visitor *visit,
			   void *context)
{
	uintptr_t at = align_up(extent.start, WORD_BYTES);
	uintptr_t copy[64];

	if (!tools_under_valgrind()) {
		visit(context, extent);
		return;
	}
	tools_mute(true);
	while (at + WORD_BYTES <= extent.end) {
		size_t count = 0;

		for (;
		     count < ARRAY_SIZE(copy) && at + WORD_BYTES <= extent.end;
		     at += WORD_BYTES)
			copy[count++] = *(const word_t *)at;
		cpu_ask_valgrind(MAKE_MEMORY_DEFINED, (uintptr_t)copy,
				 sizeof(copy));
		visit(context, (struct extent){ (uintptr_t)copy,
						(uintptr_t)&copy[count] });
	}
	tools_mute(false);
}

void *tools_fake_stack(void)
{
	return __asan_get_current_fake_stack ? __asan_get_current_fake_stack() :
					       NULL;
}

void tools_visit_fake_frames(void *fake_stack, struct extent stack,
			     extent_visitor *visit, void *context)
{
	for (uintptr_t at = align_up(stack.start, WORD_BYTES);
	     fake_stack && at + WORD_BYTES <= stack.end; at += WORD_BYTES) {
		void *start, *end;

		if (__asan_addr_is_in_fake_stack(fake_stack,
						 (void *)*(const word_t *)at,
						 &start, &end))
			visit(context, (struct extent){ (uintptr_t)start,
							(uintptr_t)end });
	}
}
