// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "input/size.h"

#define DIGITS "0123456789"

static const char units[] = "KMGT";

/* Returns the bytes that @suffix stands for, or 0 if it is no unit. */
static uint64_t unit_bytes(const char *suffix)
{
	const char *unit;

	suffix += strspn(suffix, " \t");
	if (!*suffix || strcasecmp(suffix, "B") == 0)
		return 1;
	unit = strchr(units, toupper((unsigned char)*suffix));
	if (!unit)
		return 0;
	suffix++;
	if (toupper((unsigned char)*suffix) == 'I')
		suffix++;
	if (*suffix && strcasecmp(suffix, "B") != 0)
		return 0;
	return KIB << 10 * (unit - units);
}

/* Multiplies @unit by 0.@digits in integers, from the last digit, so that nothing is lost. */
static uint64_t fraction_of(uint64_t unit, const char *digits, size_t count)
{
	uint64_t bytes = 0;

	while (count--)
		bytes = (bytes + (digits[count] - '0') * unit) / 10;
	return bytes;
}

int size_read(const char *text, int base, uint64_t *bytes)
{
	const char *fraction = "";
	uint64_t number, unit;
	size_t places = 0;
	char *rest;

	if (!isdigit((unsigned char)*text))
		return -EINVAL;
	if (strncasecmp(text, "0x", 2) == 0)
		base = 16;
	errno = 0;
	number = strtoull(text, &rest, base);
	if (errno)
		return -ERANGE;
	if (base != 16 && rest[0] == '.' && isdigit((unsigned char)rest[1])) {
		fraction = rest + 1;
		places = strspn(fraction, DIGITS);
		rest += 1 + places;
	}
	unit = unit_bytes(rest);
	if (!unit || (places && unit < GIB))
		return -EINVAL;
	if (number > UINT64_MAX / unit)
		return -ERANGE;
	*bytes = number * unit + fraction_of(unit, fraction, places);
	return 0;
}

struct size_text size_format(uint64_t bytes)
{
	struct size_text out;
	unsigned int unit = 0;
	double value = (double)bytes / KIB;

	for (; value >= KIB && units[unit + 1]; unit++)
		value /= KIB;
	if (bytes < KIB)
		snprintf(out.text, sizeof(out.text), "%u bytes", (unsigned int)bytes);
	else
		snprintf(out.text, sizeof(out.text), "%.4g %ciB", value, units[unit]);
	return out;
}
