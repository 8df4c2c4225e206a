/*
 * facts save FILE ARGUMENT...   runs `wakelat why ARGUMENT...`, and keeps what it judged in FILE
 * facts judge [text]            reads such a file from standard input, and answers again
 *
 * The file is for tests, and changes freely. With FACTS_OF set to a cgroup's path, the threads
 * outside it are saved without their names. With FACTS_SAMPLED set, sockets are watched for about a
 * third of the time, however quiet the machine is.
 */
#include <stdlib.h>

#include "cmd/why/run.h"
#include "programs/facts_of_requests.h"
#include "sched/socket_hooks.h"

struct saving {
	FILE *out;
	VECTOR(struct block_fact) blocks; /* until their interval ends, and gives them names */
};

/* The linker puts this in place of socket_hooks_need_pause(). */
bool pause_if_asked(struct socket_hooks *hooks, uint64_t events,
		    uint64_t now_ns) __asm__("__wrap_socket_hooks_need_pause");
bool really_need_pause(struct socket_hooks *hooks, uint64_t events,
		       uint64_t now_ns) __asm__("__real_socket_hooks_need_pause");

bool pause_if_asked(struct socket_hooks *hooks, uint64_t events, uint64_t now_ns)
{
	if (!getenv("FACTS_SAMPLED"))
		return really_need_pause(hooks, events, now_ns);
	hooks->most_events_per_s = 1;
	if (!really_need_pause(hooks, events, now_ns))
		return false;
	hooks->resume_ns = now_ns + (50 + now_ns / NS_PER_US % 200) * NS_PER_MS;
	return true;
}

static int keep_block(const struct block_fact *fact, void *context)
{
	return vector_push(&((struct saving *)context)->blocks, *fact) ? 0 : -ENOMEM;
}

static void write_line(FILE *out, const char *type, code_function *code, const void *value)
{
	struct json json = json_begin_line(out, type, 1);

	code(&(struct codec){ .out = &json }, (void *)value);
	json_end_line(&json);
}

static int save_interval(const struct interval *interval, const struct question *question,
			 void *context)
{
	struct saving *saving = context;
	struct asked asked = { (struct interval *)interval, *question };
	size_t count;
	struct row **rows = table_rows(interval->table, &count);

	live_names = question->about.names;
	write_line(saving->out, "begin", code_asked, &asked);
	for (size_t i = 0; i < interval->threads.count; i++)
		write_line(saving->out, "thread", code_thread, interval->threads.items[i]);
	foreach (fact, &saving->blocks)
		if (is_named(&fact->record.who) || is_named(&fact->record.waker))
			write_line(saving->out, "block", code_block, fact);
	saving->blocks.count = 0;
	for (size_t i = 0; i < count; i++)
		write_line(saving->out, "row", code_row, rows[i]);
	for (size_t i = 0; i < interval->demands.count; i++)
		write_line(saving->out, "demand", code_demand, interval->demands.items[i]);
	for (size_t i = 0; i < interval->services.count; i++)
		write_line(saving->out, "service", code_service, interval->services.items[i]);
	foreach (traffic, &interval->disks)
		write_line(saving->out, "disk", code_disk, traffic);
	fputs("{\"type\":\"end\"}\n", saving->out);
	return fflush(saving->out) ? -ENOMEM : 0;
}

static int save(int argc, char **argv)
{
	struct saving saving = { .out = fopen(argv[0], "we") };
	const struct why_tap tap = { keep_block, save_interval, &saving };
	struct error err = { 0 };
	int result;

	must(saving.out);
	named_cgroup = getenv("FACTS_OF");
	argv[0] = "why";
	result = why_tapped(argc, argv, &tap, &err);
	if (result < 0)
		fprintf(stderr, "facts: %s\n", err.text);
	free(saving.blocks.items);
	return fclose(saving.out) || result;
}

static void judge_block(struct codec *codec, struct block_judge *judge, struct interval *interval)
{
	struct block_fact fact = { 0 };
	struct chain_total total;
	int result;

	code_block(codec, &fact);
	result = block_judge_take(judge, &fact, &total);
	must(result >= 0);
	for (size_t i = 0; result && i < interval->threads.count; i++) {
		struct thread_times *times = interval->threads.items[i];

		if (times->who.kernel_tid == fact.record.who.kernel_tid) {
			must(!chain_totals_add(&times->chains, &total, false));
			return;
		}
	}
}

static void read_part(struct codec *codec, struct field type, struct interval *interval)
{
	if (field_is(type, "thread")) {
		struct thread_times *times = interval_thread(interval, interval->threads.count);

		must(times);
		code_thread(codec, times);
	} else if (field_is(type, "service")) {
		struct service service = { 0 }, *kept;

		code_service(codec, &service);
		kept = hash_map_find_or_add(&interval->services, &service.who);
		must(kept);
		*kept = service;
	} else if (field_is(type, "disk")) {
		struct disk_traffic traffic = { 0 };

		code_disk(codec, &traffic);
		must(vector_push(&interval->disks, traffic));
	} else if (field_is(type, "row")) {
		struct row row = { 0 }, *kept;

		code_row(codec, &row);
		kept = table_row(interval->table, &row.key);
		must(kept && !row_merge(kept, &row));
		row_release(&row);
	} else {
		struct demand demand = demand_empty((struct cpu_limit){ 0 }, 0), *kept;

		must(field_is(type, "demand"));
		code_demand(codec, &demand);
		kept = interval_follow(interval, &demand.limit, 0);
		must(kept);
		*kept = demand;
	}
}

static int judge(bool json)
{
	struct block_judge blocks = block_judge_empty(&saved_names);
	struct asked asked = { 0 };
	char *line = NULL;
	size_t room = 0;
	ssize_t length;

	while ((length = getline(&line, &room, stdin)) > 0) {
		struct codec codec = { .in = { line, length - 1 }, .strings = &saved_strings };
		struct field type = field_member(codec.in, "type");

		if (field_is(type, "begin")) {
			asked.interval = interval_new();
			must(asked.interval && (asked.interval->table = table_new()));
			code_asked(&codec, &asked);
			asked.question.json = json;
			continue;
		}
		must(asked.interval);
		if (field_is(type, "block")) {
			judge_block(&codec, &blocks, asked.interval);
		} else if (field_is(type, "end")) {
			must(!answer_write(stdout, asked.interval, &asked.question));
			interval_free(asked.interval);
			asked.interval = NULL;
		} else {
			read_part(&codec, type, asked.interval);
		}
		must(!codec.has_unknown_word && !saved_strings.has_failed);
	}
	free(line);
	block_judge_release(&blocks);
	return asked.interval != NULL;
}

int main(int argc, char **argv)
{
	if (argc > 2 && !strcmp(argv[1], "save"))
		return save(argc - 2, argv + 2);
	if (argc > 1 && !strcmp(argv[1], "judge"))
		return judge(argc == 2);
	fputs("usage: facts save FILE ARGUMENT... | facts judge [text]\n", stderr);
	return 2;
}
