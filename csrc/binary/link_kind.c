// Infers a binary's linker, compilers and kind of LTO, on which our advice for its next build depends. No section
// states these outright, so each is read from traces: version strings in .comment and .debug_str, the names and order
// of symbols, and compilation units that appear more than once in the DWARF.
#include "binary/link_kind.h"

#include <ctype.h>

#include "base/map.h"

// lld's entry in .comment contains this text.
#define LLD_SIGNATURE " LLD "

// Returns the contents of .comment, which are empty if the section is missing or damaged.
static SectionBytes comments_of(const ElfFile *file) {
  Elf_Scn *section = elf_file_section(file, ".comment", NULL);
  SectionBytes bytes = {0};
  Error ignored;
  return section && elf_file_bytes(file, section, &bytes, &ignored) ? bytes : (SectionBytes){0};
}

static bool contains_text(SectionBytes bytes, const char *needle) {
  return bytes.size && memmem(bytes.start, bytes.size, needle, strlen(needle));
}

// GNU ld and gold do not sign .comment, so they are assumed if the section exists and no other linker has signed it.
LinkerKind binary_linker(const Binary *binary) {
  SectionBytes comments = comments_of(&binary->file);
  if (contains_text(comments, LLD_SIGNATURE))
    return LINKER_LLD;
  return !comments.size || contains_text(comments, "mold ") || contains_text(comments, "Linker: ") ? LINKER_UNKNOWN
                                                                                                   : LINKER_GNU;
}

// Appends each string of a string section that contains the needle.
static bool add_strings_with(SectionBytes bytes, const char *needle, Producers *out) {
  ByteCursor in = cursor_over(bytes.start, bytes.size, false);
  for (const char *text; (text = cursor_string(&in));)
    if (strstr(text, needle) && !vec_push(out, text))
      return false;
  return true;
}

static bool add_compilers(SectionBytes bytes, Producers *out) {
  return add_strings_with(bytes, "clang version ", out) && add_strings_with(bytes, "rustc version ", out);
}

// Older releases of rustc name themselves only in DW_AT_producer, and packagers often strip .comment. So the DWARF's
// strings are the fallback.
bool binary_producers(Binary *binary, Producers *out, Error *error) {
  SectionBytes comments = comments_of(&binary->file);
  size_t before = out->count;
  if (!add_compilers(comments, out))
    return fail_memory(error);
  ElfSection *strings = &binary->debug_info.dwarf.sections[DEBUG_STR];
  bool needs_dwarf = out->count == before && strings->size;
  if (needs_dwarf && !section_read_whole(strings, error))
    return false;
  return ((!needs_dwarf || add_compilers((SectionBytes){strings->bytes, strings->size}, out)) &&
          add_strings_with(comments, LLD_SIGNATURE, out)) ||
         fail_memory(error);
}

// Hashes a file's name as ThinLTO writes it in a symbol's suffix, with `_` for each character that is not a letter or a
// digit. So names that would clash there hash alike. The low bit is set because a Map cannot hold the key 0.
static uint64_t hash_as_suffix(const char *name) {
  uint64_t hash = 0;
  for (; *name; name++)
    hash = hash_pair(hash, isalnum((unsigned char)*name) ? (unsigned char)*name : '_');
  return hash | 1;
}

bool binary_link_facts(const Binary *binary, LinkFacts *out) {
  *out = (LinkFacts){.by_lld = binary_linker(binary) == LINKER_LLD, .distinct_files = binary->has_dwarf};
  const SymbolTable *symbols = &binary->symbols;
  // ThinLTO shows in a `.llvm.` name, or in an object that lld put after crtend.o and that is not full LTO's.
  out->thin_lto =
      symbols->has_promoted_name || (out->by_lld && symbols->has_object_after_crtend && !symbols->has_lto_object);
  Map modules = {0}; // Maps the hash of a file's name to the latest SourceFile `module` with that name.
  bool ok = map_reserve(&modules, binary->debug_info.units.count + 1);
  for (size_t i = 0; ok && i < binary->debug_info.units.count; i++) {
    SourceFile source = source_file_of(binary->debug_info.units.items[i].dies);
    if (!source.name)
      continue;
    uint64_t *known = map_claim(&modules, hash_as_suffix(source.name));
    // ThinLTO repeats a unit in each object that imports from it, so the same file twice is a sign of ThinLTO. The same
    // name for a different file is a clash.
    out->thin_lto |= *known == source.module;
    out->distinct_files &= !*known || *known == source.module;
    *known = source.module;
  }
  out->lto = out->thin_lto || symbols->has_lto_object;
  map_free(&modules);
  return ok;
}
