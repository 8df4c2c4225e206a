/* Libraries and functions, checked against what ld.so did for this very program. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe/function.h"
#include "symbols/library.h"
#include "unit/unit.h"

static void assert_same_file(const char *a, const char *b)
{
	struct stat first;
	struct stat second;

	assert_int_equal(stat(a, &first), 0);
	assert_int_equal(stat(b, &second), 0);
	assert_int_equal(first.st_ino, second.st_ino);
}

static Dl_info loaded_libc(void)
{
	Dl_info libc;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "getppid"), &libc));
	return libc;
}

TEST(finds_the_library_that_ld_so_found)
{
	static const char *const spellings[] = { "libc", "c", "libc.so", "libc.so.6", NULL };
	char path[PATH_MAX];
	struct error err;

	for (const char *const *name = spellings; *name; name++) {
		assert_int_equal(library_resolve(*name, path, &err), 0);
		assert_same_file(path, loaded_libc().dli_fname);
	}
	assert_int_equal(library_resolve("sh", path, &err), 0);
	assert_same_file(path, "/bin/sh");
	assert_int_equal(library_resolve("libcmokca", path, &err), -EINVAL);
	assert_non_null(strstr(err.text, "did you mean libcmocka"));
	assert_int_equal(library_resolve("", path, &err), -EINVAL);
}

TEST(a_stem_is_not_a_prefix)
{
	assert_true(library_is_named("libc-2.31.so", "libc"));
	assert_true(library_is_named("libstdc++.so.6.0.30", "libstdc++.so.6"));
	assert_true(library_is_named("nginx", "nginx"));
	assert_false(library_is_named("libcrypt.so.1", "libc"));
	assert_false(library_is_named("libc-client.so.2007e", "libc"));
	assert_false(library_is_named("libc.so.61", "libc.so.6"));
}

/* The one definition that a program linked today gets. */
static int find_current(const char *text, struct definition *out, struct error *err)
{
	const struct function_scope scope = { .running = &(struct pids){ 0 } };
	struct definitions definitions = { 0 };
	struct function_name name;
	int found = 0;

	assert_int_equal(function_name_parse(text, &name, err), 0);

	int result = function_find(&name, &scope, &definitions, err);

	foreach (definition, &definitions.list) {
		if (definition_is_current(&definitions, definition)) {
			*out = *definition;
			found++;
		}
	}
	assert_int_equal(found, !result);
	definitions_release(&definitions);
	return result;
}

TEST(finds_the_function_that_ld_so_found)
{
	Dl_info libc = loaded_libc();
	struct definition function = { 0 };
	struct image *image;
	struct error err;
	uint64_t address;

	assert_int_equal(find_current("libc:getppid", &function, &err), 0);
	assert_int_equal(function.kind, DEFINITION_PLAIN);
	assert_int_equal(library_open(libc.dli_fname, &image, &err), 0);
	assert_true(image_offset_to_address(image, function.offset, &address));
	assert_int_equal(address, (char *)libc.dli_saddr - (char *)libc.dli_fbase);
	assert_string_equal(image_function_at(image, address + 1)->name, "getppid");
	assert_null(image_function_at(image, 0));
	image_free(image);

	/* Not the plain memcpy that is kept for old programs. */
	assert_int_equal(find_current("libc:memcpy", &function, &err), 0);
	assert_int_equal(function.kind, DEFINITION_RESOLVER);
	assert_int_equal(find_current("libc:mallco", &function, &err), -EINVAL);
	assert_non_null(strstr(err.text, "did you mean malloc"));
}

TEST(refuses_what_is_no_program)
{
	char directory[] = "/tmp/wakelat-XXXXXX";
	char fifo[64];
	struct image *image;
	struct error err;

	assert_int_equal(library_open("LICENSE", &image, &err), -EINVAL);
	assert_non_null(strstr(err.text, "not a 64-bit ELF"));
	assert_non_null(mkdtemp(directory));
	stpcpy(stpcpy(fifo, directory), "/fifo");
	assert_int_equal(mkfifo(fifo, 0600), 0);
	assert_int_equal(library_open(fifo, &image, &err), -EINVAL);
	unlink(fifo);
	rmdir(directory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_the_library_that_ld_so_found),
		cmocka_unit_test(a_stem_is_not_a_prefix),
		cmocka_unit_test(finds_the_function_that_ld_so_found),
		cmocka_unit_test(refuses_what_is_no_program),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
