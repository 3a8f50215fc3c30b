// A recursive descent recogniser for mangled C++ names, by the grammar of the Itanium ABI with clang's additions for
// C++20. demangle.c runs it before libiberty's demangler, which cannot read those additions and has no limit on its
// work. For a name that is too new or too costly, libiberty is given an outline instead: a simpler mangled name. Most
// functions are named after the production that they read. No tree is built, and one pass does two jobs:
//
// - It estimates the work of demangling. The weight of a part is its length with all back-references written out.
// - It writes the outline, by copying the name and putting `...` in place of template arguments, parameter types,
//   compound types and back-references.
#include "symbol/itanium_outline.h"

#include "base/number.h"

// The identifier `...`, mangled. An identifier is valid wherever a type or a scope is.
#define ELLIPSIS "3..."

enum {
  MAX_WEIGHT = 1 << 20,     // A heavier name is not given to libiberty whole.
  MAX_DEPTH = 1000,         // The limit on the scanner's recursion.
  MAX_SUBSTITUTIONS = 1024, // libiberty reads names of up to 1,024 bytes, and those have no more candidates.
  MAX_RETRIES = 10,         // The limit on the places where libiberty's parser backtracks.
};

// The state of one pass over a name.
typedef struct {
  Span rest; // The text that is still to be read.
  const char *start;
  const char *copied; // The outline covers the name up to here. NULL once the outline has ended early.
  ItaniumScan *scan;
  int depth;
  int elisions; // The number of enclosing parts that the outline leaves out.
  bool failed;
  bool has_conversion, in_conversion; // The name has a conversion operator; the scanner is in that operator's type.
  bool old_scopes;                    // The pass reads `sr` (a `::`) as GCC wrote it before version 11.
  int retries;                        // The places where libiberty backtracks. Each doubles its work.
  uint64_t referred_weight;           // The weight that back-references have added so far.
  uint64_t heaviest_part, heaviest_argument, longest_pack; // Upper bounds for references that are not resolved.
  size_t substitution_count;
  uint32_t substitutions[MAX_SUBSTITUTIONS]; // The weight of each part that `S_`, `S0_` and so on refer to.
} ItaniumScanner;

// A table-driven rule of the grammar: any of the space-separated `codes`, followed by `operands`. Each letter of
// `operands` is a kind of item: `t` a type, `e` an expression, `a` a template argument or the declaration of a template
// parameter, `f` a function, `n` a name, `u` an unresolved name, `o` an operator, `#` an optional number, and `_` an
// underscore. An item after `*` is repeated up to an `E`.
typedef struct {
  const char *codes, *operands;
} Production;

static const Production EXPRESSIONS[] = {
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

static const Production COMPOUND_TYPES[] = {{"Dt DT", "*e"}, {"M", "tt"}, {"Dk DK", "n"}, {"Dy", "te"}, {NULL, NULL}};
static const Production DECLARATIONS[] = {{"Ty", ""},   {"Tk", "n"}, {"Tn", "t"},
                                          {"Tt", "*a"}, {"Tp", "a"}, {NULL, NULL}};
// The special names: vtables, type information, guard variables and the like.
static const Production SPECIAL_NAMES[] = {
    {"TV TT TI TS TF", "t"}, {"TH TW GV", "n"}, {"TC", "t#_t"}, {"TA", "a"}, {NULL, NULL},
};

// NOLINTBEGIN(misc-no-recursion): `item` limits the depth.
static void item(ItaniumScanner *s, char kind);
static bool name(ItaniumScanner *s, bool is_function);
static void encoding(ItaniumScanner *s);

static char peek(const ItaniumScanner *s, size_t ahead) {
  return ahead < span_length(s->rest) ? s->rest.at[ahead] : '\0';
}
static bool is_among(char c, const char *set) { return c && strchr(set, c); }
static bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
static bool take(ItaniumScanner *s, const char *text) { return peek(s, 0) == *text && take_text(&s->rest, text); }
static uint64_t weight(const ItaniumScanner *s) { return (uint64_t)(s->rest.at - s->start) + s->referred_weight; }

static void fail(ItaniumScanner *s) {
  s->failed = true;
  s->rest.at = s->rest.end;
}

static void expect(ItaniumScanner *s, const char *text) {
  if (!take(s, text))
    fail(s);
}

// The condition of a loop over a list: false once `end` has been read, or after a failure.
static bool before(ItaniumScanner *s, const char *end) { return !s->failed && !take(s, end); }

static bool take_among(ItaniumScanner *s, const char *set) {
  bool found = is_among(peek(s, 0), set);
  s->rest.at += found;
  return found;
}

static void take_all(ItaniumScanner *s, const char *set) {
  while (take_among(s, set))
    continue;
}

static void number(ItaniumScanner *s) { take_all(s, "n0123456789"); }

// Adds the weight of text that a reference stands for. The sum stops at MAX_WEIGHT, so that it cannot overflow.
static void add_reference(ItaniumScanner *s, uint64_t amount) {
  s->referred_weight = s->referred_weight + amount > MAX_WEIGHT ? MAX_WEIGHT : s->referred_weight + amount;
}

// Records the part that began when the weight was `from` as a substitution candidate, which later parts can refer to.
static void add_substitution(ItaniumScanner *s, uint64_t from) {
  s->heaviest_part = count_max(s->heaviest_part, weight(s) - from);
  if (s->substitution_count < MAX_SUBSTITUTIONS)
    s->substitutions[s->substitution_count++] = (uint32_t)(weight(s) - from);
}

// Appends text to the outline, or records that the outline has overflowed.
static void outline_add(ItaniumScan *scan, Span text) {
  size_t length = span_length(text);
  if (length >= OUTLINE_CAPACITY - scan->length) {
    scan->length = OUTLINE_CAPACITY;
    return;
  }
  memcpy(scan->outline + scan->length, text.at, length);
  scan->length += length;
  scan->outline[scan->length] = '\0';
}

// Puts `text` in the outline in place of what was read since `from`.
static void replace(ItaniumScanner *s, const char *from, const char *text) {
  if (s->elisions || !s->copied)
    return;
  outline_add(s->scan, (Span){s->copied, from});
  outline_add(s->scan, span_of(text));
  s->copied = s->failed ? NULL : s->rest.at;
}

// Starts a part that the outline leaves out. Returns its start, for end_elision, which puts `text` in its place.
static const char *begin_elision(ItaniumScanner *s) {
  s->elisions++;
  return s->rest.at;
}

static void end_elision(ItaniumScanner *s, const char *from, const char *text) {
  s->elisions--;
  replace(s, from, text);
}

// Reads a sequence of items, in the notation of Production's operands.
static void items(ItaniumScanner *s, const char *kinds) {
  for (; *kinds; kinds++) {
    if (*kinds != '*') {
      item(s, *kinds);
      continue;
    }
    for (kinds++; before(s, "E");)
      item(s, *kinds);
  }
}

// Reads the first of the productions whose code comes next. Returns false, having read nothing, if there is none.
static bool take_production(ItaniumScanner *s, const Production *productions) {
  for (; productions->codes; productions++) {
    for (const char *code = productions->codes; *code;) {
      size_t length = 0;
      while (code[length] > ' ' && code[length] == peek(s, length))
        length++;
      // The whole code has matched if a space or the final NUL comes next. Otherwise the next code is tried.
      if (code[length] <= ' ') {
        s->rest.at += length;
        items(s, productions->operands);
        return true;
      }
      while (*code && *code++ != ' ')
        continue;
    }
  }
  return false;
}

static void identifier(ItaniumScanner *s) {
  uint64_t length;
  if (take_number(&s->rest, &length) && length <= span_length(s->rest))
    s->rest.at += length;
  else
    fail(s);
}

// Reads a back-reference such as `S1_`, whose number is in base 36, or a standard abbreviation such as `Ss`.
static void substitution(ItaniumScanner *s) {
  const char *from = s->rest.at++;
  if (take_among(s, "tabsiod"))
    return;
  size_t index = 0;
  for (char c; is_digit(c = peek(s, 0)) || (c >= 'A' && c <= 'Z'); s->rest.at++)
    index = index < MAX_SUBSTITUTIONS ? index * 36 + (size_t)(is_digit(c) ? c - '0' : c - 'A' + 10) : index;
  index += s->rest.at > from + 1; // `S_` is candidate 0, so `S0_` is candidate 1.
  expect(s, "_");
  add_reference(s, index < s->substitution_count ? s->substitutions[index] : s->heaviest_part);
  replace(s, from, ELLIPSIS);
}

// Reads a reference to a template parameter, such as `T_`, which may stand for any argument of the function.
static void parameter(ItaniumScanner *s) {
  const char *from = s->rest.at++;
  items(s, take(s, "L") ? "#_#_" : "#_");
  add_reference(s, s->heaviest_argument);
  // In a conversion operator, arguments after `T_` may be the parameter's or the operator's, and libiberty tries both.
  s->retries += s->has_conversion && peek(s, 0) == 'I';
  replace(s, from, ELLIPSIS);
}

// Reads a list of template arguments, and returns whether there was one. `of_function` says that they are the
// function's own, which are the ones that template parameters stand for.
static bool arguments(ItaniumScanner *s, bool of_function) {
  if (peek(s, 0) != 'I')
    return false;
  const char *from = begin_elision(s);
  bool in_conversion = s->in_conversion;
  s->in_conversion = false;
  for (s->rest.at++; before(s, "E");) {
    uint64_t start = weight(s);
    item(s, 'a');
    if (of_function)
      s->heaviest_argument = count_max(s->heaviest_argument, weight(s) - start);
  }
  s->in_conversion = in_conversion;
  // If the outermost elided list is where the scan failed, the outline can still end with that list.
  s->scan->is_partial |= s->failed && s->elisions == 1;
  end_elision(s, from, "I" ELLIPSIS "E");
  return true;
}

// Reads a template argument: a parameter's declaration, an expression (`X`), a pack (`J` or `I`), a requires-clause
// (`Q`), a literal (`L`) or a type.
static void argument(ItaniumScanner *s) {
  if (take_production(s, DECLARATIONS))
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

// Reads a pack expansion. libiberty searches the pattern once, and then prints it for each element of the pack.
static void expansion(ItaniumScanner *s, char kind) {
  uint64_t start = weight(s);
  item(s, kind);
  add_reference(s, (weight(s) - start) * s->longest_pack);
}

// Reads an operator's name, and returns whether it is a conversion operator.
static bool operator_name(ItaniumScanner *s) {
  if (take(s, "cv")) {
    bool in_conversion = s->in_conversion;
    s->has_conversion = s->in_conversion = true;
    item(s, 't');
    s->in_conversion = in_conversion;
    return true;
  }
  // A literal operator (`li`) and a vendor's operator (`v` and a digit) are followed by an identifier.
  bool has_identifier = span_starts_with(s->rest, "li") || peek(s, 0) == 'v';
  if (is_lower(peek(s, 0)) && peek(s, 1))
    s->rest.at += 2;
  else
    fail(s);
  if (has_identifier)
    identifier(s);
  return false;
}

// Reads an unqualified name. Returns whether a function template of this name has its return type mangled, which is so
// unless it is a constructor, a destructor or a conversion.
static bool unqualified_name(ItaniumScanner *s) {
  bool returns = true;
  while (take(s, "W")) { // A C++20 module's name, or with `P` a partition's.
    uint64_t start = weight(s);
    take(s, "P");
    identifier(s);
    add_substitution(s, start);
  }
  if (take(s, "F")) // The prefix of a constrained friend is new in C++20, so the outline drops it.
    replace(s, s->rest.at - 1, "");
  take(s, "L"); // Internal linkage.
  if (is_digit(peek(s, 0))) {
    identifier(s);
  } else if (take(s, "Ut")) { // An unnamed type.
    items(s, "#_");
    add_substitution(s, weight(s));
  } else if (take(s, "Ul")) { // A lambda. In the outline, its parameters are `z`, the ellipsis.
    const char *from = begin_elision(s);
    items(s, "*a");
    end_elision(s, from, "zE");
    items(s, "#_");
  } else if (take(s, "DC")) { // A structured binding.
    while (before(s, "E"))
      identifier(s);
  } else if (take_among(s, "CD")) { // A constructor or a destructor.
    bool is_inherited = take(s, "I");
    if (!take_among(s, "012345"))
      fail(s);
    items(s, is_inherited ? "t" : "");
    returns = false;
  } else {
    returns = !operator_name(s);
  }
  while (take(s, "B")) // An ABI tag.
    identifier(s);
  return returns;
}

// Reads a qualified name, after its `N`. A function's return type is mangled only if the name ends with template
// arguments, so `returns` is decided anew at each component.
static bool nested_name(ItaniumScanner *s, bool is_function) {
  uint64_t start = weight(s);
  bool returns = false, may_return = true;
  if (take(s, "H")) // The prefix for an explicit `this` parameter is new in C++23, so the outline drops it.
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
    // Each prefix of the name is a substitution candidate, except for the whole name and for a bare back-reference.
    if (c != 'S' && peek(s, 0) != 'E')
      add_substitution(s, start);
  }
  // An outline that ends early must still close this name to be well formed.
  if (s->failed && !s->elisions)
    outline_add(s->scan, span_of("E"));
  return returns;
}

// Reads the name of something declared inside a function, after its `Z`: the function, the entity, and a number that
// tells entities of one name apart.
static bool local_name(ItaniumScanner *s, bool is_function) {
  item(s, 'f');
  expect(s, "E");
  if (peek(s, 0) == 'd' && (is_digit(peek(s, 1)) || peek(s, 1) == '_') && take(s, "d"))
    items(s, "#_");
  if (++s->depth > MAX_DEPTH)
    fail(s);
  bool returns = !take(s, "s") && name(s, is_function);
  s->depth--;
  if (take(s, "__"))
    items(s, "#_");
  else if (peek(s, 0) == '_' && is_digit(peek(s, 1)))
    s->rest.at += 2;
  return returns;
}

// Reads any name. Like nested_name and local_name, it returns whether a function of this name has its return type
// mangled.
static bool name(ItaniumScanner *s, bool is_function) {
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
    add_substitution(s, start);
  return arguments(s, is_function) && may_return;
}

static void unresolved_name(ItaniumScanner *s) {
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

static void literal(ItaniumScanner *s) {
  if (take(s, "_Z") || take(s, "Z")) {
    encoding(s);
  } else {
    item(s, 't');
    take_all(s, "n0123456789abcdef_");
  }
  expect(s, "E");
}

// Reads the body of a C++20 requires-expression.
static void requirements(ItaniumScanner *s) {
  while (before(s, "E")) {
    bool is_type = take(s, "T");
    if (!is_type && !take_among(s, "XQ"))
      fail(s);
    item(s, is_type ? 't' : 'e');
    take(s, "N");
    items(s, take(s, "R") ? "n" : "");
  }
}

static void expression(ItaniumScanner *s) {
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
  } else if (!take_production(s, EXPRESSIONS)) {
    unresolved_name(s);
  }
}

static bool take_qualifiers(ItaniumScanner *s) {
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

static bool take_builtin_type(ItaniumScanner *s) {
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

// Reads a function, array, vector or other compound type. The outline leaves all of these out.
static void compound_type(ItaniumScanner *s) {
  const char *from = begin_elision(s);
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
  } else if (!take_production(s, COMPOUND_TYPES)) {
    fail(s);
  }
  end_elision(s, from, ELLIPSIS);
}

static void type(ItaniumScanner *s) {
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
    // In the type of a conversion operator, the template arguments that follow belong to the operator, and not to the
    // type.
    if (peek(s, 0) == 'I' && !s->in_conversion) {
      add_substitution(s, start);
      arguments(s, false);
    }
  } else {
    compound_type(s);
  }
  add_substitution(s, start);
}

// Reads the adjustment that a thunk makes to `this`: one offset after `h`, or two after `v` for a virtual base.
static void call_offset(ItaniumScanner *s) { items(s, take(s, "h") ? "#_" : take(s, "v") ? "#_#_" : "_"); }

// Reads what follows `_Z`: a special name, a thunk, or a function's name with the types of its parameters.
static void encoding(ItaniumScanner *s) {
  if (take_production(s, SPECIAL_NAMES))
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
    const char *from = begin_elision(s);
    while (peek(s, 0) && peek(s, 0) != 'E')
      item(s, take(s, "Q") ? 'e' : 't');
    // In the outline, the parameters are `z`, the ellipsis. If a return type must come first, `v` (void) stands in.
    end_elision(s, from, returns ? "vz" : "z");
  }
}

// Reads one item of a kind that Production lists, and limits the depth of the recursion.
static void item(ItaniumScanner *s, char kind) {
  if (++s->depth > MAX_DEPTH || s->failed)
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

// Makes one pass, and returns whether the grammar accounted for the whole name.
static bool scan_once(Span text, ItaniumScan *scan, bool old_scopes) {
  ItaniumScanner s = {.rest = text, .start = text.at, .copied = text.at, .scan = scan, .old_scopes = old_scopes};
  scan->length = 0;
  scan->is_partial = false;
  expect(&s, "_Z");
  encoding(&s);
  bool is_whole = !s.failed && span_length(s.rest) == 0;
  // After a whole name, the empty replacement copies the name's tail into the outline. After a failure, the outline is
  // kept only if it has ended early at an elision, which left `copied` NULL.
  if (is_whole)
    replace(&s, s.rest.at, "");
  else if (s.copied)
    scan->length = 0;
  scan->is_bounded = is_whole && weight(&s) < MAX_WEIGHT && s.retries <= MAX_RETRIES;
  return is_whole;
}

void itanium_scan(Span text, ItaniumScan *scan) {
  // The scope operator `sr` has a newer and an older mangling, so both are tried. If neither fits, the first pass is
  // repeated, since its partial outline is likely to be the longer.
  if (!scan_once(text, scan, false) && !scan_once(text, scan, true))
    scan_once(text, scan, false);
}
