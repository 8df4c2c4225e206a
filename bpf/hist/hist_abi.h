/* The bytecode that the hist program runs, and the tables that it fills. Shared with user space. */
#pragma once

#include "types.h"

/*
 * All tables live in one array of 64-bit words, the arena, which user space maps. Its first
 * cache line is for control.
 */
enum {
	HIST_LINE_WORDS = 8,
	HIST_ARENA_ENTRY =
		0, /* the instruction at which the running bytecode starts; 0 counts nothing */
	HIST_ARENA_MISSED = 1, /* events that found no free register file */
};

/* An event's cookie is its number in the bytecode, with this for sched_process_exec. */
enum {
	HIST_COOKIE_EXEC = 1 << 16
};

enum {
	HIST_EVENTS = 128
};

/*
 * While a tracepoint has several users, the kernel calls them from a function of its own, the
 * iterator. That frame is taken out of a stack, or another tracer's coming would split its row.
 */
struct hist_iterator {
	__u64 address;
	__u64 size; /* 0 if it is not known */
};

/* A table is one line of counters, then twice as many rows as it may use: an open hash table. */
enum {
	HIST_TABLE_ENTRIES = 0,
	HIST_TABLE_DROPPED = 1,
};

/* A row starts with these words. What follows the key depends on the trigger. */
enum {
	HIST_ROW_TAG = 0, /* 0 while free, then the key's hash with a state in the low bits */
	HIST_ROW_HITS = 1,
	HIST_ROW_KEY = 2,
};

enum {
	HIST_ROW_CLAIMED = 1, /* its key is being written */
	HIST_ROW_READY = 2,
	HIST_ROW_REFUSED = 3, /* lost the race for the last row; its hits count as dropped */
	HIST_ROW_STATE = 3,
};

enum {
	HIST_KEY_WORDS = 48,
	HIST_VALUE_WORDS = 32, /* the widest string that a row keeps */
	HIST_STACK_WORDS = 16,
	HIST_COMM_WORDS = 2,
	HIST_TEXT_BYTES = 1024, /* the longest string that a filter sees */
	HIST_REGS = 1024,	/* a power of two */
	HIST_REG_CONTEXT = 0,	/* holds the address of the event's record or registers */
	HIST_RECORD_WORDS = 32, /* that one read copies; fields further on are read one by one */
	HIST_SPARE_REGFILES = 64,
};

/* Instructions compute on the registers of a register file. "Operand" is register b, or `value` if
 * IMMEDIATE. */
enum hist_op {
	HIST_OP_JUMP,
	HIST_OP_CONST,	/* to = value */
	HIST_OP_LOAD,	/* to = the `size` bytes at address a + value, cut to `bits` */
	HIST_OP_RECORD, /* to.. = the first `size` bytes of the record or the registers */
	HIST_OP_NARROW, /* to = a >> value, cut to `bits` */
	HIST_OP_STRING, /* to.. = the string at a + value: `size` bytes, padded to b words */
	HIST_OP_COPY,	/* to.. = b words from a.., padded with zeros to `size` words */
	HIST_OP_TID,
	HIST_OP_CPU,
	HIST_OP_TIME, /* to = the clock that `value` names */
	HIST_OP_COMM,
	HIST_OP_FLAGS,
	HIST_OP_PREEMPT_COUNT,
	HIST_OP_STACK,
	HIST_OP_ADD, /* to = a + operand */
	HIST_OP_SUB,
	HIST_OP_MUL,
	HIST_OP_DIV,
	HIST_OP_LOG2,
	HIST_OP_EQUAL, /* fails unless a, cut to `bits`, == value */
	HIST_OP_BELOW,
	HIST_OP_ABOVE,
	HIST_OP_BITS,
	HIST_OP_MATCH,	/* fails unless the string at a fits the `size` sets from instruction b */
	HIST_OP_FIND,	/* to = the row of `table` whose key is at a; fails if there is none */
	HIST_OP_HIT,	/* the same, but adds a missing row, and counts a hit or a drop */
	HIST_OP_SUM,	/* word `value` of row b += a */
	HIST_OP_STORE,	/* `size` words from `value` on in row b = a.. */
	HIST_OP_ASSIGN, /* the same for a variable: a word that says "set", then its value */
	HIST_OP_FETCH,	/* to.. = that variable; fails if it is not set */
	HIST_OP_MAX,	/* raises word `value` of row b to a; fails if it was as high */
	HIST_OP_CHANGE, /* sets it to a; fails if it was equal */
	HIST_OP_DECREMENT, /* takes 1 from it; fails if it was 0 */
};

enum {
	HIST_SIGNED = 1,
	HIST_USER = 2, /* the address is one of user space */
	HIST_IMMEDIATE = 4,
	HIST_ONCE = 8,	  /* fetching unsets the variable */
	HIST_EITHER = 16, /* the address itself says which space it is in, as for a kprobe */
};

/* The bits of common_flags: the kernel's enum trace_flag_type. */
enum {
	HIST_FLAG_IRQS_OFF = 0x01, /* BPF cannot read it, and knows it only inside an interrupt */
	HIST_FLAG_NEED_RESCHED = 0x04,
	HIST_FLAG_HARDIRQ = 0x08,
	HIST_FLAG_SOFTIRQ = 0x10,
	HIST_FLAG_PREEMPT_RESCHED = 0x20,
	HIST_FLAG_NMI = 0x40,
	HIST_FLAG_BH_OFF = 0x80,
};

enum hist_clock {
	HIST_CLOCK_MONOTONIC,
	HIST_CLOCK_BOOT,
	HIST_CLOCK_TAI
};

struct hist_table_ref {
	__u32 base; /* in the arena */
	__u32 size; /* rows that it may use; a power of two */
	__u16 row_words;
	__u16 key_words;
	__u16 comm_at; /* where a new row keeps the thread's name, or 0 */
};

struct hist_insn {
	__u8 op;
	__u8 flags;
	__u16 next; /* the instruction that follows; 0 ends the run */
	__u16 fail; /* the instruction that follows a failure */
	__u16 to, a, b;
	__u16 size;
	__u16 bits;
	union {
		__u64 value;
		struct hist_table_ref table;
	};
};

/*
 * One position of a glob: the bytes that it accepts. No string holds a NUL, so that bit stands
 * for `*`.
 */
struct hist_byte_set {
	__u64 bits[4];
};

union hist_code_word {
	struct hist_insn insn;
	struct hist_byte_set set;
};

/* Too large for the BPF stack. There is one for each CPU, and spares for when it is in use. */
struct hist_regfile {
	__u64 busy;
	__u64 now; /* read once an event, so that all its triggers agree */
	__u64 hash;
	__u32 pc;
	__u32 row;
	__u32 text_at, glob_at, text_retry, glob_retry;
	__u64 matched;
	__u64 unused;
	/* The tail lets the verifier see that a string which starts in any register fits. */
	__u64 reg[HIST_REGS + HIST_TEXT_BYTES / 8];
};

_Static_assert(sizeof(union hist_code_word) == 32,
	       "an instruction and a byte set share a code word");
_Static_assert(sizeof(struct hist_regfile) % 64 == 0, "CPUs must not share a cache line");
