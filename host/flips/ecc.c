// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "core/file.h"
#include "flips/ecc.h"
#include "flips/record.h"

#define INSTANCE "/sys/kernel/tracing/instances/zebram"
#define SWITCH INSTANCE "/events/ras/mc_event/enable"
#define CONTROLLERS "/sys/devices/system/edac/mc"
#define REMEDY "mount tracefs on /sys/kernel/tracing, and run only one 'zebram flips watch'"

/* For each CPU. It holds about a thousand events, where the default would take 1.4 MiB. */
#define BUFFER_KIB "256"

struct ecc {
	int pipe;
	GString *unread; /* a read may end in the middle of a line */
};

static bool set(const char *path, const char *value, GError **error)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || write(fd, value, strlen(value)) < 0)
		return file_failed(path, REMEDY, error);
	return true;
}

/* An instance that a killed process has left is taken over, with the events that it holds. */
static bool make_instance(GError **error)
{
	if (mkdir(INSTANCE, 0700) && errno != EEXIST)
		return file_failed(INSTANCE, REMEDY, error);
	return set(INSTANCE "/buffer_size_kb", BUFFER_KIB, error) && set(SWITCH, "1", error);
}

struct ecc *ecc_open(GError **error)
{
	struct ecc *ecc;
	int pipe;

	if (!make_instance(error))
		return NULL;
	pipe = open(INSTANCE "/trace_pipe", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (pipe < 0) {
		file_failed(INSTANCE "/trace_pipe", REMEDY, error);
		return NULL;
	}
	ecc = g_new(struct ecc, 1);
	*ecc = (struct ecc){ pipe, g_string_new(NULL) };
	return ecc;
}

void ecc_close(struct ecc *ecc)
{
	close(ecc->pipe);
	rmdir(INSTANCE);
	g_string_free(ecc->unread, true);
	g_free(ecc);
}

/*
 * The line begins with the name of whichever task was interrupted, which any user can choose. That
 * name has at most 15 bytes, too few for the start of this pattern. The rest is the kernel's.
 */
#define EVENT_PATTERN                                                                              \
	": mc_event: (\\d{1,5}) (Corrected|Uncorrected|Deferred|Fatal) errors?:.*"                 \
	" \\(mc:\\d+ location:\\S+ address:0x([0-9a-f]{1,16}) grain:"

bool ecc_parse(const char *line, struct flip *flip)
{
	static GRegex *pattern;
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *count = NULL, *type = NULL, *address = NULL;

	if (!pattern)
		pattern = g_regex_new(EVENT_PATTERN, G_REGEX_RAW, 0, NULL);
	if (!g_regex_match(pattern, line, 0, &match))
		return false;
	count = g_match_info_fetch(match, 1);
	type = g_match_info_fetch(match, 2);
	address = g_match_info_fetch(match, 3);
	*flip = flip_new(FLIP_ECC, g_ascii_strtoull(address, NULL, 16));
	flip->times = MAX(1, g_ascii_strtoull(count, NULL, 10));
	flip->uncorrected = !g_str_equal(type, "Corrected");
	return true;
}

static void take_lines(GString *text, GArray *found)
{
	char *line = text->str, *end;
	struct flip flip;

	for (; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		if (ecc_parse(line, &flip))
			g_array_append_val(found, flip);
	}
	g_string_erase(text, 0, line - text->str);
}

/* In a storm of errors the rest waits in the kernel's buffer, which drops the oldest. */
void ecc_collect(struct ecc *ecc, GArray *found)
{
	char buffer[4096];
	ssize_t bytes;

	while (found->len < RECORD_MAX_FLIPS &&
	       (bytes = read(ecc->pipe, buffer, sizeof(buffer))) > 0)
		take_lines(g_string_append_len(ecc->unread, buffer, bytes), found);
}

bool ecc_is_watched(void)
{
	g_autofree char *state = file_read_value(SWITCH);
	g_autoptr(GDir) folder = g_dir_open(CONTROLLERS, 0, NULL);
	const char *name;

	if (g_strcmp0(state, "1"))
		return false;
	while (folder && (name = g_dir_read_name(folder)))
		if (g_str_has_prefix(name, "mc"))
			return true;
	return false;
}
