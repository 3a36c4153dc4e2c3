// SPDX-License-Identifier: MIT
#include "base/settings.h"

#include <errno.h>
#include <strings.h>

#include "base/report.h"

struct settings settings;

/* An empty value counts as unset, as in the shell. */
static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

static int read_switch(const char *name, bool *on)
{
	static const char *const spellings[] = {
		"0", "1", "off", "on", "false", "true", "no", "yes"
	};
	const char *value = variable(name);

	if (!value)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		if (!strcasecmp(value, spellings[i])) {
			*on = i % 2;
			return 0;
		}
	}
	report("%s is \"%.64s\"; use 1 or 0", name, value);
	return EINVAL;
}

int settings_read(void)
{
	settings.backend = variable("GCARENA_BACKEND");
	settings.learn = true;
	if (read_switch("GCARENA_LEARN", &settings.learn))
		return EINVAL;
	return read_switch("GCARENA_CHECK", &settings.check);
}
