// SPDX-License-Identifier: GPL-2.0
/*
 * The caps on pages, for each user and for all. Arena pages cannot be swapped,
 * so they need a limit even where no memory cgroup sets one.
 *
 * The counters order nothing. A page counts once however many forks share it.
 */
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/moduleparam.h>
#include <linux/refcount.h>
#include <linux/slab.h>

#include "gcarena.h"

/* By default one user cannot starve the others, nor all of them the kernel. */
#define DEFAULT_USER_PERCENT 75
#define DEFAULT_TOTAL_PERCENT 90

struct gca_account {
	struct hlist_node node;
	kuid_t uid;
	refcount_t regions;
	atomic_long_t pages;
};

static unsigned long max_user_pages;
module_param(max_user_pages, ulong, 0644);
MODULE_PARM_DESC(max_user_pages, "Pages for one user (default: 75% of RAM)");

static unsigned long max_total_pages;
module_param(max_total_pages, ulong, 0644);
MODULE_PARM_DESC(max_total_pages, "Pages for all users (default: 90% of RAM)");

static atomic_long_t total_pages;
static DEFINE_HASHTABLE(accounts, 6);
static DEFINE_MUTEX(accounts_lock);

void __init gca_account_init(void)
{
	if (!max_user_pages)
		max_user_pages = totalram_pages() * DEFAULT_USER_PERCENT / 100;
	if (!max_total_pages)
		max_total_pages =
			totalram_pages() * DEFAULT_TOTAL_PERCENT / 100;
}

void __exit gca_account_exit(void)
{
	long pages = atomic_long_read(&total_pages);

	WARN(pages, "gcarena: %ld pages leaked\n", pages);
	WARN_ON(!hash_empty(accounts));
}

static struct gca_account *find_account(kuid_t uid)
{
	struct gca_account *account;

	lockdep_assert_held(&accounts_lock);
	hash_for_each_possible(accounts, account, node, __kuid_val(uid))
		if (uid_eq(account->uid, uid))
			return account;
	return NULL;
}

static struct gca_account *create_account(kuid_t uid)
{
	struct gca_account *account = kzalloc(sizeof(*account), GFP_KERNEL);

	if (!account)
		return NULL;
	account->uid = uid;
	refcount_set(&account->regions, 1);
	hash_add(accounts, &account->node, __kuid_val(uid));
	return account;
}

/* The account of the caller's real user ID, or NULL for want of memory. */
struct gca_account *gca_account_get_current(void)
{
	struct gca_account *account;

	mutex_lock(&accounts_lock);
	account = find_account(current_uid());
	if (account)
		gca_account_hold(account);
	else
		account = create_account(current_uid());
	mutex_unlock(&accounts_lock);
	return account;
}

void gca_account_hold(struct gca_account *account)
{
	refcount_inc(&account->regions);
}

void gca_account_put(struct gca_account *account)
{
	if (!refcount_dec_and_mutex_lock(&account->regions, &accounts_lock))
		return;
	hash_del(&account->node);
	mutex_unlock(&accounts_lock);
	WARN_ON_ONCE(atomic_long_read(&account->pages));
	kfree(account);
}

static bool fits(unsigned long used, long pages, const unsigned long *cap)
{
	return !pages || used + pages <= READ_ONCE(*cap);
}

static bool try_add(atomic_long_t *counter, long pages,
		    const unsigned long *cap)
{
	long used = atomic_long_read(counter);

	do {
		if (!fits(used, pages, cap))
			return false;
	} while (
		!atomic_long_try_cmpxchg_relaxed(counter, &used, used + pages));
	return true;
}

bool gca_account_has_room(const struct gca_account *account, long pages)
{
	return fits(atomic_long_read(&account->pages), pages,
		    &max_user_pages) &&
	       fits(atomic_long_read(&total_pages), pages, &max_total_pages);
}

int gca_account_charge(struct gca_account *account, long pages)
{
	if (!try_add(&account->pages, pages, &max_user_pages))
		return -ENOSPC;
	if (!try_add(&total_pages, pages, &max_total_pages)) {
		atomic_long_sub(pages, &account->pages);
		return -ENOSPC;
	}
	return 0;
}

void gca_account_uncharge(struct gca_account *account, long pages)
{
	atomic_long_sub(pages, &account->pages);
	atomic_long_sub(pages, &total_pages);
}

int gca_account_transfer(struct gca_account *from, struct gca_account *to,
			 long pages)
{
	if (!try_add(&to->pages, pages, &max_user_pages))
		return -ENOSPC;
	atomic_long_sub(pages, &from->pages);
	return 0;
}

void gca_account_report(struct gcarena_info *info)
{
	struct gca_account *account;

	info->max_user_pages = READ_ONCE(max_user_pages);
	info->max_total_pages = READ_ONCE(max_total_pages);
	info->total_pages = atomic_long_read(&total_pages);

	mutex_lock(&accounts_lock);
	account = find_account(current_uid());
	info->user_pages = account ? atomic_long_read(&account->pages) : 0;
	mutex_unlock(&accounts_lock);
}
