// SPDX-License-Identifier: GPL-2.0-or-later
#include <sched.h>

#include "report.h"
#include "ring.h"

#define ALLOW(operation) { .opcode = IORING_RESTRICTION_SQE_OP, .sqe_op = (operation) }

/* A seccomp filter does not see the operations in a ring, so the ring has its own allow list. */
static const struct io_uring_restriction allowed[] = {
	ALLOW(IORING_OP_ACCEPT),
	ALLOW(IORING_OP_POLL_ADD),
	ALLOW(IORING_OP_RECV),
	ALLOW(IORING_OP_SEND),
	ALLOW(IORING_OP_TIMEOUT),
	{ .opcode = IORING_RESTRICTION_SQE_FLAGS_ALLOWED,
	  .sqe_flags = IOSQE_IO_LINK | IOSQE_CQE_SKIP_SUCCESS },
};

/*
 * The time to poll before sleeping. It is longer than a client on an idle CPU takes to wake and
 * send its next request.
 */
#define POLL_NS 100000

static const char *remedy(int err)
{
	if (err == -ENOSYS || err == -EINVAL)
		return "it needs Linux 6.1 or later, built with CONFIG_IO_URING";
	if (err == -EPERM || err == -EACCES)
		return "it is disabled: set the sysctl kernel.io_uring_disabled to 0, and allow it in any seccomp filter";
	return "raise the limits on open files and locked memory";
}

void ring_init(struct io_uring *ring, unsigned int entries)
{
	int err = io_uring_queue_init(entries, ring,
				      IORING_SETUP_R_DISABLED | IORING_SETUP_SINGLE_ISSUER |
					      IORING_SETUP_DEFER_TASKRUN);

	/* liburing 2.3 declares wrappers for these two, but does not export them. */
	if (!err)
		err = io_uring_register(ring->ring_fd, IORING_REGISTER_RESTRICTIONS, allowed,
					ARRAY_SIZE(allowed));
	if (!err)
		err = io_uring_register(ring->ring_fd, IORING_REGISTER_ENABLE_RINGS, NULL, 0);
	if (err)
		die(EXIT_NO, "io_uring is not available: %s; %s", strerror(-err), remedy(err));
}

/*
 * A task that pages in waits for each reply before it asks again, so being woken would
 * be most of a request's time. Polling stops with the first wait that it did not end.
 */
void ring_wait(struct io_uring *ring, bool *busy)
{
	u64 began = plat_now_ns();
	int err = 0;

	while (*busy && err >= 0 && plat_now_ns() - began < POLL_NS) {
		err = io_uring_submit_and_get_events(ring);
		if (io_uring_cq_ready(ring))
			return;
		sched_yield();
	}
	err = io_uring_submit_and_wait(ring, 1);
	if (err < 0 && err != -EINTR && err != -EAGAIN)
		die(EXIT_NO, "io_uring failed: %s; restart the VM", strerror(-err));
	*busy = plat_now_ns() - began < POLL_NS;
}
