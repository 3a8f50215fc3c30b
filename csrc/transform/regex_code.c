// Jumps are relative, so a piece of code can be moved or copied as it is.
#include "transform/regex_code.h"

#include <errno.h>
#include <regex.h>

#include "base/number.h"
#include "base/span.h"

// Places in the code.
typedef struct {
  size_t start, branch; // Of the group, and of its latest alternative. A jump precedes any but the first.
} Group;

typedef struct {
  RegexCode *code;
  Span rest;
  VEC(Group) groups;
  size_t atom; // Where the code starts that a repeat would apply to.
} Translator;

static size_t here(const Translator *translator) { return translator->code->instructions.count; }

static bool insert(Translator *translator, size_t at, RegexOperation operation, int argument) {
  size_t after = here(translator) - at;
  if (!vec_push(&translator->code->instructions, (RegexInstruction){0}))
    return false;
  RegexInstruction *place = translator->code->instructions.items + at;
  memmove(place + 1, place, after * sizeof *place);
  *place = (RegexInstruction){operation, argument};
  return true;
}

static bool emit(Translator *translator, RegexOperation operation, int argument) {
  return insert(translator, here(translator), operation, argument);
}

// The C library knows what classes and ranges hold, so it is asked about each byte.
static bool ask_library(Span atom, ByteSet *set) {
  char *pattern = strndup(atom.at, span_length(atom));
  regex_t regex;
  bool ok = pattern && regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) == 0;
  free(pattern);
  if (!ok)
    return false;
  errno = 0; // When memory runs out, regexec says only that nothing matched.
  for (int byte = 1; byte < 256; byte++)
    set->has[byte] = regexec(&regex, (char[]){(char)byte, '\0'}, 0, NULL, 0) == 0;
  ok = errno != ENOMEM;
  regfree(&regex);
  return ok;
}

// Moves past a bracket expression whose `[` has been taken.
static void skip_brackets(Span *rest) {
  take_text(rest, "^");
  take_text(rest, "]");
  while (*rest->at != ']') {
    bool is_class = rest->at[0] == '[' && strchr(":.=", rest->at[1]);
    rest->at = is_class ? strstr(rest->at + 2, (char[]){rest->at[1], ']', '\0'}) + 2 : rest->at + 1;
  }
  rest->at++;
}

static bool translate_byte(Translator *translator, const char *start) {
  Span *rest = &translator->rest;
  if (*start == '[')
    skip_brackets(rest);
  if (*start == '\\')
    translator->code->unsupported |= strchr("123456789bB<>`'", *rest->at++) != NULL;
  if (translator->code->unsupported)
    return true;
  ByteSet set = {0};
  if (!strchr("[.\\", *start))
    set.has[(uint8_t)*start] = true;
  else if (!ask_library((Span){start, rest->at}, &set))
    return false;
  translator->atom = here(translator);
  return emit(translator, OP_BYTE, (int)translator->code->sets.count) && vec_push(&translator->code->sets, set);
}

static bool emit_copy(Translator *translator, size_t from, size_t length) {
  for (size_t i = 0; i < length; i++) {
    RegexInstruction instruction = translator->code->instructions.items[from + i];
    if (!emit(translator, instruction.operation, instruction.argument))
      return false;
  }
  return true;
}

// `most` is UINT64_MAX for no limit.
static bool repeat(Translator *translator, uint64_t least, uint64_t most) {
  size_t from = translator->atom, length = here(translator) - from;
  uint64_t copies = most == UINT64_MAX ? count_max(least, 1) : most;
  if (!copies)
    translator->code->instructions.count = from;
  for (uint64_t copy = 0; copy < copies; copy++) {
    bool loops = most == UINT64_MAX && copy + 1 == copies;
    if (copy && !emit_copy(translator, from, length))
      return false;
    size_t start = here(translator) - length;
    if ((loops && !emit(translator, OP_FORK, -(int)length)) ||
        (copy >= least && !insert(translator, start, OP_FORK, (int)(here(translator) - start) + 1)))
      return false;
    from = start + (copy >= least);
  }
  return true;
}

static bool translate_bounds(Translator *translator) {
  uint64_t least = 0, most = UINT64_MAX;
  take_number(&translator->rest, &least);
  if (take_text(&translator->rest, ","))
    take_number(&translator->rest, &most);
  else
    most = least;
  translator->code->unsupported |= !take_text(&translator->rest, "}");
  return repeat(translator, least, most);
}

// Aims the jump that ends the previous alternative at the end of this one.
static void end_branch(Translator *translator, Group group) {
  if (group.branch > group.start)
    translator->code->instructions.items[group.branch - 1].argument = (int)(here(translator) - group.branch) + 1;
}

static bool start_branch(Translator *translator) {
  Group *group = &vec_last(&translator->groups);
  if (!insert(translator, group->branch, OP_FORK, (int)(here(translator) - group->branch) + 2))
    return false;
  end_branch(translator, *group);
  group->branch = here(translator) + 1;
  return emit(translator, OP_JUMP, 0);
}

static bool start_group(Translator *translator) {
  return vec_push(&translator->groups, (Group){here(translator), here(translator)});
}

static void end_group(Translator *translator) {
  Group group = vec_pop(&translator->groups);
  end_branch(translator, group);
  translator->atom = group.start;
}

static bool translate_next(Translator *translator) {
  const char *start = translator->rest.at++;
  switch (*start) {
  case '(':
    return start_group(translator);
  case ')':
    if (translator->groups.count == 1)
      return translate_byte(translator, start);
    end_group(translator);
    return true;
  case '|':
    return start_branch(translator);
  case '*':
    return repeat(translator, 0, UINT64_MAX);
  case '+':
    return repeat(translator, 1, UINT64_MAX);
  case '?':
    return repeat(translator, 0, 1);
  case '{':
    return translate_bounds(translator);
  case '^':
    return emit(translator, OP_AT_START, 0);
  case '$':
    return emit(translator, OP_AT_END, 0);
  default:
    return translate_byte(translator, start);
  }
}

bool regex_code_make(const char *pattern, RegexCode *out) {
  Translator translator = {.code = out, .rest = span_of(pattern)};
  out->unsupported = MB_CUR_MAX > 1;
  bool ok = start_group(&translator);
  while (ok && !out->unsupported && translator.rest.at < translator.rest.end)
    ok = translate_next(&translator);
  if (ok)
    end_group(&translator);
  vec_free(&translator.groups);
  return ok && emit(&translator, OP_MATCH, 0);
}

void regex_code_free(RegexCode *code) {
  vec_free(&code->instructions);
  vec_free(&code->sets);
}
