/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Versioned "key = value" text, the syntax of host.conf and of labels. */
#ifndef ZEBRAM_CORE_KEYFILE_H
#define ZEBRAM_CORE_KEYFILE_H

#include "core/error.h"

struct setting {
	const char *key;
	/* @where is "TITLE:LINE: KEY", for errors. */
	bool (*parse)(const char *where, const char *value, void *target, GError **error);
	void *target;
	bool repeats;
	bool required;
};

/*
 * Gives each line of @text to its entry in @settings, which has at most 32 and
 * ends with an empty one. Case, spacing and quotes around a value do not matter,
 * and a "#" that starts a word starts a comment. A version above @version is
 * reported before anything else, since it explains the rest.
 */
bool settings_parse(const char *title, const char *text, unsigned int version,
		    const struct setting *settings, GError **error);

/* Parsers for a char * and an unsigned int. */
bool setting_text(const char *where, const char *value, void *target, GError **error);
bool setting_number(const char *where, const char *value, void *target, GError **error);

/* Replaces @path atomically, with a file that all can read. */
bool settings_write(const char *path, const char *text, size_t length, GError **error);

#endif
