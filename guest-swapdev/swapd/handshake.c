// SPDX-License-Identifier: GPL-2.0-or-later
/* The fixed newstyle handshake. There is one export, and its name is empty. */
#include "wire.h"

#define HANDSHAKE_FLAGS (NBD_FLAG_FIXED_NEWSTYLE | NBD_FLAG_NO_ZEROES)
/* Nothing is kept back from other clients or outlives the server, so a flush has nothing to do. */
#define EXPORT_FLAGS                                                                               \
	(NBD_FLAG_HAS_FLAGS | NBD_FLAG_SEND_FLUSH | NBD_FLAG_SEND_FUA | NBD_FLAG_SEND_TRIM |       \
	 NBD_FLAG_SEND_WRITE_ZEROES | NBD_FLAG_CAN_MULTI_CONN)

struct option {
	u32 type;
	u32 bytes;
	const u8 *data;
};

/* The caller adds the @bytes that follow. */
static void reply(struct session *session, const struct option *option, u32 type, u32 bytes)
{
	wire_put(session, NBD_OPTION_REPLY_MAGIC, 8);
	wire_put(session, option->type, 4);
	wire_put(session, type, 4);
	wire_put(session, bytes, 4);
}

static enum session_need decline(struct session *session, const struct option *option, u32 error,
				 const char *message)
{
	reply(session, option, error, strlen(message));
	wire_put_bytes(session, message, strlen(message));
	return SESSION_NOTHING;
}

static void put_export(struct session *session)
{
	wire_put(session, disk_bytes(session->disk), 8);
	wire_put(session, EXPORT_FLAGS, 2);
}

static enum session_need on_export_name(struct session *session, const struct option *option)
{
	static const u8 padding[NBD_EXPORT_PADDING];

	if (option->bytes)
		return session_end(session, "it named an export; leave the name empty");
	put_export(session);
	if (session->wants_padding)
		wire_put_bytes(session, padding, sizeof(padding));
	session->step = request_step;
	return SESSION_NOTHING;
}

static enum session_need on_list(struct session *session, const struct option *option)
{
	if (option->bytes)
		return decline(session, option, NBD_REP_ERR_INVALID, "this option takes no data");
	reply(session, option, NBD_REP_SERVER, 4);
	wire_put(session, 0, 4);
	reply(session, option, NBD_REP_ACK, 0);
	return SESSION_NOTHING;
}

/* A name and a list of 16-bit questions, each after its length. */
static bool info_is_well_formed(const struct option *option)
{
	u64 list_at;

	if (option->bytes < 6)
		return false;
	list_at = 4 + wire_get(option->data, 4) + 2;
	return list_at <= option->bytes &&
	       list_at + 2 * wire_get(option->data + list_at - 2, 2) == option->bytes;
}

/* The block sizes are sent even to a client that did not ask for them. */
static enum session_need on_info(struct session *session, const struct option *option)
{
	if (!info_is_well_formed(option))
		return decline(session, option, NBD_REP_ERR_INVALID, "the lengths do not add up");
	if (wire_get(option->data, 4))
		return decline(session, option, NBD_REP_ERR_UNKNOWN,
			       "there is one export; leave its name empty");

	reply(session, option, NBD_REP_INFO, 12);
	wire_put(session, NBD_INFO_EXPORT, 2);
	put_export(session);

	reply(session, option, NBD_REP_INFO, 14);
	wire_put(session, NBD_INFO_BLOCK_SIZE, 2);
	wire_put(session, 1, 4);
	wire_put(session, ZSTORE_PAGE_SIZE, 4);
	wire_put(session, SESSION_MAX_PAYLOAD, 4);

	reply(session, option, NBD_REP_ACK, 0);
	if (option->type == NBD_OPT_GO)
		session->step = request_step;
	return SESSION_NOTHING;
}

static enum session_need serve_option(struct session *session, const struct option *option)
{
	switch (option->type) {
	case NBD_OPT_EXPORT_NAME:
		return on_export_name(session, option);
	case NBD_OPT_ABORT:
		reply(session, option, NBD_REP_ACK, 0);
		return session_end(session, NULL);
	case NBD_OPT_LIST:
		return on_list(session, option);
	case NBD_OPT_INFO:
	case NBD_OPT_GO:
		return on_info(session, option);
	default:
		return decline(session, option, NBD_REP_ERR_UNSUP, "this option is not supported");
	}
}

static enum session_need option_step(struct session *session)
{
	const u8 *head = wire_peek(session, NBD_OPTION_SIZE);
	struct option option;

	if (!head)
		return SESSION_INPUT;
	if (wire_get(head, 8) != NBD_OPTION_MAGIC)
		return session_end(session, "it sent something other than an NBD option");
	option.type = wire_get(head + 8, 4);
	option.bytes = wire_get(head + 12, 4);
	option.data = head + NBD_OPTION_SIZE;
	if (option.bytes > SESSION_MAX_OPTION)
		return session_end(session, "it sent an option above the limit of 8 KiB");
	if (!wire_take(session, NBD_OPTION_SIZE + option.bytes))
		return SESSION_INPUT;
	return serve_option(session, &option);
}

static enum session_need flags_step(struct session *session)
{
	const u8 *field = wire_take(session, 4);
	u32 flags;

	if (!field)
		return SESSION_INPUT;
	flags = wire_get(field, 4);
	if (flags & ~HANDSHAKE_FLAGS)
		return session_end(session, "it did not answer the greeting as an NBD client does");
	session->wants_padding = !(flags & NBD_FLAG_NO_ZEROES);
	session->step = option_step;
	return SESSION_NOTHING;
}

void handshake_begin(struct session *session)
{
	wire_put(session, NBD_MAGIC, 8);
	wire_put(session, NBD_OPTION_MAGIC, 8);
	wire_put(session, HANDSHAKE_FLAGS, 2);
	session->step = flags_step;
}
