// SPDX-License-Identifier: GPL-2.0
/*
 * A compiler front end that keeps the syntax trees of a large program. The tokens
 * of each statement die at once. Then it answers queries, and builds trees from
 * the same places that it drops as soon as it has evaluated them.
 */
#include "../workload.h"

enum { STATEMENTS = 400000, QUERIES = 400000, MAX_DEPTH = 4 };

struct token {
	struct token *next;
	uint64_t value;
};

struct literal {
	uint64_t value, position;
};

struct expression {
	struct expression *left, *right;
	struct literal *literal;
};

struct statement {
	struct statement *next;
	struct expression *expression;
	uint64_t value;
};

GCA_TYPE(token_type, struct token, next);
GCA_TYPE(literal_type, struct literal);
GCA_TYPE(expression_type, struct expression, left, right, literal);
GCA_TYPE(statement_type, struct statement, next, expression);

/* In prefix order, with zero for an operator. Adds the operands to *@sum. */
static struct token *tokenize(uint64_t seed, int depth, struct token *rest,
			      uint64_t *sum)
{
	struct token *token;
	uint64_t value = 0;

	seed = scramble(seed);
	if (depth && seed % 4) {
		rest = tokenize(seed + 1, depth - 1, rest, sum);
		rest = tokenize(seed + 2, depth - 1, rest, sum);
	} else {
		value = seed | 1;
	}
	token = NEW(token_type);
	*token = (struct token){ rest, value };
	*sum += value;
	return token;
}

static struct expression *parse(struct token **tokens, uint64_t position)
{
	struct expression *expression = NEW(expression_type);
	struct token *token = *tokens;

	*tokens = token->next;
	if (token->value) {
		expression->literal = NEW(literal_type);
		*expression->literal =
			(struct literal){ token->value, position };
	} else {
		expression->left = parse(tokens, position);
		expression->right = parse(tokens, position);
	}
	discard(token);
	return expression;
}

static uint64_t evaluate_and_drop(struct expression *expression)
{
	uint64_t value = expression->literal ?
				 expression->literal->value :
				 evaluate_and_drop(expression->left) +
					 evaluate_and_drop(expression->right);

	discard(expression->literal);
	discard(expression);
	return value;
}

static struct statement *read_statement(uint64_t number, struct statement *next)
{
	struct statement *statement = NEW(statement_type);
	struct token *tokens;
	uint64_t sum = 0;

	tokens = tokenize(number, MAX_DEPTH, NULL, &sum);
	*statement = (struct statement){ next, parse(&tokens, number), sum };
	return statement;
}

static uint64_t run_and_drop(struct statement *statement)
{
	uint64_t total = 0;

	while (statement) {
		struct statement *next = statement->next;

		CHECK(evaluate_and_drop(statement->expression) ==
		      statement->value);
		total += statement->value;
		discard(statement);
		statement = next;
	}
	return total;
}

uint64_t workload_run(void)
{
	struct statement *program = NULL;
	uint64_t total = 0;

	for (size_t i = scaled(STATEMENTS); i; i--)
		program = read_statement(i, program);
	for (size_t i = scaled(QUERIES); i; i--)
		total += run_and_drop(read_statement(~i, NULL));
	return total + run_and_drop(program);
}
