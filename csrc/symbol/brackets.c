// One pass over the name, with a stack of the brackets that are open.
#include "symbol/brackets.h"

#include "base/number.h"

static bool follows_name(Span name, const char *at) { return at > name.at && !strchr(" <(&*", at[-1]); }

// Pops the bracket that `opener` opened. A `<` that is still open at a `)` is a comparison in an expression.
static void close_bracket(Text *open, char opener) {
  while (opener == '(' && open->count && vec_last(open) == '<')
    open->count--;
  if (open->count && vec_last(open) == opener)
    open->count--;
}

bool brackets_replace_lists(Span name, char opener, Span filler, Text *out) {
  Text open = {0};
  // `copied` is the first byte that is not yet in `out`. Inside a list to be replaced, `list` is its start.
  const char *copied = name.at, *list = NULL;
  size_t list_depth = 0;
  bool ok = true;
  for (const char *at = name.at; ok && at < name.end; at++) {
    if (*at == '<' || *at == '(') {
      ok = vec_push(&open, *at);
      if (!list && *at == opener && follows_name(name, at)) {
        list = at;
        list_depth = open.count;
      }
    } else if (*at == '>' || *at == ')') {
      char closed = *at == '>' ? '<' : '(';
      close_bracket(&open, closed);
      if (!list || open.count >= list_depth)
        continue;
      if (closed == opener && (size_t)(at + 1 - list) > count_min(span_length(filler), 2)) {
        ok = vec_append(out, copied, (size_t)(list - copied)) && vec_append(out, filler.at, span_length(filler));
        copied = at + 1;
      }
      list = NULL;
    }
  }
  vec_free(&open);
  return ok && vec_append(out, copied, (size_t)(name.end - copied));
}
