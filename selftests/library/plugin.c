// SPDX-License-Identifier: GPL-2.0
#include "plugin.h"

void *plugin_statics[PLUGIN_SLOTS];
__thread void *plugin_thread_locals[PLUGIN_SLOTS];
