#include "probe/uprobe_entry.h"

#include <string.h>

#define LONGEST_INSTRUCTION 15
#define VEX2 0xc5
#define VEX3 0xc4
#define EVEX 0x62

static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };

/* The kernel emulates a push (e7ed9d9bd037), as it does jumps, calls and nop. */
static bool is_push(const uint8_t *code)
{
	return (code[code[0] == 0x41] & 0xf8) == 0x50;
}

static bool is_vector(const uint8_t *code)
{
	return code[0] == VEX2 || code[0] == VEX3 || code[0] == EVEX;
}

/* The ModRM byte, and the SIB byte and displacement that it announces. */
static size_t operand_length(const uint8_t *modrm)
{
	int mode = modrm[0] >> 6;
	bool has_sib = mode != 3 && (modrm[0] & 7) == 4;
	bool is_absolute = mode == 0 && (modrm[has_sib] & 7) == 5;

	return 1 + has_sib + (mode == 1) + 4 * (mode == 2 || is_absolute);
}

static size_t vector_length(const uint8_t *code)
{
	size_t prefix = code[0] == VEX2 ? 2 : code[0] == VEX3 ? 3 : 4;
	int map = code[0] == VEX2 ? 1 : code[1] & 7;
	uint8_t opcode = code[prefix];
	bool has_immediate = map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
						       (opcode >= 0xc4 && opcode <= 0xc6)));

	if (map == 1 && opcode == 0x77) /* vzeroupper */
		return prefix + 1;
	return prefix + 1 + operand_length(code + prefix + 1) + has_immediate;
}

/* Looks at every byte, not only where instructions begin, so it errs towards yes. */
static bool is_jumped_to(const uint8_t *code, size_t size, size_t place)
{
	for (size_t at = place; at + 2 <= size; at++) {
		bool is_short = code[at] == 0xeb || (code[at] & 0xf0) == 0x70;
		bool is_near = code[at] == 0xe9 ||
			       (at && code[at - 1] == 0x0f && (code[at] & 0xf0) == 0x80);
		int32_t distance;

		if (is_short && at + 2 + (int8_t)code[at + 1] == place)
			return true;
		if (!is_near || at + 5 > size)
			continue;
		memcpy(&distance, code + at + 1, sizeof(distance));
		if (at + 5 + distance == place)
			return true;
	}
	return false;
}

/*
 * The kernel takes some AVX instructions for the jumps that share their opcode, and "emulates"
 * them, which corrupts the program; recent kernels refuse them all. glibc's memset starts with one.
 */
bool entry_choose(const uint8_t *code, size_t size, struct entry *out)
{
	uint8_t padded[ENTRY_CODE_SIZE + 2 * LONGEST_INSTRUCTION] = { 0 };
	size_t skip = 0;

	size = size < ENTRY_CODE_SIZE ? size : ENTRY_CODE_SIZE;
	memcpy(padded, code, size);
	if (!memcmp(padded, endbr64, sizeof(endbr64)) && is_push(padded + sizeof(endbr64)))
		skip = sizeof(endbr64);
	while (is_vector(padded + skip))
		skip += vector_length(padded + skip);
	if (skip >= size || (is_vector(padded) && is_jumped_to(padded, size, skip)))
		return false;
	out->skip = skip;
	out->is_emulated = is_push(padded + skip) || padded[skip] == 0xe8 || padded[skip] == 0xe9 ||
			   padded[skip] == 0xeb || padded[skip] == 0x90;
	return true;
}
