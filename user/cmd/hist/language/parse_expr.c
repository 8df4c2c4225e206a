/* Expressions: operands joined by + - * and /. */
#include <inttypes.h>
#include <string.h>

#include "cmd/hist/language/parser.h"

static bool binds_tightly(char symbol)
{
	return symbol == '*' || symbol == '/';
}

static int read_operands(struct parser *p, struct span rest, enum role role, struct expr *expr)
{
	for (;;) {
		int result;

		if (span_peek(rest) == '(' || span_peek(rest) == '-')
			return parser_fail(p, rest.at,
					   "parentheses and a leading minus go around a whole "
					   "expression only, as in -(a+b)");
		result = parse_operand(p, &rest, role, NULL, &expr->operands[expr->operator_count]);
		if (result || span_empty(rest))
			return result;
		if (!strchr("+-*/", *rest.at))
			return parser_fail(p, rest.at, "expected one of + - * / , or :");
		if (expr->operator_count + expr->negated == EXPR_MAX_OPERATORS)
			return parser_fail(p, rest.at, "an expression has at most %d operators",
					   EXPR_MAX_OPERATORS);
		expr->operators[expr->operator_count++] = *rest.at++;
	}
}

static int check_operands(struct parser *p, const struct expr *expr)
{
	for (unsigned int i = 0; i <= expr->operator_count; i++) {
		const struct operand *operand = &expr->operands[i];

		if (operand->type.kind != VALUE_NUMBER || operand->kind == OPERAND_HITCOUNT)
			return parser_fail(p, operand->at, "cannot calculate with %s",
					   operand->name);
		if (operand->in_usecs != expr->operands[0].in_usecs)
			return parser_fail(p, operand->at,
					   "one side is in .usecs and the other is not; use it on "
					   "both or on neither");
		if (i && expr->operators[i - 1] == '/' && operand->kind == OPERAND_CONSTANT &&
		    !operand->number)
			return parser_fail(p, operand->at, "this divides by zero");
		if (operand->kind == OPERAND_REFERENCE && expr->operator_count)
			p->trigger->references[operand->index].once = true;
	}
	return 0;
}

/* Whether operator `i` has two constants to itself, given precedence and order. */
static bool can_fold(const struct expr *expr, unsigned int i)
{
	if (expr->operands[i].kind != OPERAND_CONSTANT ||
	    expr->operands[i + 1].kind != OPERAND_CONSTANT)
		return false;
	if (binds_tightly(expr->operators[i]))
		return !i || !binds_tightly(expr->operators[i - 1]);
	return !i && (expr->operator_count == 1 || !binds_tightly(expr->operators[1]));
}

static void fold(struct expr *expr, unsigned int i)
{
	uint64_t *a = &expr->operands[i].number, b = expr->operands[i + 1].number;

	if (expr->operators[i] == '+')
		*a += b;
	else if (expr->operators[i] == '-')
		*a -= b;
	else if (expr->operators[i] == '*')
		*a *= b;
	else
		*a /= b;
	for (expr->operator_count--; i < expr->operator_count; i++) {
		expr->operators[i] = expr->operators[i + 1];
		expr->operands[i + 1] = expr->operands[i + 2];
	}
}

static void write_text(struct expr *expr)
{
	char *end = stpcpy(expr->text, expr->negated ? "-(" : "");

	for (unsigned int i = 0; i <= expr->operator_count; i++) {
		struct operand *operand = &expr->operands[i];

		if (operand->kind == OPERAND_CONSTANT) {
			snprintf(operand->name, sizeof(operand->name), "%" PRIu64, operand->number);
			snprintf(operand->text, sizeof(operand->text), "%" PRIu64, operand->number);
		}
		if (i)
			*end++ = expr->operators[i - 1];
		end = stpcpy(end, operand->text);
	}
	stpcpy(end, expr->negated ? ")" : "");
}

int parse_expr(struct parser *p, struct span text, enum role role, struct expr *out)
{
	int result;

	out->negated = span_take(&text, "-(");
	if (out->negated && (span_empty(text) || *--text.end != ')'))
		return parser_fail(p, text.at - 1, "-( must be closed at the expression's end");
	result = read_operands(p, text, role, out);
	if (!result && !expr_is_plain(out))
		result = check_operands(p, out);
	if (result)
		return result;
	for (unsigned int i = 0; i < out->operator_count;) {
		if (can_fold(out, i)) {
			fold(out, i);
			i = 0;
		} else {
			i++;
		}
	}
	write_text(out);
	return 0;
}
