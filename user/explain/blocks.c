/*
 * The kernel cannot say what a futex or a poll is for, so these rules are approximations. They err
 * towards idleness: a lock of Python's, Java's or Go's is found only if a request was in hand.
 * Where requests are seen, explain/turns.c needs none of this.
 */
#include "explain/blocks.h"

#include <errno.h>

#include "explain/thresholds.h"

enum {
	BLOCKS_KEPT = 4096
};

/* What was concluded about a thread's last block that another thread ended. */
struct judged_block {
	uint32_t kernel_tid;
	bool waker_was_asked; /* the blocked thread had ended its last long block */
	bool holds_work_up;
	bool was_counted;
	uint64_t end_ns;
	struct chain chain;
};

struct block_judge block_judge_empty(const struct namer *names)
{
	return (struct block_judge){ names, HASH_MAP_OF(struct judged_block, kernel_tid) };
}

void block_judge_release(struct block_judge *judge)
{
	hash_map_release(&judge->last_blocks);
}

/* Not something that a thread chooses to do. */
static bool is_imposed(unsigned int counter)
{
	return counter == PART_THROTTLED || (counter < ACTIVITIES && activity_is_imposed(counter));
}

static unsigned int state_of(const struct long_block *block)
{
	if (block->object == OBJECT_KERNEL_LOCK && block->activity == ACTIVITY_LOCK)
		return LINK_KERNEL_LOCK;
	return block->object == OBJECT_OUTPUT && block->activity == ACTIVITY_POLL &&
			       block->reason == WOKEN_BY_HANDOFF
		       ? LINK_PIPE
		       : block->activity;
}

static bool is_never_for_work(const struct long_block *block)
{
	return state_of(block) >= ACTIVITIES || block->object == OBJECT_VFORK;
}

/* What the waker mostly did during the block. */
static struct link first_link(const struct block_fact *fact)
{
	const struct block_record *record = &fact->record;
	const struct long_block *before = &record->wakers_block;
	struct link link = { .who = record->waker };
	uint64_t best = 0;

	for (int counter = PART_THROTTLED; counter >= 0; counter--) {
		uint64_t spent = record->wakers_time[counter], weight;

		if (counter == ACTIVITY_WAITING)
			spent -= MIN(spent, record->wakers_time[PART_THROTTLED]);
		weight = is_imposed(counter) ? IMPOSED_WEIGHT * spent : spent;
		if (weight > best) {
			best = weight;
			link.activity = counter;
			link.ns = spent << CHECKPOINT_SHIFT;
		}
	}
	if (link.activity == ACTIVITY_WAITING) {
		link.cause = fact->wait_cause;
		link.behind = fact->wait_behind;
	} else if (link.activity == PART_THROTTLED) {
		link.activity = ACTIVITY_WAITING;
		link.cause = CAUSE_THROTTLED;
	}
	link.was_idle = record->block.object == OBJECT_MUTEX && link.activity == ACTIVITY_POLL &&
			before->end_ns > record->block.start_ns &&
			before->reason != WOKEN_BY_REPLY && before->object == OBJECT_LISTENER;
	return link;
}

/* Whether the waker's own last block is what held it up during this one. */
static bool continues_chain(const struct block_record *record, const struct link *waker,
			    const struct judged_block *earlier)
{
	const struct long_block *block = &record->block, *before = &record->wakers_block;

	if (before->end_ns <= block->start_ns || before->activity != waker->activity ||
	    before->activity == ACTIVITY_STOPPED || block->activity == ACTIVITY_STOPPED ||
	    waker->was_idle)
		return false;
	/* It kept a lock while it waited for its client. */
	if (before->reason == WOKEN_BY_REQUEST)
		return block->object == OBJECT_MUTEX || block->reason == WOKEN_BY_SIBLING;
	return before->object == OBJECT_MUTEX || is_never_for_work(before) ||
	       before->reason == WOKEN_BY_REPLY || before->reason == WOKEN_BY_EXIT ||
	       earlier->waker_was_asked || earlier->holds_work_up;
}

/* Appends the chain of the waker's own last block, up to where it would lead back to us. */
static void extend_chain(struct chain *chain, const struct block_record *record,
			 const struct chain *earlier)
{
	const struct long_block *block = &record->block, *before = &record->wakers_block;
	/* Waiters that pass one lock down their queue are all behind the one that first held it. */
	bool is_passed_on = block->lock_word == before->lock_word && earlier->length > 1 &&
			    earlier->links[0].activity == before->activity &&
			    block->activity == before->activity;

	for (uint32_t i = is_passed_on; i < earlier->length && chain->length < MAX_LINKS; i++) {
		if (earlier->links[i].who.kernel_tid == record->who.kernel_tid)
			break;
		chain->links[chain->length++] = earlier->links[i];
	}
}

static bool handoff_holds_work_up(const struct block_record *record,
				  const struct judged_block *judged)
{
	const struct long_block *block = &record->block;
	enum activity root = chain_root(&judged->chain)->activity;

	/* An event loop that had asked for nothing, and owed nothing, has only got news. */
	if (block->object == OBJECT_LISTENER && !judged->waker_was_asked && !block->was_mid_request)
		return false;
	if (activity_is_imposed(root))
		return true;
	if (block->object == OBJECT_CONDITION && block->was_mid_request)
		return root == ACTIVITY_RUNNING ||
		       (root == ACTIVITY_TIMER && !record->wakers_block.timed_out);
	/* An event loop goes on serving while a worker runs for it. */
	return judged->chain.links[0].activity == ACTIVITY_RUNNING && judged->waker_was_asked &&
	       block->object != OBJECT_LISTENER;
}

/* False if the thread may just as well have been waiting for work. */
static bool holds_work_up(const struct block_record *record, const struct judged_block *judged)
{
	const struct long_block *block = &record->block;
	const struct link *root = chain_root(&judged->chain);

	if (block->activity == ACTIVITY_STOPPED || is_never_for_work(block))
		return true;
	/* Some servers' idle workers queue on a lock for their turn to accept a connection. */
	if (block->object == OBJECT_MUTEX)
		return !root->was_idle;
	switch (block->reason) {
	case WOKEN_BY_REPLY:
		if (block->is_news && !activity_is_imposed(root->activity))
			return false;
		/* A backend that was itself waiting for input has pushed news to a subscriber. */
		return activity_is_imposed(root->activity) || root->activity == ACTIVITY_RUNNING ||
		       judged->chain.length > 1 ||
		       (root->activity == ACTIVITY_TIMER &&
			record->wakers_block.start_ns + SLEEP_SLACK_NS > block->start_ns);
	case WOKEN_BY_SIBLING:
		return block->was_mid_request;
	case WOKEN_BY_HANDOFF:
		return handoff_holds_work_up(record, judged);
	default:
		return false;
	}
}

static bool may_be_for_work(const struct long_block *block)
{
	return block->reason == WOKEN_BY_HANDOFF && block->object != OBJECT_MUTEX &&
	       block->activity != ACTIVITY_STOPPED && !is_never_for_work(block);
}

/*
 * A helper thread that nobody had work for is not held up because the rest of its program is, and
 * the program's own findings say what that suffers from.
 */
static bool only_lacked_work(const struct namer *names, const struct block_record *record,
			     const struct judged_block *judged)
{
	return may_be_for_work(&record->block) && !record->block.was_mid_request &&
	       !judged->waker_was_asked &&
	       is_own(names, &record->who, &chain_root(&judged->chain)->who);
}

static struct judged_block judge_block(const struct block_judge *judge,
				       const struct block_fact *fact)
{
	static const struct judged_block none;
	const struct block_record *record = &fact->record;
	const struct long_block *before = &record->wakers_block;
	const struct judged_block *earlier =
		hash_map_find(&judge->last_blocks, &record->waker.kernel_tid);
	struct judged_block judged = {
		.kernel_tid = record->who.kernel_tid,
		.waker_was_asked = before->waker_tid == record->who.kernel_tid &&
				   before->end_ns + NEAR_NS > record->block.start_ns,
		.end_ns = record->block.end_ns,
		.chain = { 1, { first_link(fact) }, record->block.end_ns - record->block.start_ns },
	};

	if (!earlier || earlier->end_ns != before->end_ns)
		earlier = &none;
	if (continues_chain(record, &judged.chain.links[0], earlier))
		extend_chain(&judged.chain, record, &earlier->chain);
	judged.holds_work_up = holds_work_up(record, &judged);
	judged.was_counted = judged.holds_work_up && record->who.is_selected &&
			     !only_lacked_work(judge->names, record, &judged);
	return judged;
}

static struct chain_total total_of(const struct block_record *record, const struct chain *chain)
{
	const struct long_block *block = &record->block;
	uint64_t length_ns = block->end_ns - block->start_ns, ns = length_ns;

	if (may_be_for_work(block))
		ns = MIN(ns, HANDOFF_FACTOR * chain->links[0].ns);
	return (struct chain_total){
		.chain = *chain,
		.blocked = record->who,
		.activity = state_of(block),
		.lock_name = block->lock_name,
		.threads = 1,
		.count = 1,
		.longest_ns = length_ns,
		.ns = ns,
		.most_ns = ns,
		.start_ns = block->end_ns - ns,
	};
}

int block_judge_take(struct block_judge *judge, const struct block_fact *fact,
		     struct chain_total *total)
{
	struct judged_block judged = judge_block(judge, fact), *kept;

	/* A chain only goes on through a block that ended lately. */
	if (judge->last_blocks.count >= BLOCKS_KEPT)
		hash_map_remove_older(&judge->last_blocks, offsetof(struct judged_block, end_ns));
	kept = hash_map_find_or_add(&judge->last_blocks, &judged.kernel_tid);
	if (!kept)
		return -ENOMEM;
	*kept = judged;
	if (judged.was_counted)
		*total = total_of(&fact->record, &judged.chain);
	return judged.was_counted;
}

bool block_judge_counted(const struct block_judge *judge, uint32_t kernel_tid)
{
	const struct judged_block *last = hash_map_find(&judge->last_blocks, &kernel_tid);

	return last && last->was_counted;
}
