// Finds the owner of each fragment, so that a generated profile gives the samples of both to one function. A fragment
// is a group of blocks that a compiler or BOLT moved out of its owner, such as `f.cold` out of `f`. Both are identified
// by their symbol ranges, the code from one symbol to the next. The fragment's symbol gives the function's name. Where
// several functions have that name, the jumps in the code and the object files of the symbols decide. Chains of
// fragments are then followed to their roots, as in union-find.
#include "binary/fragments.h"

#include "base/hash.h"
#include "base/span.h"

typedef struct {
  Fragments *fragments;
  MachineCode *code;
  const SymbolTable *symbols;
  Index by_name; // The ids are indexes of the symbols, plus 1.
} FragmentFinder;

static bool symbol_names_fragment(const ElfSymbol *symbol) {
  return symbol->is_defined && span_length(function_of_fragment(symbol->name));
}

// Whether range `from` has a direct branch into range `to`: a call if `by_call` is set, and otherwise a jump.
static bool branches_into(MachineCode *code, uint32_t from, uint32_t to, bool by_call) {
  const Instructions *instructions = code_instructions(code, from);
  for (const Instruction *at = instructions->items; at < instructions->items + instructions->count; at++)
    if (at->is_direct && (at->flow == FLOW_CALL) == by_call && code_range_at(code, instruction_target(at)) == to)
      return true;
  return false;
}

// Scores a function as the owner of a fragment, since static functions of several files can share a name. A jump
// between the two is the best evidence, and scores 3. A fragment that holds only landing pads has no such jump. Then a
// static function of the same object file scores 2, a global function 1, and another file's static function 0.
static int match_score(const FragmentFinder *f, const ElfSymbol *function, const ElfSymbol *fragment) {
  uint32_t function_range = code_range_at(f->code, function->address),
           fragment_range = code_range_at(f->code, fragment->address);
  if (branches_into(f->code, function_range, fragment_range, false) ||
      branches_into(f->code, fragment_range, function_range, false))
    return 3;
  return function->is_static ? 2 * (function->file == fragment->file) : 1;
}

// Returns the symbol of the function that a fragment was split from, or NULL.
static const ElfSymbol *find_function(const FragmentFinder *f, const ElfSymbol *fragment) {
  Span name = function_of_fragment(fragment->name);
  const ElfSymbol *best = NULL;
  for (IndexProbe probe = index_probe(&f->by_name, hash_bytes(name.at, span_length(name))); index_next(&probe);) {
    const ElfSymbol *symbol = &f->symbols->list.items[probe.id - 1];
    if (span_equals(span_of(symbol->name), name) &&
        (!best || match_score(f, symbol, fragment) > match_score(f, best, fragment)))
      best = symbol;
  }
  return best;
}

static uint32_t root_of(const uint32_t *owners, uint32_t range) {
  while (owners[range] != range)
    range = owners[range];
  return range;
}

// Whether the symbol is that of an outlined region: cold code that LLVM has made into a function of its own. BOLT's
// fragments can have the same names, such as `f.cold.1`, so only a call from the owner tells them apart.
static bool is_outlined(const FragmentFinder *f, const ElfSymbol *fragment, uint32_t owner) {
  uint32_t range = code_range_at(f->code, fragment->address);
  return names_outlined_region(fragment->name) && branches_into(f->code, owner, range, true);
}

// Records the direct owner of a fragment in both `source` and `main`. That of an outlined region goes only in `source`,
// since the region has its own entry and stack frame.
static void attach(const FragmentFinder *f, const ElfSymbol *fragment) {
  uint32_t range = code_range_at(f->code, fragment->address);
  const ElfSymbol *function = range != NO_SYMBOL_RANGE ? find_function(f, fragment) : NULL;
  if (!function)
    return;
  uint32_t owner = code_range_at(f->code, function->address);
  uint32_t *sources = f->fragments->source;
  // A range keeps its first owner and never owns itself, since aliases could otherwise make a cycle.
  if (sources[range] != range || root_of(sources, owner) == range)
    return;
  sources[range] = owner;
  if (!is_outlined(f, fragment, owner))
    f->fragments->main[range] = owner;
}

static bool index_functions(FragmentFinder *f) {
  for (uint32_t i = 0; i < f->symbols->list.count; i++) {
    const ElfSymbol *symbol = &f->symbols->list.items[i];
    if (symbol->is_defined && code_covers(f->code, symbol->address) &&
        !index_add(&f->by_name, hash_bytes(symbol->name, strlen(symbol->name)), i + 1))
      return false;
  }
  return true;
}

// Points each range at its final owner, and builds the lists of fragments. BOLT can split a compiler's fragment again,
// so a direct owner may itself be a fragment.
static void link_fragments(Fragments *fragments, uint32_t count) {
  for (uint32_t range = 0; range < count; range++) {
    fragments->source[range] = root_of(fragments->source, range);
    uint32_t root = fragments->main[range] = root_of(fragments->main, range);
    if (root == range)
      continue;
    fragments->next[range] = fragments->next[root];
    fragments->next[root] = range;
  }
}

bool fragments_find(Fragments *fragments, MachineCode *code, const SymbolTable *symbols) {
  size_t first = 0;
  while (first < symbols->list.count && !symbol_names_fragment(&symbols->list.items[first]))
    first++;
  if (first == symbols->list.count)
    return true;
  uint32_t count = (uint32_t)code->ranges.count;
  FragmentFinder f = {fragments, code, symbols, {0}};
  bool ok = (fragments->main = new_array(uint32_t, count)) && (fragments->next = new_array(uint32_t, count)) &&
            (fragments->source = new_array(uint32_t, count)) && index_functions(&f);
  for (uint32_t range = 0; ok && range < count; range++) {
    fragments->main[range] = fragments->source[range] = range;
    fragments->next[range] = NO_SYMBOL_RANGE;
  }
  for (size_t i = first; ok && i < symbols->list.count; i++)
    if (symbol_names_fragment(&symbols->list.items[i]))
      attach(&f, &symbols->list.items[i]);
  if (ok)
    link_fragments(fragments, count);
  index_free(&f.by_name);
  return ok;
}

void fragments_free(Fragments *fragments) {
  free(fragments->main);
  free(fragments->next);
  free(fragments->source);
  *fragments = (Fragments){0};
}
