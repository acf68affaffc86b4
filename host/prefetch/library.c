// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "prefetch/interface.h"
#include "zebram-prefetch.h"

/* Each call opens the file anew, because the program could close or reuse a descriptor of ours. */
static int transfer(int mode, char *digit)
{
	int fd = open(PREFETCH_PATH(PREFETCH_FLAG), mode | O_CLOEXEC);
	ssize_t done;
	int result;

	if (fd < 0)
		return errno == ENOENT ? -ENODEV : -errno;
	done = mode == O_RDONLY ? read(fd, digit, 1) : write(fd, digit, 1);
	if (done < 0)
		result = -errno;
	else
		result = done ? 0 : -EIO;
	close(fd);
	return result;
}

int zebram_prefetch_disable(void)
{
	return transfer(O_WRONLY, &(char){ '1' });
}

int zebram_prefetch_enable(void)
{
	return transfer(O_WRONLY, &(char){ '0' });
}

int zebram_prefetch_is_disabled(void)
{
	char digit = 0;
	int err = transfer(O_RDONLY, &digit);

	if (err)
		return err;
	return digit == '1';
}
