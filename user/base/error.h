/* An error on its way up to main(), which prints it: one sentence with the cause and the fix. */
#pragma once

#include <errno.h>

enum {
	EXIT_FAILED = 1,
	EXIT_BAD_INPUT = 2,
};

struct error {
	int status;	   /* the exit status */
	char text[1024];   /* may hold any bytes: it is escaped when printed */
	char detail[2048]; /* optional lines printed below it as they are; escape them first */
};

__attribute__((format(printf, 3, 4))) void error_set(struct error *err, int status,
						     const char *format, ...);

/* Puts a context, such as a file name, before the text. */
__attribute__((format(printf, 2, 3))) void error_prefix(struct error *err, const char *format, ...);

static inline int error_code(int code)
{
	return code < 0 ? code : -EIO;
}

/*
 * Each evaluates to a negative errno, and leaves errno as it was. They are macros so that
 * compilers can see that the result is never 0.
 */
#define error_fail(err, code, ...) (error_set(err, EXIT_FAILED, __VA_ARGS__), error_code(code))
#define error_input(err, ...) (error_set(err, EXIT_BAD_INPUT, __VA_ARGS__), error_code(-EINVAL))
#define error_no_memory(err)                                                                       \
	error_fail(err, -ENOMEM, "out of memory; raise the memory limit or free some memory")

/* "cannot ACTION: REASON; FIX", where `code` is a negative errno with one usual fix. */
#define error_system(err, code, ...) error_code(error_set_system(err, code, __VA_ARGS__))
__attribute__((format(printf, 3, 4))) int error_set_system(struct error *err, int code,
							   const char *action_format, ...);
