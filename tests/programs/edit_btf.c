/*
 * edit_btf OUT EDIT...: writes the kernel's BTF as another kernel would have it. Mounted over the
 * real one, it makes the loader see that kernel.
 *
 *	hide:NAME                  a member or a type
 *	move:STRUCT.MEMBER=OTHER   it has the place of that other member, and so its value
 *	rename:STRUCT.MEMBER=NAME  to a name that the BTF already has
 */
#include <bpf/btf.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

enum {
	SKIPPED = 77
};

static struct btf_member *member_of(struct btf *btf, const char *structure, const char *name)
{
	int id = btf__find_by_name_kind(btf, structure, BTF_KIND_STRUCT);
	const struct btf_type *type = id > 0 ? btf__type_by_id(btf, id) : NULL;

	for (int i = 0; type && i < btf_vlen(type); i++)
		if (!strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), name))
			return &btf_members(type)[i];
	errx(SKIPPED, "the kernel has no %s.%s", structure, name);
}

static int string_of(struct btf *btf, const char *name)
{
	for (int at = 1; btf__str_by_offset(btf, at);
	     at += 1 + (int)strlen(btf__str_by_offset(btf, at)))
		if (!strcmp(btf__str_by_offset(btf, at), name))
			return at;
	errx(SKIPPED, "the kernel has no %s", name);
}

static void apply(struct btf *btf, const char *edit)
{
	char structure[64], member[64], other[64];

	if (sscanf(edit, "hide:%63s", member) == 1)
		*(char *)btf__str_by_offset(btf, string_of(btf, member)) = 'X';
	else if (sscanf(edit, "move:%63[^.].%63[^=]=%63s", structure, member, other) == 3)
		member_of(btf, structure, member)->offset =
			member_of(btf, structure, other)->offset;
	else if (sscanf(edit, "rename:%63[^.].%63[^=]=%63s", structure, member, other) == 3)
		member_of(btf, structure, member)->name_off = string_of(btf, other);
	else
		errx(2, "no such edit: %s", edit);
}

int main(int argc, char **argv)
{
	struct btf *btf = btf__parse_raw("/sys/kernel/btf/vmlinux");
	FILE *out = argc > 2 ? fopen(argv[1], "we") : NULL;
	const void *bytes;
	__u32 size;

	if (!btf || !out)
		errx(2, "usage: edit_btf OUT EDIT...");
	for (int i = 2; i < argc; i++)
		apply(btf, argv[i]);
	bytes = btf__raw_data(btf, &size);
	return fwrite(bytes, size, 1, out) != 1 || fclose(out);
}
