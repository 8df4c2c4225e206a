#include "symbols/unwind.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* Registers by their DWARF numbers, and where each is in struct pt_regs. */
#if defined(__x86_64__)
#define REGISTERS 17
#define FRAME_POINTER 6
#define STACK_POINTER 7
#define ADDRESS_MASK UINT64_MAX
static const uint8_t saved_at[REGISTERS] = { 10, 12, 11, 5, 13, 14, 4, 19, 9,
					     8,	 7,  6,	 3, 2,	1,  0, 16 };
#define SAVED_AT(number) saved_at[number]
#else
#define REGISTERS 32
#define FRAME_POINTER 29
#define LINK_REGISTER 30
#define STACK_POINTER 31
#define ADDRESS_MASK ((1ULL << 48) - 1) /* above lies the signature of a return address */
#define SAVED_AT(number) (number)
#endif

#define OPERANDS 16

struct frame {
	uint64_t registers[REGISTERS];
	uint64_t pc;
	bool is_return;
};

enum step {
	STEP_TAKEN,
	STEP_OUTERMOST,
	STEP_LOST
};

/* Evaluates the DWARF expressions that compilers and glibc put in call frame information. */
struct machine {
	const struct unwind_input *input;
	const struct frame *frame;
	uint64_t frame_address; /* the CFA: the stack pointer before the call */
	uint64_t operands[OPERANDS];
	size_t count;
};

static bool read_word(const struct unwind_input *input, uint64_t address, uint64_t *word)
{
	uint64_t at = address - input->head->user_base;

	if (at >= input->head->user_size || input->head->user_size - at < sizeof(*word))
		return false;
	memcpy(word, input->copy + at, sizeof(*word));
	return true;
}

static bool push(struct machine *machine, uint64_t value)
{
	if (machine->count == OPERANDS)
		return false;
	machine->operands[machine->count++] = value;
	return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	return number < REGISTERS && push(machine, machine->frame->registers[number] + offset);
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right)
{
	switch (operation) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

static bool execute(struct machine *machine, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return push(machine, op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return push(machine, op->number);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return push_register(machine, op->atom - DW_OP_breg0, op->number);
	if (op->atom == DW_OP_bregx)
		return push_register(machine, op->number, op->number2);
	if (op->atom == DW_OP_regx)
		return push_register(machine, op->number, 0);
	if (op->atom == DW_OP_call_frame_cfa)
		return push(machine, machine->frame_address);
	if (!machine->count)
		return false;

	uint64_t *top = &machine->operands[machine->count - 1];

	if (op->atom == DW_OP_stack_value)
		return true;
	if (op->atom == DW_OP_deref)
		return read_word(machine->input, *top, top);
	if (op->atom == DW_OP_plus_uconst)
		return combine(DW_OP_plus, top, op->number);
	return --machine->count && combine(op->atom, top - 1, *top);
}

static bool evaluate(struct machine *machine, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
	machine->count = 0;
	for (size_t i = 0; i < count; i++) {
		if (!execute(machine, &ops[i]))
			return false;
	}
	if (!machine->count)
		return false;
	*result = machine->operands[machine->count - 1];
	return true;
}

/* The caller's value of a register. STEP_OUTERMOST says that it has none. */
static enum step restore(struct machine *machine, Dwarf_Frame *rules, int number, uint64_t *value)
{
	Dwarf_Op space[3];
	Dwarf_Op *ops;
	size_t count;
	uint64_t result;

	if (dwarf_frame_register(rules, number, space, &ops, &count))
		return STEP_LOST;
	if (!count)
		return ops ? STEP_OUTERMOST : STEP_TAKEN;
	if (!evaluate(machine, ops, count, &result))
		return STEP_LOST;
	if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
		return read_word(machine->input, result, value) ? STEP_TAKEN : STEP_LOST;
	*value = result;
	return STEP_TAKEN;
}

static enum step step_by_rules(const struct unwind_input *input, Dwarf_Frame *rules,
			       const struct frame *frame, struct frame *caller)
{
	struct machine machine = { .input = input, .frame = frame };
	bool is_signal = false;
	int link = dwarf_frame_info(rules, NULL, NULL, &is_signal);
	Dwarf_Op *ops;
	size_t count;

	if (link < 0 || link >= REGISTERS || dwarf_frame_cfa(rules, &ops, &count) ||
	    !evaluate(&machine, ops, count, &machine.frame_address))
		return STEP_LOST;
	caller->registers[STACK_POINTER] = machine.frame_address;
	for (int number = 0; number < REGISTERS; number++) {
		enum step step = restore(&machine, rules, number, &caller->registers[number]);

		if (number == link && step != STEP_TAKEN)
			return step;
	}
	caller->pc = caller->registers[link];
	caller->is_return = !is_signal;
	return STEP_TAKEN;
}

/* Code from a JIT compiler has no rules, but often keeps frame pointers. */
static enum step step_by_frame_pointer(const struct unwind_input *input, const struct frame *frame,
				       struct frame *caller)
{
	uint64_t record = frame->registers[FRAME_POINTER];

	if (record < frame->registers[STACK_POINTER] ||
	    !read_word(input, record, &caller->registers[FRAME_POINTER]) ||
	    !read_word(input, record + 8, &caller->pc) || !caller->pc)
		return STEP_LOST;
	caller->registers[STACK_POINTER] = record + 16;
	return STEP_TAKEN;
}

static enum step step_from_entry(const struct unwind_input *input, struct frame *caller)
{
#if defined(__x86_64__)
	if (!read_word(input, caller->registers[STACK_POINTER], &caller->pc))
		return STEP_LOST;
	caller->registers[STACK_POINTER] += 8;
#else
	(void)input;
	caller->pc = caller->registers[LINK_REGISTER];
#endif
	return STEP_TAKEN;
}

static enum step step_out(const struct unwind_input *input, bool at_entry, struct frame *frame)
{
	struct frame caller = *frame;
	Dwarf_Frame *rules = NULL;
	enum step step;

	caller.is_return = true;
	if (at_entry) {
		step = step_from_entry(input, &caller);
	} else {
		rules = input->rules_at(frame->pc - frame->is_return, input->context);
		step = rules ? step_by_rules(input, rules, frame, &caller)
			     : step_by_frame_pointer(input, frame, &caller);
	}
	free(rules);
	if (step != STEP_TAKEN)
		return step;
	caller.pc &= ADDRESS_MASK;
	if (caller.pc == frame->pc &&
	    caller.registers[STACK_POINTER] == frame->registers[STACK_POINTER])
		return STEP_LOST;
	*frame = caller;
	return caller.pc ? STEP_TAKEN : STEP_OUTERMOST;
}

void unwind(const struct unwind_input *input, struct unwound *out)
{
	struct frame frame = { .pc = input->head->registers[STACK_PC] };
	enum step step = STEP_TAKEN;

	for (int number = 0; number < REGISTERS; number++)
		frame.registers[number] = input->head->registers[SAVED_AT(number)];
	for (out->depth = 0; step == STEP_TAKEN && out->depth < UNWIND_DEPTH; out->depth++) {
		out->frames[out->depth] = (struct unwound_frame){ frame.pc, frame.is_return };
		step = step_out(input, input->at_entry && !out->depth, &frame);
	}
	out->is_whole = step == STEP_OUTERMOST;
}
