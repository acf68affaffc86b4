// SPDX-License-Identifier: GPL-2.0-or-later
#include "wire.h"

void session_start(struct session *session, struct disk *disk)
{
	memset(session, 0, offsetof(struct session, in));
	session->disk = disk;
	handshake_begin(session);
}

static enum session_need ended_step(struct session *session)
{
	return SESSION_END;
}

enum session_need session_end(struct session *session, const char *fault)
{
	session->fault = fault;
	session->step = ended_step;
	return SESSION_END;
}

/*
 * Moves unread input to the front. It is less than one message or one page of a payload, so the
 * copy is short.
 */
static void make_input_room(struct session *session)
{
	session->in_end -= session->in_start;
	memmove(session->in, session->in + session->in_start, session->in_end);
	session->in_start = 0;
}

enum session_need session_advance(struct session *session)
{
	enum session_need need = SESSION_NOTHING;

	if (!session_output_bytes(session))
		session->out_start = session->out_end = 0;
	while (need == SESSION_NOTHING)
		need = session->out_end < SESSION_BATCH ? session->step(session) : SESSION_ROOM;
	if (need == SESSION_INPUT)
		make_input_room(session);
	return need;
}
