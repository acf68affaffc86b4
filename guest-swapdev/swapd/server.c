// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each client has exactly one completion to come, and its session is touched only when that
 * has arrived. A client that does not read its replies is not read from, and delays no other.
 */
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "listener.h"
#include "report.h"
#include "ring.h"
#include "scrub.h"
#include "server.h"
#include "session.h"
#include "status.h"
#include "trusted.h"

/* Each client can have two operations in flight, and each other event one. */
#define RING_ENTRIES (4 * SERVER_MAX_CLIENTS)

/* How often the status file and the log catch up. */
#define REPORT_PAUSE_NS 250000000
#define SECOND_NS 1000000000

enum event {
	EVENT_ACCEPTED,
	EVENT_SIGNALLED,
	EVENT_SCRUB_DUE,
	EVENT_REPORT_DUE,
	EVENT_SENT,
	EVENT_RECEIVED,
};

struct client {
	int fd; /* -1 while the place is free */
	struct session session;
};

struct server {
	struct io_uring ring;
	struct disk *disk;
	int listener;
	int signals;
	struct scrub scrub;
	bool once;
	bool done;
	unsigned int places;
	struct client clients[];
};

/* Call this after io_uring_prep_*(), which resets the entry. */
static void tag(struct io_uring_sqe *sqe, enum event event, unsigned int client)
{
	io_uring_sqe_set_data64(sqe, (u64)client << 32 | event);
}

static void await_client(struct server *server)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&server->ring);

	io_uring_prep_accept(sqe, server->listener, NULL, NULL, SOCK_CLOEXEC);
	tag(sqe, EVENT_ACCEPTED, 0);
}

static void await_signal(struct server *server)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&server->ring);

	io_uring_prep_poll_add(sqe, server->signals, POLLIN);
	tag(sqe, EVENT_SIGNALLED, 0);
}

/* The kernel reads @pause when the entry is submitted, so it must outlive this call. */
static void await_time(struct server *server, struct __kernel_timespec *pause, enum event event)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&server->ring);

	io_uring_prep_timeout(sqe, pause, 0, 0);
	tag(sqe, event, 0);
}

static void await_scrub(struct server *server)
{
	static struct __kernel_timespec pause;
	u64 now = plat_now_ns(), left = max(server->scrub.due_ns, now) - now;

	pause = (struct __kernel_timespec){ left / SECOND_NS, left % SECOND_NS };
	await_time(server, &pause, EVENT_SCRUB_DUE);
}

static void await_report(struct server *server)
{
	static struct __kernel_timespec pause = { .tv_nsec = REPORT_PAUSE_NS };

	await_time(server, &pause, EVENT_REPORT_DUE);
}

/*
 * With @then_receive, a complete send is silent and a failed or short one silences the
 * receive. Either way one completion comes, and a request costs one system call.
 */
static void send_output(struct server *server, struct client *client, bool then_receive)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&server->ring);
	struct session *session = &client->session;

	io_uring_prep_send(sqe, client->fd, session->out + session->out_start,
			   session_output_bytes(session), MSG_WAITALL | MSG_NOSIGNAL);
	if (then_receive)
		io_uring_sqe_set_flags(sqe, IOSQE_IO_LINK | IOSQE_CQE_SKIP_SUCCESS);
	tag(sqe, EVENT_SENT, client - server->clients);
}

static void receive_input(struct server *server, struct client *client)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&server->ring);
	struct session *session = &client->session;

	io_uring_prep_recv(sqe, client->fd, session->in + session->in_end,
			   session_input_room(session), 0);
	tag(sqe, EVENT_RECEIVED, client - server->clients);
}

static void drop(struct server *server, struct client *client)
{
	if (client->session.fault)
		say("a client was dropped: %s", client->session.fault);
	close(client->fd);
	client->fd = -1;
	server->done |= server->once;
}

static void advance(struct server *server, struct client *client)
{
	enum session_need need = session_advance(&client->session);

	if (session_output_bytes(&client->session))
		send_output(server, client, need == SESSION_INPUT);
	else if (need == SESSION_END)
		drop(server, client);
	if (need == SESSION_INPUT)
		receive_input(server, client);
}

static void on_transferred(struct server *server, struct client *client, enum event event,
			   int bytes)
{
	struct session *session = &client->session;

	if (bytes <= 0) {
		drop(server, client);
		return;
	}
	if (event == EVENT_SENT) {
		session->out_start += bytes;
	} else {
		session->out_start = session->out_end;
		session->in_end += bytes;
	}
	advance(server, client);
}

static void admit(struct server *server, int fd)
{
	for (unsigned int i = 0; i < server->places; i++) {
		struct client *client = &server->clients[i];

		if (client->fd < 0) {
			client->fd = fd;
			session_start(&client->session, server->disk);
			advance(server, client);
			return;
		}
	}
	say("a client was refused: the limit is %u at once", server->places);
	close(fd);
}

/* A failed accept does not end the server, since connected clients would lose their pages. */
static void on_accepted(struct server *server, int fd)
{
	if (fd >= 0)
		admit(server, fd);
	else
		say("a client could not be accepted: %s", strerror(-fd));
	if (fd >= 0 && server->once)
		listener_close();
	else
		await_client(server);
}

static void on_signalled(struct server *server)
{
	struct signalfd_siginfo signal;

	while (read(server->signals, &signal, sizeof(signal)) == sizeof(signal))
		if (signal.ssi_signo == SIGUSR1)
			report_counters(server->disk->store);
		else
			server->done = true;
	await_signal(server);
}

static void on_scrub_due(struct server *server)
{
	scrub_step(&server->scrub);
	await_scrub(server);
}

static void on_report_due(struct server *server)
{
	status_publish(server->disk->store);
	report_held_back(false);
	await_report(server);
}

static void dispatch(struct server *server, const struct io_uring_cqe *cqe)
{
	enum event event = (u32)cqe->user_data;

	if (event == EVENT_ACCEPTED)
		on_accepted(server, cqe->res);
	else if (event == EVENT_SIGNALLED)
		on_signalled(server);
	else if (event == EVENT_SCRUB_DUE)
		on_scrub_due(server);
	else if (event == EVENT_REPORT_DUE)
		on_report_due(server);
	else
		on_transferred(server, &server->clients[cqe->user_data >> 32], event, cqe->res);
}

static int take_signals(void)
{
	sigset_t signals;
	int fd;

	signal(SIGPIPE, SIG_IGN); /* the log's reader may go */
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (fd < 0)
		die(EXIT_NO, "cannot take signals: %m; raise the limit on open files");
	return fd;
}

struct server *server_new(int listener, bool once)
{
	unsigned int places = once ? 1 : SERVER_MAX_CLIENTS;
	struct server *server = trusted_alloc(sizeof(*server) + places * sizeof(struct client));

	ring_init(&server->ring, RING_ENTRIES);
	server->listener = listener;
	server->signals = take_signals();
	server->once = once;
	server->places = places;
	for (unsigned int i = 0; i < places; i++)
		server->clients[i].fd = -1;
	return server;
}

void server_run(struct server *server, struct disk *disk, u32 scrub_seconds)
{
	bool busy = false;

	server->disk = disk;
	await_client(server);
	await_signal(server);
	await_report(server);
	if (scrub_seconds) {
		scrub_start(&server->scrub, disk->store, scrub_seconds);
		await_scrub(server);
	}
	while (!server->done) {
		struct io_uring_cqe *cqe;

		ring_wait(&server->ring, &busy);
		while (!io_uring_peek_cqe(&server->ring, &cqe)) {
			dispatch(server, cqe);
			io_uring_cqe_seen(&server->ring, cqe);
		}
	}
}
