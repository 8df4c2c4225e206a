#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct error *err, int status, const char *format, ...)
{
	int saved = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	err->status = status;
	err->detail[0] = '\0';
	errno = saved;
}

void error_prefix(struct error *err, const char *format, ...)
{
	char text[sizeof(err->text)];
	va_list args;
	size_t used;

	memcpy(text, err->text, sizeof(text));
	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	used = strlen(err->text);
	snprintf(err->text + used, sizeof(err->text) - used, "%s", text);
}

static const char *usual_fix(int number)
{
	switch (number) {
	case EMFILE:
		return "; raise the limit on open files (ulimit -n)";
	case ENFILE:
		return "; raise fs.file-max";
	case ENOMEM:
		return "; raise the memory limit or free some memory";
	case EAGAIN:
		return "; raise the limit on processes (ulimit -u)";
	case ENOSPC:
	case EDQUOT:
		return "; free some space or write to another disk";
	case EFBIG:
		return "; raise the limit on file size (ulimit -f)";
	case EROFS:
		return "; choose a place that can be written";
	case EACCES:
	case EPERM:
		return "; check the permissions, or run as root";
	case ENOENT:
	case ENOTDIR:
	case EISDIR:
	case ENAMETOOLONG:
		return "; check the path";
	default:
		return "";
	}
}

int error_set_system(struct error *err, int code, const char *action_format, ...)
{
	char action[sizeof(err->text) / 2];
	va_list args;

	va_start(args, action_format);
	vsnprintf(action, sizeof(action), action_format, args);
	va_end(args);
	error_set(err, EXIT_FAILED, "cannot %s: %s%s", action, strerror(-code), usual_fix(-code));
	return code;
}
