// SPDX-License-Identifier: GPL-2.0
/* A library with static data, for the tests of roots. */

void *plugin_slots[256];
