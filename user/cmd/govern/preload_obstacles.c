#include "cmd/govern/preload_obstacles.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "client/pages.h"
#include "symbols/elf_file.h"

static bool begins_with(const char *text, const char *prefix)
{
	return text && !strncmp(text, prefix, strlen(prefix));
}

/* False if it has none. */
static bool read_interpreter(const struct elf_file *file, char *path, size_t size)
{
	GElf_Phdr header;

	memset(path, 0, size);
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++)
		if (header.p_type == PT_INTERP)
			return pread(file->fd, path, size - 1, (off_t)header.p_offset) > 0;
	return false;
}

static bool needs_library(Elf *elf, const char *prefix)
{
	GElf_Shdr header;
	Elf_Data *data = elf_first_section(elf, SHT_DYNAMIC, &header);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_NEEDED &&
		    begins_with(elf_strptr(elf, header.sh_link, entry.d_un.d_val), prefix))
			return true;
	return false;
}

static bool has_dynamic_symbol(Elf *elf, const char *prefix)
{
	GElf_Shdr header;
	Elf_Data *data = elf_first_section(elf, SHT_DYNSYM, &header);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
		if (begins_with(elf_strptr(elf, header.sh_link, symbol.st_name), prefix))
			return true;
	return false;
}

static const char *elf_obstacle(const struct elf_file *file)
{
	bool sane = elf_has_sane_sections(file->elf);
	char interpreter[256];

	if (sane && elf_named_section(file->elf, ".go.buildinfo").sh_size)
		return "is written in Go, which waits without the C library";
	if (!read_interpreter(file, interpreter, sizeof(interpreter)))
		return "is statically linked";
	if (strstr(interpreter, "ld-musl"))
		return "is built with musl";
	if (sane && has_dynamic_symbol(file->elf, "__tsan_init"))
		return "is built with ThreadSanitizer";
	return NULL;
}

static const char *file_obstacle(const char *path)
{
	const char *obstacle = NULL;
	struct elf_file file;

	if (elf_file_open(&file, open(path, O_RDONLY | O_CLOEXEC)))
		obstacle = elf_obstacle(&file);
	else if (gelf_getclass(file.elf) == ELFCLASS32)
		obstacle = "is a 32-bit program";
	elf_file_close(&file);
	return obstacle;
}

const char *preload_obstacle(const char *program, uid_t uid)
{
	struct stat file;

	if (stat(program, &file) || !S_ISREG(file.st_mode))
		return NULL;
	if (file.st_mode & S_ISUID && file.st_uid != uid)
		return "is setuid";
	if (file.st_mode & S_ISGID && (uid || file.st_gid != getgid()))
		return "is setgid";
	if (uid && getxattr(program, "security.capability", NULL, 0) > 0)
		return "has file capabilities";
	return file_obstacle(program);
}

bool preload_needs_asan(const char *program)
{
	struct elf_file file;
	bool needs = elf_file_open(&file, open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) &&
		     elf_has_sane_sections(file.elf) && needs_library(file.elf, "libasan.so");

	elf_file_close(&file);
	return needs;
}

/* The number in the first record of /proc/PID/NAME that begins with `label`; "all" is the most. */
static unsigned int read_count(pid_t pid, const char *name, int separator, const char *label)
{
	unsigned int count = 0;
	char *record = NULL;
	size_t size = 0;
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	file = fopen(path, "re");
	if (!file)
		return 0;
	while (getdelim(&record, &size, separator, file) > 0) {
		if (!begins_with(record, label))
			continue;
		count = strcmp(record + strlen(label), "all")
				? (unsigned int)strtoul(record + strlen(label), NULL, 10)
				: UINT32_MAX;
		break;
	}
	free(record);
	fclose(file);
	return count;
}

unsigned int preload_count_filters(pid_t pid)
{
	return read_count(pid, "status", '\n', "Seccomp_filters:");
}

const char *preload_process_obstacle(pid_t pid, struct stat *program)
{
	unsigned int filters = preload_count_filters(pid);
	const struct stat before = *program;
	const char *obstacle = NULL;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	if (!stat(path, program) &&
	    (program->st_dev != before.st_dev || program->st_ino != before.st_ino))
		obstacle = file_obstacle(path);
	if (!obstacle && filters &&
	    filters > read_count(pid, "environ", '\0', SECCOMP_VARIABLE "="))
		return "has a seccomp filter that " SECCOMP_VARIABLE " does not vouch for";
	return obstacle;
}
