/*
 * Rows: a hash table that only grows, so it needs no lock and keeps its first keys. BPF's own
 * hash map fixes the size of keys and values when the program is verified; this one does not.
 */
#pragma once

#include "hist_maps.bpf.h"

static __always_inline __u64 key_hash(struct hist_regfile *rf, const struct hist_insn *insn)
{
	__u64 hash = 0;

	for (__u32 i = 0; i < HIST_KEY_WORDS && i < insn->table.key_words; i++) {
		hash = (hash ^ *reg(rf, insn->a + i)) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	hash *= 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 29;
}

/* Functions that are not static are verified once, whatever calls them. */
__noinline int hist_key_equal(struct hist_regfile *rf, __u32 key, __u32 row, __u32 words)
{
	if (!rf)
		return false;
	for (__u32 i = 0; i < HIST_KEY_WORDS && i < words; i++)
		if (arena_read(row + HIST_ROW_KEY + i) != *reg(rf, key + i))
			return false;
	return true;
}

__noinline int hist_store(struct hist_regfile *rf, __u32 from, __u32 to, __u32 words)
{
	if (!rf)
		return 0;
	for (__u32 i = 0; i < HIST_KEY_WORDS && i < words; i++)
		arena_write(to + i, *reg(rf, from + i));
	return 0;
}

/* Fills a row that this event has claimed. Returns the state to publish. */
static __always_inline __u64 row_fill(struct hist_run *run, __u32 row)
{
	const struct hist_table_ref *table = &run->insn->table;
	__u64 *entries = arena_word(table->base + HIST_TABLE_ENTRIES);
	__u64 comm[HIST_COMM_WORDS];

	if (!entries || __sync_fetch_and_add(entries, 1) >= table->size)
		return HIST_ROW_REFUSED;
	hist_store(run->rf, run->insn->a, row + HIST_ROW_KEY, table->key_words);
	if (table->comm_at) {
		bpf_get_current_comm(comm, sizeof(comm));
		arena_write(row + table->comm_at, comm[0]);
		arena_write(row + table->comm_at + 1, comm[1]);
	}
	return HIST_ROW_READY;
}

/* Tries to take a free row. Returns its tag afterwards, whoever set it; 0 if the table is full. */
static __always_inline __u64 row_claim(struct hist_run *run, __u32 row, __u64 *tag, __u64 hash)
{
	const struct hist_table_ref *table = &run->insn->table;
	__u64 seen;

	/* Look again: the row that filled the table may be this very one. */
	if (arena_read(table->base + HIST_TABLE_ENTRIES) >= table->size)
		return *(volatile __u64 *)tag;
	seen = __sync_val_compare_and_swap(tag, 0, hash | HIST_ROW_CLAIMED);
	if (seen)
		return seen;
	seen = hash | row_fill(run, row);
	__sync_lock_test_and_set(tag, seen);
	return seen;
}

static __always_inline bool row_has_key(struct hist_run *run, __u32 row, __u64 *tag)
{
	const struct hist_insn *insn = run->insn;

	if (hist_key_equal(run->rf, insn->a, row, insn->table.key_words))
		return true;
	/* An arm64 CPU may have read the key before the tag. Order the two, and compare again. */
	__sync_val_compare_and_swap(tag, 0, 0);
	return hist_key_equal(run->rf, insn->a, row, insn->table.key_words);
}

static long row_probe(__u32 attempt, struct hist_run *run)
{
	const struct hist_table_ref *table = &run->insn->table;
	struct hist_regfile *rf = run->rf;
	__u32 place = ((rf->hash >> 32) + attempt) & (2 * table->size - 1);
	__u32 row = table->base + HIST_LINE_WORDS + place * table->row_words;
	__u64 hash = rf->hash & ~(__u64)HIST_ROW_STATE;
	__u64 *tag = arena_word(row + HIST_ROW_TAG);
	__u64 seen;

	if (!tag)
		return LOOP_DONE;
	seen = *(volatile __u64 *)tag;
	if (!seen && run->insn->op == HIST_OP_HIT)
		seen = row_claim(run, row, tag, hash);
	if (!seen || seen == (hash | HIST_ROW_REFUSED))
		return LOOP_DONE;
	/*
	 * We cannot wait for a key that is being written: its writer may be the code that we
	 * interrupted. For those nanoseconds, 62 equal bits of hash stand for the key.
	 */
	if (seen == (hash | HIST_ROW_CLAIMED) ||
	    (seen == (hash | HIST_ROW_READY) && row_has_key(run, row, tag))) {
		rf->row = row;
		return LOOP_DONE;
	}
	return LOOP_ON;
}

/* Runs HIST_OP_FIND or HIST_OP_HIT. */
static __always_inline bool row_find(void *ctx, struct hist_regfile *rf,
				     const struct hist_insn *insn)
{
	struct hist_run run = { ctx, rf, insn };

	rf->hash = key_hash(rf, insn);
	rf->row = 0;
	bpf_loop(2 * insn->table.size, row_probe, &run, 0);
	*reg(rf, insn->to) = rf->row;
	if (insn->op == HIST_OP_HIT)
		arena_add(rf->row ? rf->row + HIST_ROW_HITS : insn->table.base + HIST_TABLE_DROPPED,
			  1);
	return rf->row;
}
