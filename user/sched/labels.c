#include "sched/labels.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "symbols/kernel.h"
#include "sys/syscalls.h"

enum {
	LABELS_KEPT = 8192
};

struct label {
	struct label_key {
		uint64_t kind;
		uint64_t id;
	} key;
	char text[UNIX_PATH_SIZE + 1];
};

struct labels labels_empty(int stacks_fd)
{
	return (struct labels){ HASH_MAP_OF(struct label, key), stacks_fd };
}

void labels_release(struct labels *labels)
{
	hash_map_release(&labels->known);
}

/* An abstract name starts with a NUL, and may have more. As in ss(8), each is an "@". */
int labels_add_path(struct labels *labels, uint64_t id, const char *path, size_t length)
{
	struct label *label;

	if (labels->known.count >= LABELS_KEPT)
		hash_map_release(&labels->known);
	label = hash_map_find_or_add(&labels->known, &(struct label_key){ LABEL_PATH, id });
	if (!label)
		return -ENOMEM;
	length = MIN(length, UNIX_PATH_SIZE);
	for (size_t i = 0; i < length; i++)
		label->text[i] = path[i] || *path ? path[i] : '@';
	label->text[length] = '\0';
	return 0;
}

static bool is_part_of_locking(const char *function)
{
	static const char *const words[] = { "bpf_",	"trace",  "schedule",	"rwsem",
					     "mutex",	"down_",  "__down",	"rwbase",
					     "rt_spin", "rtlock", "vma_start_", "rcuwait" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strstr(function, words[i]))
			return true;
	return !strcmp(function, "down");
}

/* The kernel's symbols take megabytes and are seldom needed, so they are not kept. */
static void name_lock(const struct labels *labels, struct label *label)
{
	uint32_t stack = label->key.id - FIRST_LOCK_STACK;
	uint64_t frames[LOCK_STACK_DEPTH];
	struct kernel_symbols *symbols;
	struct kernel_symbol found;

	if (bpf_map_lookup_elem(labels->stacks_fd, &stack, frames) || kernel_symbols_load(&symbols))
		return;
	for (size_t i = 0; i < LOCK_STACK_DEPTH && frames[i] && !*label->text; i++)
		if (kernel_symbols_find(symbols, frames[i] - 1, &found) &&
		    !is_part_of_locking(found.name))
			snprintf(label->text, sizeof(label->text), "%.*s",
				 (int)strcspn(found.name, "."), found.name);
	kernel_symbols_free(symbols);
}

const char *labels_find(void *context, enum label_kind kind, uint64_t id)
{
	const struct label_key key = { kind, id };
	struct labels *labels = context;
	struct label *label;

	if (kind == LABEL_SYSCALL)
		return strncmp(syscall_name(id), "sys_", 4) ? "" : syscall_name(id) + 4;
	if (kind == LABEL_LOCK && id < FIRST_LOCK_STACK)
		return id == LOCK_IS_MMAP_LOCK ? "mmap_lock" : "";
	label = hash_map_find(&labels->known, &key);
	if (!label && kind == LABEL_LOCK && (label = hash_map_find_or_add(&labels->known, &key)))
		name_lock(labels, label);
	return label ? label->text : "";
}
