/* SPDX-License-Identifier: MIT */
/* The GC_* environment variables. A bad value is reported, and then ignored. */
#ifndef LIBGC_ENVIRONMENT_H
#define LIBGC_ENVIRONMENT_H

/* Those that apply before the arena exists, and after. */
void environment_read_early(void);
void environment_read_late(void);

#endif
