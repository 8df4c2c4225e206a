#include "hist/recipe/shell.h"

#include <ctype.h>
#include <string.h>

static bool is_substitution(const char *at)
{
	return *at == '`' || !strncmp(at, "$(", 2);
}

/* Copies a word to `*out`. Returns 0, the flags for an open quote, or a negative errno. */
static int take_word(const struct source *line, struct span *rest, char **out)
{
	char quote = 0;

	for (; !span_empty(*rest); rest->at++) {
		char byte = *rest->at;

		if (!quote && (isspace((unsigned char)byte) || strchr("<>|;&", byte)))
			break;
		if (quote != '\'' && is_substitution(rest->at))
			return source_fail(line, rest->at,
					   "a recipe is never run by a shell; put the command's "
					   "result here instead");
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
	if (span_take(rest, ">>"))
		*kind = TOKEN_APPEND;
	else if (span_take(rest, ">"))
		*kind = TOKEN_REPLACE;
	else if (span_take(rest, "&&") || span_take(rest, ";"))
		*kind = TOKEN_SEPARATOR;
	else if (strncmp(rest->at, "||", 2) != 0 && span_take(rest, "|"))
		*kind = TOKEN_PIPE;
	else
		return false;
	return true;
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
		    span_take(&rest, "2>&1"))
			continue;
		if (out->count == SHELL_MAX_TOKENS)
			return source_fail(line, rest.at,
					   "a line has at most %d words; quote the text",
					   SHELL_MAX_TOKENS);
		token = &out->items[out->count++];
		*token = (struct token){ TOKEN_WORD, "", rest.at };
		if (take_operator(&rest, &token->kind))
			continue;
		if (strchr("<|&", *rest.at))
			return source_fail(
				line, rest.at,
				"a recipe takes only > >> | ; and &&; if this belongs to "
				"the trigger, put that in quotes");
		token->word = text;
		result = take_word(line, &rest, &text);
	}
	if (!result && token && token->kind != TOKEN_WORD && *token->at != ';')
		return SHELL_INCOMPLETE;
	return result;
}
