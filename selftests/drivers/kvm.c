// SPDX-License-Identifier: GPL-2.0
/* A virtual machine writes through page tables of its own. */
#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../module/device.h"
#include "kselftest_harness.h"

/* Page 0 has the guest's code, and page 1 the counter that it raises. */
FIXTURE(guest)
{
	struct page *pages;
	struct kvm_run *run;
	int cpu;
};

FIXTURE_SETUP(guest)
{
	/* In real mode: incw 0x1000; hlt; jump back. */
	static const uint8_t code[] = {
		0xff, 0x06, 0x00, 0x10, 0xf4, 0xeb, 0xf9
	};
	int machine = ioctl(open("/dev/kvm", O_RDWR), KVM_CREATE_VM, 0);
	struct kvm_userspace_memory_region memory = { .memory_size = 2 * PAGE };
	struct kvm_regs registers = { .rflags = 2 };
	struct kvm_sregs segments;

	ASSERT_GE(machine, 0);
	self->pages = map(CHUNK);
	memcpy(self->pages, code, sizeof(code));
	memory.userspace_addr = (uintptr_t)self->pages;
	ASSERT_EQ(0, ioctl(machine, KVM_SET_USER_MEMORY_REGION, &memory));
	self->cpu = ioctl(machine, KVM_CREATE_VCPU, 0);
	self->run = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, self->cpu, 0);
	ASSERT_NE(MAP_FAILED, self->run);
	ASSERT_EQ(0, ioctl(self->cpu, KVM_GET_SREGS, &segments));
	segments.cs.base = 0;
	segments.cs.selector = 0;
	ASSERT_EQ(0, ioctl(self->cpu, KVM_SET_SREGS, &segments));
	ASSERT_EQ(0, ioctl(self->cpu, KVM_SET_REGS, &registers));
}

FIXTURE_TEARDOWN(guest)
{
	unmap(self->pages, CHUNK);
}

static void count(const FIXTURE_DATA(guest) * self)
{
	REQUIRE(!ioctl(self->cpu, KVM_RUN, 0));
	REQUIRE(self->run->exit_reason == KVM_EXIT_HLT);
}

TEST_F(guest, every_write_is_reported)
{
	for (int round = 0; round < 3; round++) {
		harvest(self->pages, CHUNK, 0, NULL);
		let_cool(self->pages, CHUNK);
		count(self);
		EXPECT_STREQ("0-1", take_written(self->pages, CHUNK));
	}
	EXPECT_EQ(3, load(self->pages + 1));
}

TEST_F(guest, follows_meshes_moves_and_releases)
{
	struct page *counter = self->pages + 1;

	count(self);
	mesh(counter + 1, counter, 1);
	count(self);
	EXPECT_EQ(2, load(counter + 1));
	store(counter + 2, 10);
	move(counter, counter + 2, 1);
	count(self);
	EXPECT_EQ(11, load(counter));
	release(counter, 1);
	count(self);
	EXPECT_EQ(1, load(counter));
	EXPECT_EQ(2, load(counter + 1));
}

TEST_F(guest, cannot_write_to_a_child)
{
	struct baton counted = baton();
	pid_t child;

	count(self);
	child = spawn();
	if (!child) {
		await(counted);
		_exit(load(self->pages + 1) != 1);
	}
	count(self);
	post(counted);
	EXPECT_EQ(0, reap(child));
	EXPECT_EQ(2, load(self->pages + 1));
}

TEST_HARNESS_MAIN
