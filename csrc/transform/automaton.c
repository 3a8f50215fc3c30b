// A deterministic automaton whose states, each a set of the pattern's instructions, are made as the text reaches them.
#include "transform/automaton.h"

#include "base/hash.h"
#include "transform/regex_code.h"

typedef struct {
  SearchState next[256]; // 0 until it is needed.
  bool accepts;
} State;

struct Automaton {
  RegexCode code;
  VEC(State) states; // The first is unused.
  size_t set_bytes;
  Bytes sets;   // For each state, a bit for each instruction.
  Index by_set; // Leaves out the start, where `^` still holds.
  Bytes set;    // The one being made.
  VEC(size_t) pending;
};

static bool has_bit(const uint8_t *set, size_t bit) { return set[bit / 8] >> bit % 8 & 1; }

static void reach(Automaton *automaton, size_t at) {
  if (has_bit(automaton->set.items, at))
    return;
  automaton->set.items[at / 8] |= (uint8_t)(1U << at % 8);
  automaton->pending.items[automaton->pending.count++] = at;
}

// Adds what the pending instructions lead to without a byte.
static void spread(Automaton *automaton, bool at_start, bool at_end) {
  while (automaton->pending.count) {
    size_t at = vec_pop(&automaton->pending);
    RegexInstruction instruction = automaton->code.instructions.items[at];
    RegexOperation operation = instruction.operation;
    if (operation == OP_JUMP || operation == OP_FORK)
      reach(automaton, at + (size_t)instruction.argument);
    if (operation == OP_FORK || (operation == OP_AT_START && at_start) || (operation == OP_AT_END && at_end))
      reach(automaton, at + 1);
  }
}

// Makes a state of the set in hand, which it uses up.
static bool add_state(Automaton *automaton, bool at_start) {
  size_t count = automaton->code.instructions.count;
  if (!vec_append(&automaton->sets, automaton->set.items, automaton->set_bytes))
    return false;
  for (size_t at = 0; at < count; at++)
    if (has_bit(automaton->set.items, at))
      automaton->pending.items[automaton->pending.count++] = at;
  spread(automaton, at_start, true);
  return vec_push(&automaton->states, (State){.accepts = has_bit(automaton->set.items, count - 1)});
}

static const uint8_t *set_of(const Automaton *automaton, SearchState state) {
  return automaton->sets.items + (state - AUTOMATON_START) * automaton->set_bytes;
}

// A match can start anywhere. Once there is one nothing else matters, so all such states are one.
static void take_byte(Automaton *automaton, const uint8_t *from, uint8_t byte) {
  const RegexCode *code = &automaton->code;
  size_t match = code->instructions.count - 1;
  memset(automaton->set.items, 0, automaton->set_bytes);
  reach(automaton, has_bit(from, match) ? match : 0);
  for (size_t at = 0; at < match && !has_bit(from, match); at++) {
    RegexInstruction instruction = code->instructions.items[at];
    if (has_bit(from, at) && instruction.operation == OP_BYTE && code->sets.items[instruction.argument].has[byte])
      reach(automaton, at + 1);
  }
  spread(automaton, false, false);
}

// Returns 0 when memory runs out.
static SearchState find_next(Automaton *automaton, SearchState state, uint8_t byte) {
  take_byte(automaton, set_of(automaton, state), byte);
  uint64_t hash = hash_bytes((const char *)automaton->set.items, automaton->set_bytes);
  for (IndexProbe probe = index_probe(&automaton->by_set, hash); index_next(&probe);)
    if (memcmp(set_of(automaton, probe.id), automaton->set.items, automaton->set_bytes) == 0)
      return probe.id;
  SearchState next = (SearchState)automaton->states.count;
  return add_state(automaton, false) && index_add(&automaton->by_set, hash, next) ? next : 0;
}

static bool add_start(Automaton *automaton) {
  size_t count = automaton->code.instructions.count;
  automaton->set_bytes = (count + 7) / 8;
  if (!vec_reserve(&automaton->set, automaton->set_bytes) || !vec_reserve(&automaton->pending, count) ||
      !vec_push(&automaton->states, (State){0}))
    return false;
  memset(automaton->set.items, 0, automaton->set_bytes);
  reach(automaton, 0);
  spread(automaton, true, false);
  return add_state(automaton, true);
}

bool automaton_make(const char *pattern, Automaton **out) {
  Automaton *automaton = calloc(1, sizeof *automaton);
  bool ok = automaton && regex_code_make(pattern, &automaton->code);
  bool usable = ok && !automaton->code.unsupported;
  ok = ok && (!usable || add_start(automaton));
  *out = ok && usable ? automaton : NULL;
  if (!*out)
    automaton_free(automaton);
  return ok;
}

bool automaton_read(Automaton *automaton, Span text, SearchState *state) {
  for (; text.at < text.end; text.at++) {
    uint8_t byte = (uint8_t)*text.at;
    SearchState next = automaton->states.items[*state].next[byte];
    if (!next) {
      next = find_next(automaton, *state, byte);
      if (!next)
        return false;
      automaton->states.items[*state].next[byte] = next;
    }
    *state = next;
  }
  return true;
}

bool automaton_accepts(const Automaton *automaton, SearchState state) { return automaton->states.items[state].accepts; }

void automaton_free(Automaton *automaton) {
  if (!automaton)
    return;
  regex_code_free(&automaton->code);
  vec_free(&automaton->states);
  vec_free(&automaton->sets);
  index_free(&automaton->by_set);
  vec_free(&automaton->set);
  vec_free(&automaton->pending);
  free(automaton);
}
