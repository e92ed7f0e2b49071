// A module built for the original kernel. Loading it resolves exported functions, and patches
// its own static calls and keys and one of the kernel's static calls (cond_resched). It also faults on purpose.
#include <linux/jump_label.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/static_call.h>
#include <linux/uaccess.h>

static int rising(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }
static int falling(const void *a, const void *b) { return rising(b, a); }

DEFINE_STATIC_CALL(lab_order, rising);
static DEFINE_STATIC_KEY_FALSE(lab_sorts);

static int compare(const void *a, const void *b) { return static_call(lab_order)(a, b); }

static noinline void show(void)
{
	char *digits = kasprintf(GFP_KERNEL, "%d", 2413);

	if (!digits)
		return;
	if (static_branch_unlikely(&lab_sorts))
		sort(digits, strlen(digits), 1, compare, NULL);
	cond_resched();
	pr_info("lab: %s by %ps\n", digits, sort);
	kfree(digits);
}

// These accesses are inlined, so the module's own exception table must catch them.
static noinline bool survives_faults(const char __user *unmapped)
{
	char bytes[32];

	if (__copy_from_user(bytes, unmapped, sizeof(bytes)) != sizeof(bytes) || !user_access_begin(unmapped, 1))
		return false;
	unsafe_get_user(bytes[0], unmapped, faulted);
	user_access_end();
	return false;
faulted:
	user_access_end();
	return true;
}

static int __init lab_init(void)
{
	if (!survives_faults((const char __user *)PAGE_SIZE))
		return -EFAULT;
	show();
	static_branch_enable(&lab_sorts);
	show();
	static_call_update(lab_order, falling);
	show();
	return 0;
}
module_init(lab_init);

MODULE_DESCRIPTION("Uses a rewritten kernel's exports");
MODULE_LICENSE("Dual MIT/GPL");
