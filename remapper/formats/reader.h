/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the readers of the map formats share. Private to the library. */
#ifndef ZEBRAM_REMAPPER_READER_H
#define ZEBRAM_REMAPPER_READER_H

#include "remapper/format.h"

#define PROFILE_MAGIC "zebram-map"
#define PROFILE_VERSION 1
#define BLANKS " \t\r\v\f"

/* A format's reader fills in a blank map, which map_read() then finishes. It may change @text. */
bool profile_recognize(const char *text);
int profile_read(struct map *map, char *text, struct remap_error *error);
bool msys_recognize(const char *text);
int msys_read(struct map *map, char *text, struct remap_error *error);
bool registers_recognize(const char *text);
int registers_read(struct map *map, char *text, struct remap_error *error);
bool blacksmith_recognize(const char *text);
int blacksmith_read(struct map *map, char *text, struct remap_error *error);
bool msys_2016_recognize(const char *text);
int msys_2016_read(struct map *map, char *text, struct remap_error *error);
bool dramdig_recognize(const char *text);
int dramdig_read(struct map *map, char *text, struct remap_error *error);
bool amdre_recognize(const char *text);
int amdre_read(struct map *map, char *text, struct remap_error *error);
bool masks_recognize(const char *text);
int masks_read(struct map *map, char *text, struct remap_error *error);

int registers_decode(struct map *map, const struct dump *dump, struct remap_error *error);
int profile_read_parameters(struct map *map, const char *parameters, struct remap_error *error);

/* The next line that says something, without its comment, or NULL. @number follows it. */
char *reader_line(char **text, unsigned int *number);
unsigned int reader_line_at(const char *text, const char *place);

/* Returns @err, which if it is one was caused by @line. */
int reader_blame(int err, unsigned int line, struct remap_error *error);

/* As much of @from as a line of a profile can hold. */
void reader_copy_text(char to[MAP_TEXT_BYTES], const char *from);

int reader_add_mask(struct map *map, enum map_field field, uint64_t mask, unsigned int line,
		    struct remap_error *error);

/* The first character that is neither white space nor in a comment. */
const char *reader_skip(const char *text);

/*
 * What follows @words on the first line of @text, or NULL. @words is in lower case and has no
 * blanks, so that neither the case nor the spacing of the text matters.
 */
const char *reader_after_words(const char *text, const char *words);

/* Whether any line has @words outside a comment. */
bool reader_has_words(const char *text, const char *words);

/* Cuts the white space off both ends, in place. */
char *reader_trim(char *text);

/* size_read() of @word, with an error for the user. */
int reader_number(const char *word, int base, uint64_t *value, struct remap_error *error);

/* Overwrites comments that start with '#', since json-c knows only those of C. */
void reader_blank_comments(char *text);

/* Parses @text as one JSON object, for json_object_put(). */
struct json_object;
int reader_json(const char *text, struct json_object **object, struct remap_error *error);

int reader_add_remap(struct map *map, struct view_step step, struct remap_error *error);

/* Adds "if (parity(row & test)) row ^= flip". */
int reader_add_xor(struct map *map, uint64_t test, uint64_t flip, struct remap_error *error);

/* Takes an address bit's number off the front of @text, into @mask. */
int terms_add_bit(char **text, uint64_t *mask, struct remap_error *error);
int terms_check_mask(uint64_t mask, struct remap_error *error);
int terms_add_mask(struct map_function *function, uint64_t mask, struct remap_error *error);

/* "7^14 15 18-33" */
int terms_read_function(struct map_function *function, char *text, struct remap_error *error);

/* Adds "START BYTES FIRST[-LAST] [GROUP]" to the map's table. */
int terms_read_run(struct map *map, char *text, struct remap_error *error);

#endif
