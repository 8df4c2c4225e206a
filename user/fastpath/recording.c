#include "fastpath/recording.h"

#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "fastpath/machine.h"

#define SPACES " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* A `key=value` of a period's line: a number, or with `buckets` a list of samples. */
struct period_field {
	const char *key;
	size_t offset;
	uint64_t limit;
	int buckets;
};

#define AT(member) offsetof(struct period, member)
#define ROLE_FIELDS(prefix, role)                                                                  \
	{ prefix "won", AT(roles[role].won), FASTPATH_COUNT_LIMIT, GAP_BUCKETS },                  \
		{ prefix "parked", AT(roles[role].parked), FASTPATH_COUNT_LIMIT, GAP_BUCKETS },    \
		{ prefix "lost", AT(roles[role].lost), FASTPATH_COUNT_LIMIT, 0 },                  \
		{ prefix "spun_ns", AT(roles[role].spun_ns), FASTPATH_TIME_LIMIT_NS, 0 },          \
	{                                                                                          \
		prefix "preempted_ns", AT(roles[role].preempted_ns), FASTPATH_TIME_LIMIT_NS, 0     \
	}

static const struct period_field fields[] = {
	{ "ns", AT(length_ns), FASTPATH_TIME_LIMIT_NS, 0 },
	{ "cpus", AT(cpus), FASTPATH_CPUS_LIMIT, 0 },
	{ "untraced", AT(untraced), 1, 0 },
	{ "cpu_ns", AT(cpu_ns), FASTPATH_TIME_LIMIT_NS, 0 },
	{ "neighbours_ns", AT(neighbours_ns), FASTPATH_TIME_LIMIT_NS, 0 },
	{ "outside", AT(outside), FASTPATH_COUNT_LIMIT, 0 },
	{ "idle_wakeups", AT(idle_wakeups), FASTPATH_COUNT_LIMIT, 0 },
	{ "counted", AT(counted), 1, 0 },
	{ "progress", AT(progress), FASTPATH_TIME_LIMIT_NS, 0 },
	{ "sends", AT(sends), FASTPATH_COUNT_LIMIT, 0 },
	{ "writes", AT(writes), FASTPATH_COUNT_LIMIT, 0 },
	{ "bytes", AT(bytes), FASTPATH_TIME_LIMIT_NS, 0 },
	{ "requests", AT(requests), FASTPATH_COUNT_LIMIT, REQUEST_BUCKETS },
	{ "allowed_cpus", AT(allowed_cpus), FASTPATH_CPUS_LIMIT, 0 },
	{ "quota_ns", AT(quota_ns), FASTPATH_TIME_LIMIT_NS, 0 },
	{ "quota_period_ns", AT(quota_period_ns), FASTPATH_TIME_LIMIT_NS, 0 },
	{ "quota_used_ns", AT(quota_used_ns), FASTPATH_TIME_LIMIT_NS, 0 },
	{ "throttled", AT(throttled), 1, 0 },
	ROLE_FIELDS("d.", DISPATCHER),
	ROLE_FIELDS("w.", WORKER),
};

static uint64_t *values_of(const struct period *period, const struct period_field *field)
{
	return (uint64_t *)((const char *)period + field->offset);
}

/* What a line that leaves a field out means. */
static struct period default_period(const struct fastpath_settings *settings)
{
	return (struct period){ .length_ns = settings->period_ns, .cpus = settings->cpus };
}

static void clamp(uint64_t *values, int count, uint64_t limit)
{
	for (int i = 0; i < count; i++)
		values[i] = MIN(values[i], limit);
}

void period_clamp(struct period *period)
{
	for (enum role role = 0; role < ROLES; role++)
		clamp(period->roles[role].latencies, WINDOW_BUCKETS, FASTPATH_COUNT_LIMIT);
	for (const struct period_field *field = fields; field < fields + ARRAY_SIZE(fields);
	     field++)
		clamp(values_of(period, field), MAX(field->buckets, 1), field->limit);
	clamp(&period->awake, 1, FASTPATH_COUNT_LIMIT);
	period->cpus = MAX(period->cpus, 1);
}

char *recording_content(char *line)
{
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	line[strcspn(line, "#")] = '\0';
	line += strspn(line, SPACES);
	return *line ? line : NULL;
}

/* Spaces beside a comma, a colon or an equals sign part nothing. */
static void close_up(char *line)
{
	char *out = line;

	for (const char *in = line; *in;) {
		size_t spaces = strspn(in, SPACES);

		if (!spaces) {
			*out++ = *in++;
			continue;
		}
		in += spaces;
		if (*in && !strchr(",:=", *in) && out > line && !strchr(",:=", out[-1]))
			*out++ = ' ';
	}
	*out = '\0';
}

static int parse_named(const char *name, const char *text, uint64_t min, uint64_t max,
		       uint64_t *value, struct error *err)
{
	int result = parse_number(text, min, max, value, err);

	if (result)
		error_prefix(err, "%s: ", name);
	return result;
}

static int parse_samples(const char *name, char *text, uint64_t *counts, int buckets,
			 struct error *err)
{
	if (!strcmp(text, "-"))
		return 0;
	while (text) {
		char *count_text = strsep(&text, ",");
		char *bucket_text = strsep(&count_text, ":");
		uint64_t bucket = 0;
		uint64_t count = 0;

		if (!count_text)
			return error_input(err, "%s: '%.40s' is not BUCKET:COUNT, or '-' for none",
					   name, bucket_text);
		if (parse_named(name, bucket_text, 0, (uint64_t)buckets - 1, &bucket, err) ||
		    parse_named(name, count_text, 0, FASTPATH_COUNT_LIMIT - counts[bucket], &count,
				err))
			return -EINVAL;
		counts[bucket] += count;
	}
	return 0;
}

static int parse_setting(char *word, struct fastpath_settings *settings, struct error *err)
{
	const struct {
		const char *key;
		uint32_t *value;
		uint32_t min;
		uint32_t max;
	} numbers[] = {
		{ "cpus", &settings->cpus, 1, FASTPATH_CPUS_LIMIT },
		{ "period_ns", &settings->period_ns, FASTPATH_PERIOD_MIN_NS,
		  FASTPATH_PERIOD_LIMIT_NS },
		{ "bucket_ns", &settings->bucket_ns, 1, FASTPATH_BUCKET_LIMIT_NS },
		{ "max_spin_ns", &settings->max_spin_ns, 1, SPIN_LIMIT_NS },
		{ "seed", &settings->seed, 0, UINT32_MAX },
	};
	const struct {
		const char *key;
		bool *value;
	} flags[] = {
		{ "never", &settings->never },
		{ "slow_loop", &settings->counts_progress },
		{ "needs_client", &settings->needs_client },
		{ "idle_poll", &settings->idle_poll },
	};
	const char *key = strsep(&word, "=");
	uint64_t value = 0;
	int result;

	if (!word)
		return error_input(err, "'%.40s' is not KEY=VALUE", key);
	if (!strcmp(key, "policy")) {
		if (policy_from_name(word, &settings->policy))
			return 0;
		return error_input(err, "'%.40s' is not a policy; use adaptive or systrap", word);
	}
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		if (strcmp(key, flags[i].key) != 0)
			continue;
		result = parse_named(key, word, 0, 1, &value, err);
		*flags[i].value = value;
		return result;
	}
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		if (strcmp(key, numbers[i].key) != 0)
			continue;
		result = parse_named(key, word, numbers[i].min, numbers[i].max, &value, err);
		*numbers[i].value = (uint32_t)value;
		return result;
	}
	return error_input(err,
			   "'%.40s' is not a setting; use cpus, never, policy, period_ns, "
			   "bucket_ns, max_spin_ns, slow_loop, seed, needs_client or idle_poll",
			   key);
}

int recording_parse_header(char *line, struct fastpath_settings *settings, struct error *err)
{
	uint64_t version = 0;

	close_up(line);
	*settings = (struct fastpath_settings)FASTPATH_DEFAULTS;
	settings->cpus = 0;
	if (strcmp(strsep(&line, " "), "periods") != 0 || !line)
		return error_input(err, "this is not a recording, which starts like 'periods 1 "
					"cpus=4 never=0'; 'wakelat govern --record' makes one");
	if (parse_named("the version", strsep(&line, " "), 1, UINT32_MAX, &version, err))
		return -EINVAL;
	if (version > RECORDING_VERSION)
		return error_input(err, "version %u is newer than this wakelat reads; upgrade it",
				   (unsigned int)version);
	settings->version = (uint32_t)version;
	while (line)
		if (parse_setting(strsep(&line, " "), settings, err))
			return -EINVAL;
	if (!settings->cpus)
		return error_input(err, "the header does not give the group's CPUs; add cpus=N");
	return 0;
}

static int parse_field(char *word, struct period *period, struct error *err)
{
	const char *key = strsep(&word, "=");

	for (size_t i = 0; word && i < ARRAY_SIZE(fields); i++) {
		uint64_t *values = values_of(period, &fields[i]);

		if (strcmp(key, fields[i].key) != 0)
			continue;
		if (fields[i].buckets)
			return parse_samples(key, word, values, fields[i].buckets, err);
		return parse_named(key, word, values == &period->cpus, fields[i].limit, values,
				   err);
	}
	return error_input(err, "'%.40s' is not a known KEY=VALUE of a period", key);
}

int recording_parse_period(char *line, const struct fastpath_settings *settings,
			   struct period *period, struct error *err)
{
	static const char *const samples[] = { "the dispatcher's samples", "the workers' samples" };
	static const char *const used[] = { "the dispatcher's use", "the workers' use" };
	char *words[5];

	close_up(line);
	*period = default_period(settings);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		words[i] = strsep(&line, " ");
		if (!words[i])
			return error_input(err, "it has only %zu of a period's 5 fields", i);
	}
	for (enum role role = 0; role < ROLES; role++) {
		uint64_t flag = 0;

		if (parse_samples(samples[role], words[role], period->roles[role].latencies,
				  WINDOW_BUCKETS, err) ||
		    parse_named(used[role], words[ROLES + role], 0, 1, &flag, err))
			return -EINVAL;
		period->roles[role].used = flag;
	}
	if (parse_named("workers awake", words[4], 0, FASTPATH_COUNT_LIMIT, &period->awake, err))
		return -EINVAL;
	while (line)
		if (parse_field(strsep(&line, " "), period, err))
			return -EINVAL;
	return 0;
}

/* Not printf: a governor writes thousands of lines a second. */
static char *put_number(char *out, const char *before, uint64_t value)
{
	char digits[20];
	int count = 0;

	out = stpcpy(out, before);
	do
		digits[count++] = (char)('0' + value % 10);
	while (value /= 10);
	while (count)
		*out++ = digits[--count];
	*out = '\0';
	return out;
}

static char *put_samples(char *out, const uint64_t *counts, int buckets)
{
	const char *start = out;

	for (int i = 0; i < buckets; i++) {
		if (!counts[i])
			continue;
		out = put_number(out, out == start ? "" : ",", (uint64_t)i);
		out = put_number(out, ":", counts[i]);
	}
	return out == start ? stpcpy(out, "-") : out;
}

size_t recording_format_header(char line[RECORDING_LINE_SIZE],
			       const struct fastpath_settings *settings)
{
	char *out = put_number(line, "periods ", RECORDING_VERSION);

	out = put_number(out, " cpus=", settings->cpus);
	out = put_number(out, " never=", settings->never);
	out = stpcpy(stpcpy(out, " policy="), policy_name(settings->policy));
	out = put_number(out, " period_ns=", settings->period_ns);
	out = put_number(out, " bucket_ns=", settings->bucket_ns);
	out = put_number(out, " max_spin_ns=", settings->max_spin_ns);
	out = put_number(out, " slow_loop=", settings->counts_progress);
	out = put_number(out, " seed=", settings->seed);
	out = put_number(out, " needs_client=", settings->needs_client);
	out = put_number(out, " idle_poll=", settings->idle_poll);
	return (size_t)(out - line);
}

size_t recording_format_period(char line[RECORDING_LINE_SIZE],
			       const struct fastpath_settings *settings,
			       const struct period *period)
{
	const struct period defaults = default_period(settings);
	char *out = put_samples(line, period->roles[DISPATCHER].latencies, WINDOW_BUCKETS);

	out = put_samples(stpcpy(out, " "), period->roles[WORKER].latencies, WINDOW_BUCKETS);
	out = put_number(out, " ", period->roles[DISPATCHER].used);
	out = put_number(out, " ", period->roles[WORKER].used);
	out = put_number(out, " ", period->awake);
	for (const struct period_field *field = fields; field < fields + ARRAY_SIZE(fields);
	     field++) {
		const uint64_t *values = values_of(period, field);

		if (!memcmp(values, values_of(&defaults, field),
			    (size_t)MAX(field->buckets, 1) * sizeof(*values)))
			continue;
		out = stpcpy(stpcpy(stpcpy(out, " "), field->key), "=");
		out = field->buckets ? put_samples(out, values, field->buckets)
				     : put_number(out, "", *values);
	}
	return (size_t)(out - line);
}
