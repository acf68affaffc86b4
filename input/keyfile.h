/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Versioned "key = value" text: host.conf, throttle.conf, swap.conf, labels and the manifest.
 * GKeyFile cannot read these, since it needs a [group] and knows no comment after a value.
 */
#ifndef ZEBRAM_INPUT_KEYFILE_H
#define ZEBRAM_INPUT_KEYFILE_H

#include <glib.h>
#include <stdbool.h>

struct keyfile_key {
	const char *name; /* with '-', for which a file may have '_' */
	/* @where is "TITLE:LINE: KEY", for errors. Neither string outlives the call. */
	bool (*parse)(const char *where, const char *value, void *target, GError **error);
	void *target;
	bool repeats;
	bool required;
};

/*
 * Gives each line of @text to its entry in @keys, which has at most 32 and ends with an empty one.
 * Case, spacing and quotes around a value do not matter, and a "#" that starts a word starts a
 * comment. A version above @version is reported before anything else, since it explains the rest.
 * The text must have a version, unless @keys has an entry for it, which then decides.
 */
bool keyfile_parse(const char *title, const char *text, unsigned int version,
		   const struct keyfile_key *keys, GError **error);

enum keyfile_flags {
	/* No value holds a "#", so one starts a comment even in the middle of a word. */
	KEYFILE_TIGHT_COMMENTS = 1,
	/* A newer program may have written the text: skip unknown keys, and allow empty values. */
	KEYFILE_SKIP_UNKNOWN = 2,
};

bool keyfile_parse_with(const char *title, const char *text, unsigned int version,
			const struct keyfile_key *keys, unsigned int flags, GError **error);

/* Parsers for a char *, which the caller frees, and for an unsigned int. */
bool keyfile_text(const char *where, const char *value, void *target, GError **error);
bool keyfile_number(const char *where, const char *value, void *target, GError **error);

#endif
