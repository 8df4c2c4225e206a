#include "probe/uprobes.h"

#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "probe/diagnose_probes.h"
#include "probe/uprobe_entry.h"
#include "sys/thread_exit.h"

/* Past this many processes one uprobe for all is better: each takes a while to remove. */
#define MOST_PROCESSES 8

struct attachment {
	struct uprobe_request request;
	uint64_t offset; /* of the probed instruction */
	struct uprobe links[MOST_PROCESSES];
	size_t link_count;
};

struct process {
	pid_t pid;
	struct thread_exit main_thread;
};

struct uprobes {
	bool is_system_wide;
	struct process processes[MOST_PROCESSES];
	size_t process_count;
	int epoll;
	VECTOR(struct attachment) attachments;
	bool are_stepped;
};

static void go_system_wide(struct uprobes *uprobes)
{
	uprobes->is_system_wide = true;
	while (uprobes->process_count)
		thread_exit_close(&uprobes->processes[--uprobes->process_count].main_thread);
}

static int watch_main_thread(struct uprobes *uprobes, pid_t pid)
{
	struct process *process = &uprobes->processes[uprobes->process_count];
	int result = thread_exit_open(&process->main_thread, pid);

	if (result == -ESRCH && process_outlives_main_thread(pid))
		go_system_wide(uprobes);
	if (result)
		return result == -ESRCH ? 0 : result;
	process->pid = pid;
	uprobes->process_count++;
	if (epoll_ctl(uprobes->epoll, EPOLL_CTL_ADD, process->main_thread.fd,
		      &(struct epoll_event){ .events = EPOLLIN }))
		return -errno;
	return 0;
}

int uprobes_new(const struct pids *only, struct uprobes **out, struct error *err)
{
	struct uprobes *uprobes = calloc(1, sizeof(*uprobes));

	if (!uprobes)
		return error_no_memory(err);
	uprobes->is_system_wide = !only->count || only->count > MOST_PROCESSES;
	uprobes->epoll = epoll_create1(EPOLL_CLOEXEC);

	int result = uprobes->epoll < 0 ? -errno : 0;

	for (size_t i = 0; !result && !uprobes->is_system_wide && i < only->count; i++)
		result = watch_main_thread(uprobes, (pid_t)only->items[i]);
	if (result) {
		uprobes_free(uprobes);
		return diagnose_perf_failure(result, err);
	}
	*out = uprobes;
	return 0;
}

static void remove_links(struct attachment *attachment)
{
	while (attachment->link_count)
		uprobe_detach(&attachment->links[--attachment->link_count]);
}

void uprobes_free(struct uprobes *uprobes)
{
	if (!uprobes)
		return;
	foreach (attachment, &uprobes->attachments)
		remove_links(attachment);
	free(uprobes->attachments.items);
	for (size_t i = 0; i < uprobes->process_count; i++)
		thread_exit_close(&uprobes->processes[i].main_thread);
	close_if_open(uprobes->epoll);
	free(uprobes);
}

/* The path is that of our descriptor, so it is the same file whatever its name leads to now. */
static int add_link(struct attachment *attachment, int pid)
{
	const struct uprobe_request *request = &attachment->request;
	char path[32];
	const struct uprobe_site site = {
		.path = path,
		.offset = attachment->offset,
		.pid = pid,
		.at_return = request->at_return,
		.cookie = request->cookie,
	};

	snprintf(path, sizeof(path), "/proc/self/fd/%d", request->definition.fd);

	int result =
		uprobe_attach(request->program, &site, &attachment->links[attachment->link_count]);

	attachment->link_count += !result;
	return result == -ESRCH ? 0 : result;
}

/*
 * The kernel decodes the instruction when it first meets a mapping of it. If nobody had one, it
 * would refuse a bad instruction only later, and silently; so we keep one while attaching.
 */
static int add_links(const struct uprobes *uprobes, struct attachment *attachment,
		     struct error *err)
{
	const struct definition *definition = &attachment->request.definition;
	size_t page_size = getpagesize();
	void *page = mmap(NULL, page_size, PROT_READ, MAP_PRIVATE, definition->fd,
			  (off_t)(attachment->offset & -page_size));
	int result = uprobes->is_system_wide ? add_link(attachment, EVERY_PROCESS) : 0;

	for (size_t i = 0; !result && i < uprobes->process_count; i++)
		result = add_link(attachment, uprobes->processes[i].pid);
	if (page != MAP_FAILED)
		munmap(page, page_size);
	if (!result)
		return 0;
	remove_links(attachment);
	return diagnose_uprobe_failure(result, definition->file_name, err);
}

static bool choose_entry(const struct definition *definition, struct entry *entry)
{
#if defined(__x86_64__)
	uint8_t code[ENTRY_CODE_SIZE];
	ssize_t size = pread(definition->fd, code, sizeof(code), (off_t)definition->offset);

	return size > 0 && entry_choose(code, size, entry);
#else
	*entry = (struct entry){ 0 };
	return definition->offset % 4 == 0;
#endif
}

int uprobes_attach(struct uprobes *uprobes, const struct uprobe_request *request, struct error *err)
{
	struct attachment attachment = { .request = *request };
	struct entry entry;

	if (request->at_return && diagnose_return_probes(err))
		return -EOPNOTSUPP;
	if (!choose_entry(&request->definition, &entry))
		return diagnose_instruction(request->definition.file_name, err);
	if (!vector_reserve(&uprobes->attachments, 1))
		return error_no_memory(err);
	attachment.offset = request->definition.offset + entry.skip;

	int result = add_links(uprobes, &attachment, err);

	if (result)
		return result;
	uprobes->attachments.items[uprobes->attachments.count++] = attachment;
	uprobes->are_stepped |= !request->at_return && !entry.is_emulated;
	return 0;
}

void uprobes_detach(struct uprobes *uprobes, uint64_t cookie)
{
	size_t kept = 0;

	foreach (attachment, &uprobes->attachments) {
		if (attachment->request.cookie == cookie)
			remove_links(attachment);
		else
			uprobes->attachments.items[kept++] = *attachment;
	}
	uprobes->attachments.count = kept;
}

int uprobes_fd(const struct uprobes *uprobes)
{
	return uprobes->epoll;
}

/* Drops the processes whose main thread has ended. Returns whether any of them lives on. */
static bool drop_ended(struct uprobes *uprobes)
{
	bool lives_on = false;

	for (size_t i = uprobes->process_count; i--;) {
		struct process *process = &uprobes->processes[i];

		if (!thread_exit_has_come(&process->main_thread))
			continue;
		lives_on |= process_outlives_main_thread(process->pid);
		thread_exit_close(&process->main_thread);
		*process = uprobes->processes[--uprobes->process_count];
	}
	return lives_on;
}

int uprobes_poll(struct uprobes *uprobes, struct error *err)
{
	if (!drop_ended(uprobes))
		return 0;
	go_system_wide(uprobes);
	foreach (attachment, &uprobes->attachments) {
		remove_links(attachment);

		int result = add_links(uprobes, attachment, err);

		if (result)
			return result;
	}
	return uprobes->attachments.count > 0;
}

bool uprobes_are_stepped(const struct uprobes *uprobes)
{
	return uprobes->are_stepped;
}
