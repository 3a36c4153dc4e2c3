// SPDX-License-Identifier: GPL-2.0
/* A driver that pins a page for long may write to it at any time. */
#include <linux/if_xdp.h>
#include <sys/socket.h>

#include "../module/device.h"
#include "kselftest_harness.h"

/* Pins @page as the packet buffer of a socket that is never bound. */
static int pin(struct page *page)
{
	struct xdp_umem_reg buffer = { .addr = (uintptr_t)page,
				       .len = PAGE,
				       .chunk_size = PAGE };
	int owner = socket(AF_XDP, SOCK_RAW, 0);

	REQUIRE(owner >= 0);
	if (setsockopt(owner, SOL_XDP, XDP_UMEM_REG, &buffer, sizeof(buffer)))
		return errno;
	return 0;
}

TEST(a_long_term_pin_is_refused_or_always_reported)
{
	static struct page ordinary __attribute__((aligned(4096)));
	struct page *pages = map_committed(CHUNK);
	int error;

	ASSERT_EQ(0, pin(&ordinary));
	let_cool(pages, CHUNK);
	error = pin(pages + 3);
	ASSERT_TRUE(!error || error == EFAULT);
	for (int round = 0; round < 3; round++) {
		EXPECT_STREQ(error ? "" : "3", take_written(pages, CHUNK));
		let_cool(pages, CHUNK);
	}
	EXPECT_EQ(error ? 0 : EBUSY, try_move(pages, pages + 3, 1).error);
}

TEST_HARNESS_MAIN
