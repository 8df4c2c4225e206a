#include "cmd/hist/recipe/shell.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"

static bool is_substitution(const char *at)
{
	return *at == '`' || !strncmp(at, "$(", 2);
}

/* Copies all but the last byte of $(...) or `...`, or of the line if that is not closed. */
static void copy_substitution(struct span *rest, char **out)
{
	bool is_backquoted = *rest->at == '`';
	const char *start = rest->at;

	for (int depth = 0; rest->at + 1 < rest->end; *(*out)++ = *rest->at++) {
		depth += (*rest->at == '(') - (*rest->at == ')');
		if (rest->at > start && (is_backquoted ? *rest->at == '`' : !depth))
			return;
	}
}

/* Copies a word to `*out`. Returns 0, or the flags for an open quote. */
static int take_word(struct token *token, struct span *rest, char **out)
{
	char quote = 0;

	token->word = *out;
	for (; !span_empty(*rest); rest->at++) {
		char byte = *rest->at;

		if (!quote && (isspace((unsigned char)byte) || strchr("<>|;&", byte)))
			break;
		if (quote != '\'' && is_substitution(rest->at)) {
			token->substitution = token->substitution ? token->substitution : rest->at;
			copy_substitution(rest, out);
			*(*out)++ = *rest->at;
			continue;
		}
		if (quote ? byte == quote : byte == '\'' || byte == '"') {
			quote = quote ? 0 : byte;
			continue;
		}
		if (byte == '\\' && rest->at[1] &&
		    (!quote || (quote == '"' && strchr("\"\\$`!", rest->at[1]))))
			byte = *++rest->at;
		*(*out)++ = byte;
	}
	*(*out)++ = 0;
	return quote ? SHELL_INCOMPLETE | SHELL_IN_QUOTES : 0;
}

static bool take_operator(struct span *rest, enum token_kind *kind)
{
	static const struct {
		const char *text;
		enum token_kind kind;
	} operators[] = {
		{ ">>", TOKEN_APPEND },	   { ">", TOKEN_REPLACE }, { "&>", TOKEN_REPLACE },
		{ "<<", TOKEN_INPUT },	   { "<", TOKEN_INPUT },   { "&&", TOKEN_SEPARATOR },
		{ ";", TOKEN_SEPARATOR },  { "||", TOKEN_OR },	   { "|", TOKEN_PIPE },
		{ "&", TOKEN_BACKGROUND },
	};

	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (span_take(rest, operators[i].text)) {
			*kind = operators[i].kind;
			return true;
		}
	}
	return false;
}

int shell_split(const struct source *line, struct tokens *out)
{
	struct span rest = span_of(line->text);
	struct token *token = NULL;
	char *text = out->text;
	int result = 0;

	out->count = 0;
	for (span_skip_space(&rest); !result && !span_empty(rest) && *rest.at != '#';
	     span_skip_space(&rest)) {
		if (span_take(&rest, "2>/dev/null") || span_take(&rest, "2> /dev/null") ||
		    span_take(&rest, "2>&1") || span_take(&rest, ">&2"))
			continue;
		if (out->count == SHELL_MAX_TOKENS)
			return source_fail(line, rest.at,
					   "a line has at most %d words; quote the text",
					   SHELL_MAX_TOKENS);
		token = &out->items[out->count++];
		*token = (struct token){ .kind = TOKEN_WORD, .word = "", .at = rest.at };
		if (!take_operator(&rest, &token->kind))
			result = take_word(token, &rest, &text);
	}
	if (!result && token && token->kind != TOKEN_WORD && token->kind != TOKEN_BACKGROUND &&
	    *token->at != ';')
		return SHELL_INCOMPLETE;
	return result;
}
