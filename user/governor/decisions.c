#include "governor/decisions.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "probe/probes.h"

#include "decisions.skel.h"

struct type_ref {
	const struct btf *btf;
	__u32 id;
};

static struct bpf_object *open_object(void)
{
	size_t size;
	const void *bytes = decisions_bpf__elf_bytes(&size);

	return bpf_object__open_mem(bytes, size, NULL);
}

static const struct btf_type *resolve(struct type_ref ref)
{
	int id = btf__resolve_type(ref.btf, ref.id);

	return id > 0 ? btf__type_by_id(ref.btf, (__u32)id) : NULL;
}

/* Integers, and arrays of them, are all that our structs hold. */
static bool same_field_type(struct type_ref ours, struct type_ref theirs)
{
	const struct btf_type *a = resolve(ours);
	const struct btf_type *b = resolve(theirs);

	if (!a || !b || btf_kind(a) != btf_kind(b) ||
	    btf__resolve_size(ours.btf, ours.id) != btf__resolve_size(theirs.btf, theirs.id))
		return false;
	if (btf_is_array(a))
		return btf_array(a)->nelems == btf_array(b)->nelems;
	return btf_int_encoding(a) == btf_int_encoding(b);
}

/* New fields are taken from the reserved words, which another version may still have whole. */
static bool is_reserved(struct type_ref ref, const struct btf_member *member)
{
	return !strcmp(btf__name_by_offset(ref.btf, member->name_off), "reserved");
}

static bool same_struct(struct type_ref ours, struct type_ref theirs)
{
	const struct btf_type *a = resolve(ours);
	const struct btf_type *b = resolve(theirs);

	if (!a || !b || !btf_is_struct(b) || a->size != b->size)
		return false;
	for (__u32 i = 0; i < MIN(btf_vlen(a), btf_vlen(b)); i++) {
		const struct btf_member *x = &btf_members(a)[i];
		const struct btf_member *y = &btf_members(b)[i];

		if (is_reserved(ours, x) || is_reserved(theirs, y))
			return btf_member_bit_offset(a, i) == btf_member_bit_offset(b, i) &&
			       btf_member_bit_offset(a, i) >=
				       8 * offsetof(struct wakelat_decision, idle_poll);
		if (strcmp(btf__name_by_offset(ours.btf, x->name_off),
			   btf__name_by_offset(theirs.btf, y->name_off)) ||
		    btf_member_bit_offset(a, i) != btf_member_bit_offset(b, i) ||
		    btf_member_bitfield_size(b, i) ||
		    !same_field_type((struct type_ref){ ours.btf, x->type },
				     (struct type_ref){ theirs.btf, y->type }))
			return false;
	}
	return btf_vlen(a) == btf_vlen(b);
}

/* libbpf would accept any map with the right sizes, whatever its fields mean. */
static int same_fields(const struct bpf_object *object, const struct bpf_map_info *info)
{
	const struct btf *ours = bpf_object__btf(object);
	const struct bpf_map *map = bpf_object__find_map_by_name(object, DECISIONS_FILE);
	struct btf *theirs = btf__load_from_kernel_by_id(info->btf_id);
	bool same;

	/* Only CAP_SYS_ADMIN may read another program's BTF; the rest of the layout has matched. */
	if (!theirs)
		return errno == EPERM ? 1 : -errno;
	same = same_struct((struct type_ref){ ours, bpf_map__btf_key_type_id(map) },
			   (struct type_ref){ theirs, info->btf_key_type_id }) &&
	       same_struct((struct type_ref){ ours, bpf_map__btf_value_type_id(map) },
			   (struct type_ref){ theirs, info->btf_value_type_id });
	btf__free(theirs);
	return same;
}

/* Returns 1, 0 or a negative errno. */
static int has_our_layout(int fd)
{
	struct bpf_map_info info = { 0 };
	__u32 size = sizeof(info);
	struct bpf_object *object;
	int result;

	if (bpf_obj_get_info_by_fd(fd, &info, &size) || info.type != BPF_MAP_TYPE_HASH ||
	    info.key_size != sizeof(struct wakelat_group) ||
	    info.value_size != sizeof(struct wakelat_decision) ||
	    info.max_entries != WAKELAT_GROUPS_MAX || !(info.map_flags & BPF_F_RDONLY_PROG) ||
	    !info.btf_id)
		return 0;
	object = open_object();
	if (!object)
		return probes_open_errno();
	result = same_fields(object, &info);
	bpf_object__close(object);
	return result;
}

static int another_layout(const char *path, struct error *err)
{
	return error_fail(err, -EPROTO,
			  "%s is not a map of root's with this wakelat's layout; remove it if "
			  "nothing uses it, or choose another --pin-dir",
			  path);
}

int decisions_open(const char *dir, enum decisions_access access, struct error *err)
{
	LIBBPF_OPTS(bpf_obj_get_opts, options,
		    .file_flags = access == DECISIONS_READ ? BPF_F_RDONLY : 0);
	char path[PATH_MAX];
	struct stat file;
	int result;
	int fd;

	if ((size_t)snprintf(path, sizeof(path), "%s/" DECISIONS_FILE, dir) >= sizeof(path))
		return error_system(err, -ENAMETOOLONG, "open the pinned map");
	if (lstat(path, &file))
		return error_system(err, -errno, "open the pinned map %s", path);
	if (!S_ISREG(file.st_mode) || file.st_uid)
		return another_layout(path, err);
	fd = bpf_obj_get_opts(path, &options);
	if (fd < 0)
		return error_system(err, fd, "open the pinned map %s", path);
	result = has_our_layout(fd);
	if (result > 0)
		return fd;
	close(fd);
	return result ? error_system(err, result, "read the layout of %s", path)
		      : another_layout(path, err);
}

int decisions_create(struct error *err)
{
	struct bpf_object *object = open_object();
	int fd = -1;
	int code;

	if (object && !bpf_object__load(object))
		fd = fcntl(bpf_object__find_map_fd_by_name(object, DECISIONS_FILE), F_DUPFD_CLOEXEC,
			   0);
	code = object ? -errno : probes_open_errno();
	bpf_object__close(object);
	return fd >= 0 ? fd : error_system(err, code, "make the map of decisions");
}

static int by_name(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct wakelat_group));
}

/* In batches: a walk by keys starts over when a governor removes the key that it stands on. */
int decisions_list(int fd, struct decision_entry entries[WAKELAT_GROUPS_MAX], struct error *err)
{
	struct {
		struct wakelat_group keys[WAKELAT_GROUPS_MAX];
		struct wakelat_decision values[WAKELAT_GROUPS_MAX];
	} *batch = calloc(1, sizeof(*batch));
	__u32 count = WAKELAT_GROUPS_MAX;
	__u64 position = 0;
	int result;

	if (!batch)
		return error_no_memory(err);
	result =
		bpf_map_lookup_batch(fd, NULL, &position, batch->keys, batch->values, &count, NULL);
	if (result && result != -ENOENT) {
		free(batch);
		return error_system(err, result, "read the pinned map");
	}
	for (__u32 i = 0; i < count; i++)
		entries[i] = (struct decision_entry){ batch->keys[i], batch->values[i] };
	free(batch);
	qsort(entries, count, sizeof(*entries), by_name);
	return (int)count;
}
