// Disassembles a binary's code lazily, so that profile generation can tell which instructions ran between two sampled
// branches, and `verify` which calls remain in a build. The executable sections are divided at their symbols, and each
// such range is decoded by linear sweep from its start, skipping one byte wherever no instruction decodes. A decoded
// range is published with an atomic compare-and-swap, so threads share the code without a lock.
#include "binary/code.h"

#include "base/number.h"

// Divides an executable section at its symbols. Symbols at one address share a range, and bytes before the first symbol
// are in none.
static bool add_section(MachineCode *code, uint64_t start, SectionBytes bytes, const SymbolTable *symbols) {
  uint64_t end = count_sum(start, bytes.size);
  size_t first = code->ranges.count;
  // The number of symbols before the section is the index of the first one in it.
  size_t i = start ? vec_count_up_to(&symbols->list, address, start - 1) : 0;
  for (; i < symbols->list.count && symbols->list.items[i].address < end; i++) {
    const ElfSymbol *symbol = &symbols->list.items[i];
    SymbolRange *last = code->ranges.count > first ? &vec_last(&code->ranges) : NULL;
    if (!symbol->is_defined || (last && last->start == symbol->address))
      continue;
    if (last)
      last->end = symbol->address;
    size_t skipped = symbol->address - start;
    if (!vec_push(&code->ranges,
                  (SymbolRange){symbol->address, end, {bytes.start + skipped, bytes.size - skipped}, NULL}))
      return false;
  }
  return true;
}

static int compare_starts(const void *left, const void *right) {
  return COMPARE(((const SymbolRange *)left)->start, ((const SymbolRange *)right)->start);
}

// Loads the executable sections and divides them into symbol ranges. Read-only data is loaded too, because cfg.c reads
// jump tables from it.
bool code_index(MachineCode *code, const ElfFile *file, const SymbolTable *symbols, Error *error) {
  code->decode = file->big_endian ? NULL : instruction_decoder_for(file->machine);
  const Elf_Scn *plt = elf_file_section(file, ".plt", NULL);
  for (Elf_Scn *section = NULL; code->decode && (section = elf_nextscn(file->elf, section));) {
    GElf_Shdr header;
    const char *name = elf_file_section_name(file, section, &header);
    if (!name || section == plt || header.sh_type == SHT_NOBITS)
      continue;
    bool is_code = header.sh_flags & SHF_EXECINSTR;
    if (!is_code && !(header.sh_flags & SHF_ALLOC && (strstr(name, "rodata") || strstr(name, ".rel.ro"))))
      continue;
    LoadedSection loaded = {.address = header.sh_addr};
    if (!elf_file_bytes(file, section, &loaded.bytes, error))
      return false;
    if (!vec_push(&code->constants, loaded) || (is_code && !add_section(code, loaded.address, loaded.bytes, symbols)))
      return fail_memory(error);
  }
  vec_sort(&code->ranges, compare_starts);
  // elf/plt.c has no way to report a failed read, so the tables that it needs are loaded here.
  return elf_file_load_table(file, elf_file_section(file, ".rela.plt", NULL), error);
}

SectionBytes code_constants_at(const MachineCode *code, uint64_t address) {
  for (size_t i = 0; i < code->constants.count; i++) {
    const LoadedSection *section = &code->constants.items[i];
    uint64_t skipped = address - section->address;
    if (skipped < section->bytes.size)
      return (SectionBytes){section->bytes.start + skipped, section->bytes.size - skipped};
  }
  return (SectionBytes){0};
}

void code_free(MachineCode *code) {
  for (size_t i = 0; i < code->ranges.count; i++)
    free(code->ranges.items[i].decoded);
  vec_free(&code->ranges);
  vec_free(&code->constants);
}

// Returns a new block with the range's instructions, or NULL when memory runs out.
static Instructions *decode_range(const MachineCode *code, const SymbolRange *range) {
  VEC(Instruction) found = {0};
  size_t unknown_bytes = 0;
  bool ok = true;
  for (size_t at = 0; ok && at < range->end - range->start;) {
    Instruction instruction = {.address = range->start + at};
    bool is_known = code->decode(range->bytes.start + at, range->bytes.size - at, &instruction);
    ok = !is_known || vec_push(&found, instruction);
    unknown_bytes += !is_known;
    at += is_known ? instruction.size : 1;
  }
  Instructions *out = ok ? malloc(sizeof *out + found.count * sizeof *found.items) : NULL;
  if (out)
    *out = (Instructions){found.count, unknown_bytes};
  if (out && found.count)
    memcpy(out->items, found.items, found.count * sizeof *found.items);
  vec_free(&found);
  return out;
}

// Two threads may decode one range at once. The result of the first to finish is kept, so neither has to wait.
const Instructions *code_instructions(MachineCode *code, size_t index) {
  static const Instructions NONE = {0};
  SymbolRange *range = &code->ranges.items[index];
  Instructions *known = atomic_load(&range->decoded);
  if (known)
    return known;
  Instructions *ours = decode_range(code, range);
  if (!ours) {
    code->out_of_memory = true;
    return &NONE;
  }
  if (atomic_compare_exchange_strong(&range->decoded, &known, ours))
    return ours;
  free(ours);
  return known;
}

uint32_t code_range_at(const MachineCode *code, uint64_t address) {
  size_t begun = vec_count_up_to(&code->ranges, start, address);
  return begun && address < code->ranges.items[begun - 1].end ? (uint32_t)begun - 1 : NO_SYMBOL_RANGE;
}

uint32_t instructions_find(const Instructions *instructions, uint64_t address) {
  size_t begun = vec_count_up_to(instructions, address, address);
  return begun && instructions->items[begun - 1].address == address ? (uint32_t)begun - 1 : NO_INSTRUCTION;
}

// Finds the first instruction at or after the address, in the ranges from index `first` on.
static bool seek_from(MachineCode *code, size_t first, uint64_t address, CodeCursor *out) {
  for (size_t i = first; i < code->ranges.count; i++) {
    const Instructions *instructions = code_instructions(code, i);
    size_t before = address ? vec_count_up_to(instructions, address, address - 1) : 0;
    if (before < instructions->count) {
      *out = (CodeCursor){code, i, instructions, &instructions->items[before]};
      return true;
    }
  }
  return false;
}

// The search starts in the last range that begins at or before the address, or else in the first range.
bool code_seek(MachineCode *code, uint64_t address, CodeCursor *out) {
  return seek_from(code, count_subtract(vec_count_up_to(&code->ranges, start, address), 1), address, out);
}

bool code_find(MachineCode *code, uint64_t address, CodeCursor *out) {
  return code_covers(code, address) && code_seek(code, address, out) && out->at->address == address;
}

bool code_next(CodeCursor *cursor) {
  if (cursor->at + 1 == cursor->instructions->items + cursor->instructions->count)
    return seek_from(cursor->code, cursor->range + 1, 0, cursor);
  cursor->at++;
  return true;
}

bool code_previous(CodeCursor *cursor) {
  if (cursor->at > cursor->instructions->items) {
    cursor->at--;
    return true;
  }
  for (size_t i = cursor->range; i--;) {
    const Instructions *instructions = code_instructions(cursor->code, i);
    if (instructions->count) {
      *cursor = (CodeCursor){cursor->code, i, instructions, &instructions->items[instructions->count - 1]};
      return true;
    }
  }
  return false;
}

size_t code_unknown_bytes(const MachineCode *code) {
  size_t sum = 0;
  for (size_t i = 0; i < code->ranges.count; i++) {
    const Instructions *instructions = code->ranges.items[i].decoded;
    sum += instructions ? instructions->unknown_bytes : 0;
  }
  return sum;
}
