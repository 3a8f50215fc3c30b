// Scans a Rust name of the v0 scheme. A reference there is an offset at which to read again, so the work of spelling a
// name is found by doing the same, up to the limit.
#include "symbol/itanium_outline.h"

typedef struct {
  Span rest;
  const char *start; // What offsets count from.
  NameScan *scan;
  bool follows; // Whether references are followed in the parts that the outline leaves out.
  bool failed;
  int depth;
  uint64_t work, max_work;
} Scanner;

// NOLINTBEGIN(misc-no-recursion): `item` limits the depth.
static void item(Scanner *s, char kind);

static char peek(const Scanner *s) { return span_length(s->rest) ? *s->rest.at : '\0'; }
static bool is_among(char c, const char *set) { return c && strchr(set, c); }
static bool is_basic_type(char c) { return c >= 'a' && c <= 'z'; }
static bool take(Scanner *s, const char *text) { return take_text(&s->rest, text); }
static bool before(Scanner *s, const char *end) { return !s->failed && !take(s, end); }

static void charge(Scanner *s, uint64_t work) {
  s->failed |= work > s->max_work - s->work;
  s->work += s->failed ? 0 : work;
}

static char next(Scanner *s) {
  charge(s, 1);
  s->failed |= !peek(s);
  return s->failed ? '\0' : *s->rest.at++;
}

// In base 62. A huge one, such as a hash, comes out as some other huge number.
static uint64_t number(Scanner *s) {
  uint64_t value = 0;
  if (take(s, "_"))
    return 0;
  while (before(s, "_")) {
    char c = next(s);
    uint8_t digit = (uint8_t)(is_digit(c) ? c - '0' : c >= 'a' ? c - 'a' + 10 : c - 'A' + 36);
    value = value < UINT32_MAX ? value * 62 + digit : value;
  }
  return value + 1;
}

static uint64_t tagged_number(Scanner *s, const char *tag) { return take(s, tag) ? number(s) : 0; }

static void identifier(Scanner *s) {
  tagged_number(s, "s");
  bool is_punycode = take(s, "u");
  uint64_t length = 0;
  s->failed |= !take(s, "0") && !take_number(&s->rest, &length);
  take(s, "_");
  s->failed |= length > span_length(s->rest);
  // Each character of Punycode moves those after it.
  charge(s, is_punycode ? length + length * length / 16 : length);
  s->rest.at += s->failed ? 0 : length;
}

static void items(Scanner *s, char kind) {
  while (before(s, "E"))
    item(s, kind);
}

static void reference(Scanner *s, char kind, bool follows) {
  uint64_t here = (uint64_t)(s->rest.at - 1 - s->start), offset = number(s);
  s->failed |= offset >= here;
  if (s->failed || !follows)
    return;
  const char *after = s->rest.at;
  s->rest.at = s->start + offset;
  item(s, kind);
  s->rest.at = after;
}

static void path(Scanner *s) {
  char tag = next(s);
  if (tag == 'C') {
    identifier(s);
  } else if (tag == 'N') {
    next(s);
    item(s, 'p');
    identifier(s);
  } else if (tag == 'I') {
    item(s, 'p');
    items(s, 'a');
  } else if (is_among(tag, "MXY")) {
    if (tag != 'Y') {
      tagged_number(s, "s");
      item(s, 'p');
    }
    item(s, 't');
    if (tag != 'M')
      item(s, 'p');
  } else {
    s->failed = true;
  }
}

static void constant(Scanner *s) {
  char tag = next(s);
  if (is_among(tag, "RQ")) {
    item(s, 'c');
  } else if (is_among(tag, "AT")) {
    items(s, 'c');
  } else if (tag == 'V') {
    item(s, 'p');
    for (char fields = next(s); fields != 'U' && before(s, "E"); item(s, 'c'))
      if (fields == 'S')
        identifier(s);
  } else if (tag != 'p') {
    number(s);
  }
}

static void function_type(Scanner *s) {
  charge(s, tagged_number(s, "G"));
  take(s, "U");
  if (take(s, "K") && !take(s, "C"))
    identifier(s);
  items(s, 't');
  item(s, 't');
}

static void trait_object(Scanner *s) {
  charge(s, tagged_number(s, "G"));
  while (before(s, "E")) {
    item(s, 'p');
    while (!s->failed && take(s, "p")) {
      identifier(s);
      item(s, 'a');
    }
  }
  tagged_number(s, "L");
}

// The values that a type is restricted to.
static void pattern(Scanner *s) {
  char tag = next(s);
  if (tag == 'R') {
    item(s, 'c');
    item(s, 'c');
  } else if (tag == 'O') {
    items(s, 'w');
  }
}

static void type(Scanner *s) {
  if (is_among(peek(s), "CNIMXY")) {
    path(s);
    return;
  }
  char tag = next(s);
  if (is_among(tag, "RQPOSA")) {
    tagged_number(s, "L");
    item(s, 't');
    if (tag == 'A')
      item(s, 'c');
  } else if (tag == 'T') {
    items(s, 't');
  } else if (tag == 'F') {
    function_type(s);
  } else if (tag == 'D') {
    trait_object(s);
  } else if (tag == 'W') {
    item(s, 't');
    item(s, 'w');
  } else {
    s->failed |= !is_basic_type(tag);
  }
}

static void argument(Scanner *s) {
  if (take(s, "L"))
    number(s);
  else
    item(s, take(s, "K") ? 'c' : 't');
}

static void copy_since(Scanner *s, const char *from) { outline_add(s->scan, (Span){from, s->rest.at}); }

// Reads a path or a type, and adds it to the outline. The type `v` is spelt `...`.
static void outline(Scanner *s) {
  const char *from = s->rest.at;
  if (is_among(peek(s), "TFDAW")) {
    item(s, 't');
    outline_add(s->scan, span_of("v"));
    return;
  }
  char tag = next(s);
  if (tag == 'N')
    next(s);
  copy_since(s, from);
  if (is_among(tag, "MX")) {
    // Where an `impl` stands is not spelt.
    tagged_number(s, "s");
    item(s, 'p');
    outline_add(s->scan, span_of("C1x"));
  }
  tagged_number(s, "L");
  if (is_among(tag, "NIMXYRQPOS"))
    item(s, 'o');
  if (is_among(tag, "XY"))
    item(s, 'o');
  if (is_among(tag, "CN")) {
    from = s->rest.at;
    identifier(s);
    copy_since(s, from);
  } else if (tag == 'I' && !s->failed) {
    items(s, 'a');
    outline_add(s->scan, span_of("vE"));
    s->scan->is_partial = s->failed && s->depth == 1;
  }
}

// The kinds are `p` a path, `t` a type, `c` a constant, `w` a pattern, `a` a generic argument and `o` a part of the
// outline.
static void item(Scanner *s, char kind) {
  charge(s, 1);
  if (++s->depth > MANGLED_MAX_DEPTH || s->failed)
    s->failed = true;
  else if (take(s, "B"))
    reference(s, kind, s->follows || kind == 'o');
  else if (kind == 'p')
    path(s);
  else if (kind == 't')
    type(s);
  else if (kind == 'c')
    constant(s);
  else if (kind == 'w')
    pattern(s);
  else if (kind == 'a')
    argument(s);
  else
    outline(s);
  s->depth--;
}
// NOLINTEND(misc-no-recursion)

void scan_rust_name(Span name, NameScan *scan) {
  Span body = {name.at + 2, name.end};
  Scanner whole = {.rest = body, .start = body.at, .scan = scan, .follows = true, .max_work = MANGLED_MAX_WORK};
  item(&whole, 'p');
  // The crate that instantiated it may follow.
  if (peek(&whole))
    item(&whole, 'p');
  scan->is_tame = !whole.failed && !peek(&whole);

  Scanner brief = {.rest = body, .start = body.at, .scan = scan, .max_work = MANGLED_MAX_WORK + 4 * span_length(body)};
  scan->length = 0;
  scan->is_partial = false;
  outline_add(scan, span_of("_R"));
  item(&brief, 'o');
  if (brief.failed && !scan->is_partial)
    scan->length = 0;
}
