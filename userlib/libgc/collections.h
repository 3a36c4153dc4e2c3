/* SPDX-License-Identifier: MIT */
/* Asking for collections, holding them off, and telling the client of them. */
#ifndef LIBGC_COLLECTIONS_H
#define LIBGC_COLLECTIONS_H

#include "libgc/front.h"

extern const struct hooks collections_hooks;

#endif
