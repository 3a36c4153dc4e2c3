/* SPDX-License-Identifier: MIT */
/* Getting along with Valgrind and AddressSanitizer. Without them, all is inert. */
#ifndef BASE_TOOLS_H
#define BASE_TOOLS_H

#include "base/image.h"

bool tools_under_valgrind(void);

/* Brackets accesses that Memcheck would wrongly report. */
void tools_mute(bool muted);

/* Visits @extent so that Memcheck minds neither its holes nor its unset words. */
void tools_visit_unchecked(struct extent extent, extent_visitor *visit,
			   void *context);

/* Where ASan keeps the caller's locals to catch a use after return, or NULL. */
void *tools_fake_stack(void);

/* Visits the frames of @fake_stack that words in @stack lead to. */
void tools_visit_fake_frames(void *fake_stack, struct extent stack,
			     extent_visitor *visit, void *context);

#endif
