#include "cmd/hist/run/readout.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "cmd/hist/language/set.h"

static uint64_t read_word(const uint64_t *word)
{
	return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

/* Returns the row's state. One whose key is still being written is left for the next reading. */
static unsigned int copy_row(uint64_t *to, const uint64_t *from, unsigned int words)
{
	unsigned int state = read_word(&from[HIST_ROW_TAG]) & HIST_ROW_STATE;

	if (state != HIST_ROW_READY && state != HIST_ROW_REFUSED)
		return 0;
	for (unsigned int i = 0; i < words; i++)
		to[i] = read_word(&from[i]);
	return state;
}

int table_end_interval(struct hist_table *table, const uint64_t *live, uint64_t now_ns)
{
	uint64_t words = table_words(&table->ref), *copy = table->copies[1];

	if (table->copied_ns == now_ns)
		return 0;
	if (!copy)
		copy = calloc(words, sizeof(*copy));
	if (!copy)
		return -ENOMEM;
	copy[HIST_TABLE_DROPPED] = read_word(&live[HIST_TABLE_DROPPED]);
	for (uint64_t at = HIST_LINE_WORDS; at < words; at += table->ref.row_words)
		copy_row(copy + at, live + at, table->ref.row_words);
	table->copies[1] = table->copies[0];
	table->copies[0] = copy;
	table->copied_ns = now_ns;
	return 0;
}

/* Returns whether anything is left. A sum can arrive one reading after its hit. */
static bool subtract(const struct trigger *trigger, uint64_t *row, const uint64_t *earlier)
{
	bool changed;

	row[HIST_ROW_HITS] -= earlier ? earlier[HIST_ROW_HITS] : 0;
	changed = row[HIST_ROW_HITS];
	for (unsigned int i = 0; i < trigger->sum_count; i++) {
		unsigned int word = trigger->sums[i].word;

		if (earlier && word != HIST_ROW_HITS)
			row[word] -= earlier[word];
		changed |= row[word] != 0;
	}
	return changed;
}

static int compare_keys(const struct column *key, const uint64_t *a, const uint64_t *b)
{
	struct value_type type = expr_type(&key->value);
	int order = 0;

	a += key->word;
	b += key->word;
	if (type.kind == VALUE_STRING)
		return strncmp((const char *)a, (const char *)b, 8 * value_words(type));
	if (type.is_signed)
		return COMPARE((int64_t)*a, (int64_t)*b);
	for (unsigned int i = 0; !order && i < value_words(type); i++)
		order = COMPARE(a[i], b[i]);
	return order;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct trigger *trigger = context;
	const uint64_t *a = left, *b = right;
	int order = 0;

	for (unsigned int i = 0; !order && i < trigger->sort_count; i++) {
		const struct sort_key *sort = &trigger->sorts[i];
		unsigned int word = sort->column ? sort->column->word : HIST_ROW_HITS;

		if (!sort->column || !sort->is_key)
			order = COMPARE(a[word], b[word]);
		else if (expr_type(&sort->column->value).kind != VALUE_STACK)
			order = compare_keys(sort->column, a, b);
		if (sort->descending)
			order = -order;
	}
	for (unsigned int i = 0; !order && i < trigger->key_count; i++)
		order = compare_keys(&trigger->keys[i], a, b);
	return order;
}

int readout_read(const struct trigger *trigger, const uint64_t *table, const uint64_t *earlier,
		 struct readout *out)
{
	const struct hist_table_ref *shape = &trigger->shape;
	size_t row_bytes = shape->row_words * sizeof(uint64_t);
	struct readout readout = { .trigger = trigger,
				   .is_paused = trigger->paused,
				   .words = calloc(shape->size + 1, row_bytes) };

	if (!readout.words)
		return -ENOMEM;
	readout.dropped =
		read_word(&table[HIST_TABLE_DROPPED]) - (earlier ? earlier[HIST_TABLE_DROPPED] : 0);
	for (uint64_t at = HIST_LINE_WORDS; at < table_words(shape); at += shape->row_words) {
		uint64_t *row = readout.words + readout.count * shape->row_words;
		unsigned int state = copy_row(row, table + at, shape->row_words);

		if (!state || !subtract(trigger, row, earlier ? earlier + at : NULL))
			continue;
		if (state == HIST_ROW_REFUSED || readout.count == shape->size) {
			readout.dropped += row[HIST_ROW_HITS];
		} else {
			readout.hits += row[HIST_ROW_HITS];
			readout.count++;
		}
	}
	qsort_r(readout.words, readout.count, row_bytes, compare_rows, (void *)trigger);
	*out = readout;
	return 0;
}

void readout_release(struct readout *readout)
{
	free(readout->words);
	readout->words = NULL;
}

/* Each drop may have been a key of its own, but usually keys repeat. */
unsigned int readout_better_size(const struct readout *readout)
{
	unsigned int size = readout->trigger->shape.size, better = 2 * size;

	while (better < size + readout->dropped && better < 8 * size && better < TABLE_MAX_SIZE)
		better *= 2;
	return better <= TABLE_MAX_SIZE ? better : 0;
}
