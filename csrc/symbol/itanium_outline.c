// Scans a C++ name by the grammar of the Itanium ABI, with clang's additions for C++20. A part's weight is its length
// with all its references written out.
#include "symbol/itanium_outline.h"

#include "base/number.h"

// As an identifier, this is valid wherever a type or a scope is.
#define ELLIPSIS "3..."

// libiberty reads no name of over 1,024 bytes, which has fewer parts to refer to than this.
enum { MAX_SUBSTITUTIONS = 1024, MAX_RETRIES = 10 };

typedef struct {
  Span rest;
  const char *start;
  const char *copied; // The outline is made up to here.
  NameScan *scan;
  int depth, hidden;
  bool failed, has_conversion, in_conversion;
  bool old_scopes; // Reads `sr` as GCC wrote it before version 11.
  int retries;     // Each doubles the work of libiberty's parser.
  uint64_t referred, heaviest_part, heaviest_argument, longest_pack;
  size_t count;
  uint32_t substitutions[MAX_SUBSTITUTIONS];
} Scanner;

// What follows a code: `t` a type, `e` an expression, `a` a template argument or the declaration of a
// parameter, `f` a function, `n` a name, `u` an unresolved name, `o` an operator, `#` a number if there is one, and `_`
// itself. After
// `*`, an item is repeated up to an `E`.
typedef struct {
  const char *codes, *operands;
} Form;

static const Form EXPRESSIONS[] = {
    {"pl mi ml dv rm an or eo aS pL mI mL dV rM aN oR eO ls rs lS rS eq ne lt gt le ge ss aa oo cm pm ix ds", "ee"},
    {"pp_ mm_ pp mm ps ng ad de co nt sz az nx te tw dl da aw sZ gs", "e"},
    {"dc sc cc rc", "te"},
    {"st at ti", "t"},
    {"dt pt", "eu"},
    {"cl cp il", "*e"},
    {"qu dX", "eee"},
    {"tl", "t*e"},
    {"di", "ue"},
    {"dx", "ee"},
    {"sP", "*a"},
    {"fl fr", "oe"},
    {"fL fR", "oee"},
    {"mc", "te#*e"},
    {"tr", ""},
    {NULL, NULL},
};

static const Form COMPOUND_TYPES[] = {{"Dt DT", "*e"}, {"M", "tt"}, {"Dk DK", "n"}, {"Dy", "te"}, {NULL, NULL}};
static const Form DECLARATIONS[] = {{"Ty", ""}, {"Tk", "n"}, {"Tn", "t"}, {"Tt", "*a"}, {"Tp", "a"}, {NULL, NULL}};
static const Form TABLES[] = {
    {"TV TT TI TS TF", "t"}, {"TH TW GV", "n"}, {"TC", "t#_t"}, {"TA", "a"}, {NULL, NULL},
};

// NOLINTBEGIN(misc-no-recursion): `item` limits the depth.
static void item(Scanner *s, char kind);
static bool name(Scanner *s, bool is_function);
static void encoding(Scanner *s);

static char peek(const Scanner *s, size_t ahead) { return ahead < span_length(s->rest) ? s->rest.at[ahead] : '\0'; }
static bool is_among(char c, const char *set) { return c && strchr(set, c); }
static bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
static bool take(Scanner *s, const char *text) { return peek(s, 0) == *text && take_text(&s->rest, text); }
static uint64_t weight(const Scanner *s) { return (uint64_t)(s->rest.at - s->start) + s->referred; }

static void fail(Scanner *s) {
  s->failed = true;
  s->rest.at = s->rest.end;
}

static void expect(Scanner *s, const char *text) {
  if (!take(s, text))
    fail(s);
}

static bool before(Scanner *s, const char *end) { return !s->failed && !take(s, end); }

static bool take_among(Scanner *s, const char *set) {
  bool found = is_among(peek(s, 0), set);
  s->rest.at += found;
  return found;
}

static void take_all(Scanner *s, const char *set) {
  while (take_among(s, set))
    continue;
}

static void number(Scanner *s) { take_all(s, "n0123456789"); }

static void refer(Scanner *s, uint64_t amount) {
  s->referred = s->referred + amount > MANGLED_MAX_WORK ? MANGLED_MAX_WORK : s->referred + amount;
}

// Notes that what was read since the weight was `from` can be referred to.
static void remember(Scanner *s, uint64_t from) {
  s->heaviest_part = count_max(s->heaviest_part, weight(s) - from);
  if (s->count < MAX_SUBSTITUTIONS)
    s->substitutions[s->count++] = (uint32_t)(weight(s) - from);
}

// Puts `text` in the outline in place of what was read since `from`.
static void replace(Scanner *s, const char *from, const char *text) {
  if (s->hidden || !s->copied)
    return;
  outline_add(s->scan, (Span){s->copied, from});
  outline_add(s->scan, span_of(text));
  s->copied = s->failed ? NULL : s->rest.at;
}

static const char *hide(Scanner *s) {
  s->hidden++;
  return s->rest.at;
}

static void show_as(Scanner *s, const char *from, const char *text) {
  s->hidden--;
  replace(s, from, text);
}

static void items(Scanner *s, const char *kinds) {
  for (; *kinds; kinds++) {
    if (*kinds != '*') {
      item(s, *kinds);
      continue;
    }
    for (kinds++; before(s, "E");)
      item(s, *kinds);
  }
}

static bool take_form(Scanner *s, const Form *forms) {
  for (; forms->codes; forms++) {
    for (const char *code = forms->codes; *code;) {
      size_t length = 0;
      while (code[length] > ' ' && code[length] == peek(s, length))
        length++;
      if (code[length] <= ' ') {
        s->rest.at += length;
        items(s, forms->operands);
        return true;
      }
      while (*code && *code++ != ' ')
        continue;
    }
  }
  return false;
}

static void identifier(Scanner *s) {
  uint64_t length;
  if (take_number(&s->rest, &length) && length <= span_length(s->rest))
    s->rest.at += length;
  else
    fail(s);
}

static void substitution(Scanner *s) {
  const char *from = s->rest.at++;
  if (take_among(s, "tabsiod"))
    return;
  size_t index = 0;
  for (char c; is_digit(c = peek(s, 0)) || (c >= 'A' && c <= 'Z'); s->rest.at++)
    index = index < MAX_SUBSTITUTIONS ? index * 36 + (size_t)(is_digit(c) ? c - '0' : c - 'A' + 10) : index;
  index += s->rest.at > from + 1;
  expect(s, "_");
  refer(s, index < s->count ? s->substitutions[index] : s->heaviest_part);
  replace(s, from, ELLIPSIS);
}

static void parameter(Scanner *s) {
  const char *from = s->rest.at++;
  items(s, take(s, "L") ? "#_#_" : "#_");
  refer(s, s->heaviest_argument);
  s->retries += s->has_conversion && peek(s, 0) == 'I';
  replace(s, from, ELLIPSIS);
}

// Those of a function are what its template parameters stand for.
static bool arguments(Scanner *s, bool of_function) {
  if (peek(s, 0) != 'I')
    return false;
  const char *from = hide(s);
  bool in_conversion = s->in_conversion;
  s->in_conversion = false;
  for (s->rest.at++; before(s, "E");) {
    uint64_t start = weight(s);
    item(s, 'a');
    if (of_function)
      s->heaviest_argument = count_max(s->heaviest_argument, weight(s) - start);
  }
  s->in_conversion = in_conversion;
  s->scan->is_partial |= s->failed && s->hidden == 1;
  show_as(s, from, "I" ELLIPSIS "E");
  return true;
}

static void argument(Scanner *s) {
  if (take_form(s, DECLARATIONS))
    return;
  if (take(s, "X")) {
    items(s, "*e");
  } else if (take_among(s, "JI")) {
    for (uint64_t length = 1; before(s, "E"); length++) {
      item(s, 'a');
      s->longest_pack = count_max(s->longest_pack, length);
    }
  } else {
    item(s, take(s, "Q") || peek(s, 0) == 'L' ? 'e' : 't');
  }
}

// The pattern of a pack is searched once, and then spelt for each element.
static void expansion(Scanner *s, char kind) {
  uint64_t start = weight(s);
  item(s, kind);
  refer(s, (weight(s) - start) * s->longest_pack);
}

// Returns whether it is a conversion.
static bool operator_name(Scanner *s) {
  if (take(s, "cv")) {
    bool in_conversion = s->in_conversion;
    s->has_conversion = s->in_conversion = true;
    item(s, 't');
    s->in_conversion = in_conversion;
    return true;
  }
  bool is_named = span_starts_with(s->rest, "li") || peek(s, 0) == 'v';
  if (is_lower(peek(s, 0)) && peek(s, 1))
    s->rest.at += 2;
  else
    fail(s);
  if (is_named)
    identifier(s);
  return false;
}

// Returns whether a template of this name would have a return type.
static bool unqualified_name(Scanner *s) {
  bool returns = true;
  while (take(s, "W")) {
    uint64_t start = weight(s);
    take(s, "P");
    identifier(s);
    remember(s, start);
  }
  if (take(s, "F"))
    replace(s, s->rest.at - 1, "");
  take(s, "L");
  if (is_digit(peek(s, 0))) {
    identifier(s);
  } else if (take(s, "Ut")) {
    items(s, "#_");
    remember(s, weight(s));
  } else if (take(s, "Ul")) {
    const char *from = hide(s);
    items(s, "*a");
    show_as(s, from, "zE");
    items(s, "#_");
  } else if (take(s, "DC")) {
    while (before(s, "E"))
      identifier(s);
  } else if (take_among(s, "CD")) {
    bool is_inherited = take(s, "I");
    if (!take_among(s, "012345"))
      fail(s);
    items(s, is_inherited ? "t" : "");
    returns = false;
  } else {
    returns = !operator_name(s);
  }
  while (take(s, "B"))
    identifier(s);
  return returns;
}

static bool nested_name(Scanner *s, bool is_function) {
  uint64_t start = weight(s);
  bool returns = false, may_return = true;
  if (take(s, "H"))
    replace(s, s->rest.at - 1, "");
  take_all(s, "rVKRO");
  while (before(s, "E")) {
    char c = peek(s, 0);
    if (take(s, "M"))
      continue;
    returns = c == 'I' && may_return;
    if (c == 'S')
      substitution(s);
    else if (c == 'T')
      parameter(s);
    else if (c == 'D' && is_among(peek(s, 1), "tT"))
      item(s, 't');
    else if (c == 'B' && take(s, "B"))
      identifier(s);
    else if (!arguments(s, is_function))
      may_return = unqualified_name(s);
    if (c != 'S' && peek(s, 0) != 'E')
      remember(s, start);
  }
  if (s->failed && !s->hidden)
    outline_add(s->scan, span_of("E"));
  return returns;
}

static bool local_name(Scanner *s, bool is_function) {
  item(s, 'f');
  expect(s, "E");
  if (peek(s, 0) == 'd' && (is_digit(peek(s, 1)) || peek(s, 1) == '_') && take(s, "d"))
    items(s, "#_");
  if (++s->depth > MANGLED_MAX_DEPTH)
    fail(s);
  bool returns = !take(s, "s") && name(s, is_function);
  s->depth--;
  if (take(s, "__"))
    items(s, "#_");
  else if (peek(s, 0) == '_' && is_digit(peek(s, 1)))
    s->rest.at += 2;
  return returns;
}

// Returns whether a function of this name has its return type mangled.
static bool name(Scanner *s, bool is_function) {
  uint64_t start = weight(s);
  if (take(s, "N"))
    return nested_name(s, is_function);
  if (take(s, "Z"))
    return local_name(s, is_function);
  if (!take(s, "St") && peek(s, 0) == 'S') {
    substitution(s);
    return arguments(s, is_function);
  }
  bool may_return = unqualified_name(s);
  if (peek(s, 0) == 'I')
    remember(s, start);
  return arguments(s, is_function) && may_return;
}

static void unresolved_name(Scanner *s) {
  take(s, "gs");
  if (take(s, "sr")) {
    if (is_digit(peek(s, 0)) && !s->old_scopes)
      items(s, "*u");
    else
      item(s, 't');
  }
  if (take(s, "dn") && !is_digit(peek(s, 0))) {
    item(s, 't');
    return;
  }
  take(s, "on");
  unqualified_name(s);
  arguments(s, false);
}

static void literal(Scanner *s) {
  if (take(s, "_Z") || take(s, "Z")) {
    encoding(s);
  } else {
    item(s, 't');
    take_all(s, "n0123456789abcdef_");
  }
  expect(s, "E");
}

static void requirements(Scanner *s) {
  while (before(s, "E")) {
    bool is_type = take(s, "T");
    if (!is_type && !take_among(s, "XQ"))
      fail(s);
    item(s, is_type ? 't' : 'e');
    take(s, "N");
    items(s, take(s, "R") ? "n" : "");
  }
}

static void expression(Scanner *s) {
  if (take(s, "L")) {
    literal(s);
  } else if (peek(s, 0) == 'T') {
    parameter(s);
    arguments(s, false);
  } else if (take(s, "fp") || (is_digit(peek(s, 2)) && take(s, "fL"))) {
    take_all(s, "0123456789prVK");
    expect(s, peek(s, 0) == 'T' ? "T" : "_");
  } else if (take(s, "sp")) {
    expansion(s, 'e');
  } else if (take(s, "cv")) {
    item(s, 't');
    items(s, take(s, "_") ? "*e" : "e");
  } else if (take(s, "nw") || take(s, "na")) {
    while (before(s, "_"))
      item(s, 'e');
    item(s, 't');
    items(s, take(s, "pi") || take(s, "il") || peek(s, 0) == 'E' ? "*e" : "e");
  } else if (take(s, "so")) {
    items(s, "te");
    take_all(s, "n0123456789_p");
    expect(s, "E");
  } else if (take(s, "rq")) {
    requirements(s);
  } else if (take(s, "rQ")) {
    while (before(s, "_"))
      item(s, 't');
    requirements(s);
  } else if (take(s, "u")) {
    identifier(s);
    items(s, "*a");
  } else if (!take_form(s, EXPRESSIONS)) {
    unresolved_name(s);
  }
}

static bool take_qualifiers(Scanner *s) {
  const char *from = s->rest.at;
  for (;;) {
    if (take(s, "DO"))
      items(s, "*e");
    else if (take(s, "Dw"))
      items(s, "*t");
    else if (!take_among(s, "rVK") && !take(s, "Do") && !take(s, "Dx"))
      return s->rest.at > from;
  }
}

static bool take_builtin_type(Scanner *s) {
  if (take(s, "DF")) {
    number(s);
    return take_among(s, "_xb");
  }
  if (peek(s, 0) == 'D' && is_among(peek(s, 1), "defhisuacn")) {
    s->rest.at += 2;
    return true;
  }
  return take_among(s, "vwbcahstijlmxynofdegz");
}

// A type that the outline leaves out.
static void compound_type(Scanner *s) {
  const char *from = hide(s);
  if (take(s, "F")) {
    take(s, "Y");
    while (!take(s, "RE") && !take(s, "OE") && before(s, "E"))
      item(s, 't');
  } else if (take(s, "A") || take(s, "Dv")) {
    items(s, is_digit(peek(s, 0)) || peek(s, 0) == '_' ? "#_t" : "e_t");
  } else if (take(s, "DB") || take(s, "DU")) {
    items(s, is_digit(peek(s, 0)) ? "#_" : "e_");
  } else if (take(s, "Dp")) {
    expansion(s, 't');
  } else if (take_among(s, "Uu")) {
    identifier(s);
    arguments(s, false);
    items(s, *from == 'U' ? "t" : "");
  } else if (!take_form(s, COMPOUND_TYPES)) {
    fail(s);
  }
  show_as(s, from, ELLIPSIS);
}

static void type(Scanner *s) {
  uint64_t start = weight(s);
  char c = peek(s, 0);
  if (take_builtin_type(s))
    return;
  if (take_qualifiers(s)) {
    if (peek(s, 0) == 'F')
      compound_type(s);
    else
      item(s, 't');
  } else if (take_among(s, "PROCG")) {
    item(s, 't');
  } else if (c == 'S' && peek(s, 1) != 't') {
    substitution(s);
    if (!arguments(s, false))
      return;
  } else if (take(s, "Ts") || take(s, "Tu") || take(s, "Te") || is_digit(c) || is_among(c, "NZSW") ||
             (c == 'U' && is_among(peek(s, 1), "lt"))) {
    name(s, false);
  } else if (c == 'T') {
    parameter(s);
    // Arguments after the type of a conversion are the operator's.
    if (peek(s, 0) == 'I' && !s->in_conversion) {
      remember(s, start);
      arguments(s, false);
    }
  } else {
    compound_type(s);
  }
  remember(s, start);
}

static void call_offset(Scanner *s) { items(s, take(s, "h") ? "#_" : take(s, "v") ? "#_#_" : "_"); }

static void encoding(Scanner *s) {
  if (take_form(s, TABLES))
    return;
  if (take(s, "GR")) {
    name(s, false);
    take_all(s, "0123456789_");
  } else if (take(s, "GI")) {
    while (take(s, "WP") || take(s, "W"))
      identifier(s);
  } else if (take(s, "GTt") || take(s, "GTn") || take(s, "GA")) {
    item(s, 'f');
  } else if (take(s, "T")) {
    if (take(s, "c"))
      call_offset(s);
    call_offset(s);
    item(s, 'f');
  } else {
    bool returns = name(s, true);
    if (!peek(s, 0) || peek(s, 0) == 'E')
      return;
    const char *from = hide(s);
    while (peek(s, 0) && peek(s, 0) != 'E')
      item(s, take(s, "Q") ? 'e' : 't');
    show_as(s, from, returns ? "vz" : "z");
  }
}

static void item(Scanner *s, char kind) {
  if (++s->depth > MANGLED_MAX_DEPTH || s->failed)
    fail(s);
  else if (kind == 't')
    type(s);
  else if (kind == 'a')
    argument(s);
  else if (kind == 'e')
    expression(s);
  else if (kind == 'f')
    encoding(s);
  else if (kind == 'n')
    name(s, false);
  else if (kind == 'u')
    unresolved_name(s);
  else if (kind == 'o')
    operator_name(s);
  else if (kind == '#')
    number(s);
  else
    expect(s, "_");
  s->depth--;
}
// NOLINTEND(misc-no-recursion)

static bool scan_once(Span text, NameScan *scan, bool old_scopes) {
  Scanner s = {.rest = text, .start = text.at, .copied = text.at, .scan = scan, .old_scopes = old_scopes};
  scan->length = 0;
  scan->is_partial = false;
  expect(&s, "_Z");
  encoding(&s);
  bool is_whole = !s.failed && span_length(s.rest) == 0;
  if (is_whole)
    replace(&s, s.rest.at, "");
  else if (s.copied)
    scan->length = 0;
  scan->is_tame = is_whole && weight(&s) < MANGLED_MAX_WORK && s.retries <= MAX_RETRIES;
  return is_whole;
}

void scan_itanium_name(Span text, NameScan *scan) {
  // When neither reading fits, the newer one is the likelier to have gone far.
  if (!scan_once(text, scan, false) && !scan_once(text, scan, true))
    scan_once(text, scan, false);
}
