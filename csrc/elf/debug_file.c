// Looks where gdb does: by build id, then by .gnu_debuglink.
#include "elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <stdarg.h>
#include <stdio.h>

#include "io/cursor.h"

enum { MAX_BUILD_ID_BYTES = 64, CHECKSUM_BLOCK_BYTES = 1 << 16 };

typedef struct {
  ElfFile *debug;
  const ElfFile *program;
  char stranger[PATH_MAX]; // A candidate that belongs to another build.
  bool has_failed;
  Error *error;
} Search;

typedef struct {
  const char *name; // NULL if there is no link, and empty in the supplement itself.
  SectionBytes id;
} SupplementLink;

bool format_file_path(char out[PATH_MAX], const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(out, PATH_MAX, format, arguments);
  va_end(arguments);
  return length >= 0 && length < PATH_MAX;
}

bool find_real_folder(char out[PATH_MAX], const char *path) {
  if (!realpath(path, out))
    return false;
  *strrchr(out, '/') = '\0';
  return true;
}

bool format_build_id_path(char out[PATH_MAX], const char *root, SectionBytes id, const char *suffix) {
  char text[2 * MAX_BUILD_ID_BYTES + 1];
  if (!id.size || id.size > MAX_BUILD_ID_BYTES)
    return false;
  for (size_t i = 0; i < id.size; i++)
    (void)snprintf(text + 2 * i, 3, "%02x", id.start[i]);
  return format_file_path(out, "%s/.build-id/%.2s/%s%s", root, text, text + 2, suffix);
}

static bool find_kind(Given *given, Error *error) {
  struct stat status;
  given->kind = GIVEN_FOLDER;
  if (stat(given->path, &status) == 0 && S_ISDIR(status.st_mode))
    return true;
  ElfFile file;
  if (!elf_file_open(&file, given->path, error))
    return false;
  given->kind = elf_file_dwarf_section(&file, ".debug_info.dwo", NULL) ? GIVEN_SPLIT_FILE : GIVEN_DEBUG_FILE;
  bool ok = given->kind == GIVEN_SPLIT_FILE || elf_file_has_dwarf(&file) ||
            fail(error, "%s: the debug file holds no DWARF", given->path);
  elf_file_close(&file);
  return ok;
}

bool givens_sort_out(Givens *givens, const char *const *paths, Error *error) {
  bool ok = true;
  for (; ok && paths && *paths; paths++)
    ok = (vec_push(givens, (Given){.path = *paths}) || fail_memory(error)) && find_kind(&vec_last(givens), error);
  return ok;
}

bool givens_check_used(const Givens *givens, const ElfFile *program, Error *error) {
  static const char *const PROBLEMS[] = {
      [GIVEN_DEBUG_FILE] = "another debug file is given for",
      [GIVEN_SPLIT_FILE] = "it holds none of the split units that are named in",
      [GIVEN_FOLDER] = "the folder holds no debug file for",
  };
  for (size_t i = 0; i < givens->count; i++)
    if (!givens->items[i].is_used)
      return fail(error, "%s: %s %s", givens->items[i].path, PROBLEMS[givens->items[i].kind], program->path);
  return true;
}

static GElf_Shdr text_header(const ElfFile *file) {
  GElf_Shdr header;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
    const char *name = elf_file_section_name(file, section, &header);
    if (name && strcmp(name, ".text") == 0)
      return header;
  }
  return (GElf_Shdr){0};
}

static bool has_same_text(const ElfFile *debug, const ElfFile *program) {
  GElf_Shdr a = text_header(debug), b = text_header(program);
  return !a.sh_size || !b.sh_size || (a.sh_addr == b.sh_addr && a.sh_size == b.sh_size);
}

static bool is_same_id(SectionBytes a, SectionBytes b) {
  return a.size && a.size == b.size && memcmp(a.start, b.start, a.size) == 0;
}

static bool find_checksum(const ElfFile *file, uint32_t *out, Error *error) {
  uint8_t block[CHECKSUM_BLOCK_BYTES];
  *out = 0;
  for (uint64_t at = 0, end = (uint64_t)file->status.st_size; at < end; at += sizeof block) {
    size_t size = count_min(sizeof block, end - at);
    if (!elf_file_read(file, at, size, block, error))
      return false;
    *out = libdeflate_crc32(*out, block, size);
  }
  return true;
}

// It belongs unless a build id, the link's checksum or the place of the code shows otherwise.
static bool judge(const ElfFile *debug, const ElfFile *program, bool *belongs, Error *error) {
  SectionBytes debug_id = elf_file_build_id(debug), program_id = elf_file_build_id(program);
  bool has_ids = debug_id.size && program_id.size;
  uint32_t expected, checksum;
  if (has_ids || !dwelf_elf_gnu_debuglink(program->elf, &expected)) {
    *belongs = has_ids ? is_same_id(debug_id, program_id) : has_same_text(debug, program);
    return true;
  }
  bool ok = find_checksum(debug, &checksum, error);
  *belongs = checksum == expected;
  return ok;
}

// The functions that try return true when the search is over.
static bool try_path(Search *search, const char *path) {
  if (!elf_file_open(search->debug, path, search->error))
    return search->has_failed = search->error->out_of_memory;
  if (elf_file_has_dwarf(search->debug) && search->debug->type != ET_REL) {
    bool belongs;
    search->has_failed = !judge(search->debug, search->program, &belongs, search->error);
    if (search->has_failed || belongs)
      return true;
    format_file_path(search->stranger, "%s", path);
  }
  elf_file_close(search->debug);
  return false;
}

static bool try_link(Search *search, const char *root, const char *folder, const char *link) {
  char path[PATH_MAX];
  return format_file_path(path, "%s%s/%s", root, folder, link) && try_path(search, path);
}

static bool try_under(Search *search, const char *root) {
  char path[PATH_MAX];
  if (format_build_id_path(path, root, elf_file_build_id(search->program), ".debug") && try_path(search, path))
    return true;
  GElf_Word checksum;
  const char *link = dwelf_elf_gnu_debuglink(search->program->elf, &checksum);
  return link && find_real_folder(path, search->program->path) &&
         (try_link(search, path, "", link) || try_link(search, path, "/.debug", link) ||
          try_link(search, root, path, link) || try_link(search, root, "", link));
}

static bool open_named(ElfFile *debug, const ElfFile *program, Given *given, Error *error) {
  return elf_file_open(debug, given->path, error) && elf_file_check_linked(debug, error) &&
         judge(debug, program, &given->is_used, error) &&
         (given->is_used ||
          fail(error, "%s: the debug file comes from another build than %s", given->path, program->path));
}

bool debug_file_open(ElfFile *debug, const ElfFile *program, Givens *givens, Notes *notes, Error *error) {
  for (size_t i = 0; i < givens->count; i++)
    if (givens->items[i].kind == GIVEN_DEBUG_FILE)
      return open_named(debug, program, &givens->items[i], error);

  Search search = {.debug = debug, .program = program, .error = error};
  bool has_folder = false;
  for (size_t i = 0; i < givens->count; i++) {
    Given *given = &givens->items[i];
    has_folder |= given->kind == GIVEN_FOLDER;
    if (given->kind == GIVEN_FOLDER && try_under(&search, given->path))
      return given->is_used = !search.has_failed;
  }
  if (!has_folder && !elf_file_has_dwarf(program) && try_under(&search, SYSTEM_DEBUG_ROOT))
    return !search.has_failed;
  return !search.stranger[0] ||
         notes_add(notes, "warning: %s was not used: it comes from another build than %s", search.stranger,
                   program->path) ||
         fail_memory(error);
}

// GNU's section has a name and a build id. That of DWARF 5 has a header, a name and a checksum, and is in both files.
static bool read_link(const ElfFile *file, SupplementLink *out, Error *error) {
  enum { VERSION_AND_FLAG_BYTES = 3 };
  *out = (SupplementLink){0};
  Elf_Scn *gnu = elf_file_section(file, ".gnu_debugaltlink", NULL);
  Elf_Scn *section = gnu ? gnu : elf_file_section(file, ".debug_sup", NULL);
  SectionBytes bytes = {0};
  if (section && !elf_file_bytes(file, section, &bytes, error))
    return false;
  if (!bytes.size)
    return true;
  ByteCursor cursor = {.at = bytes.start, .end = bytes.start + bytes.size};
  cursor_take(&cursor, gnu ? 0 : VERSION_AND_FLAG_BYTES);
  const char *name = cursor_string(&cursor);
  size_t size = gnu ? (size_t)(cursor.end - cursor.at) : cursor_uleb(&cursor);
  const uint8_t *id = cursor_take(&cursor, size);
  if (id)
    *out = (SupplementLink){name, {id, size}};
  return true;
}

static bool try_supplement(Search *search, const char *path, SectionBytes id) {
  if (!elf_file_open(search->debug, path, search->error))
    return search->has_failed = search->error->out_of_memory;
  SupplementLink own;
  search->has_failed = !read_link(search->debug, &own, search->error);
  if (search->has_failed || is_same_id(own.name && !*own.name ? own.id : elf_file_build_id(search->debug), id))
    return true;
  elf_file_close(search->debug);
  return false;
}

bool supplement_open(ElfFile *supplement, const ElfFile *debug, const Givens *givens, bool *is_named, Notes *notes,
                     Error *error) {
  SupplementLink link;
  if (!read_link(debug, &link, error))
    return false;
  *is_named = link.name;
  if (!*is_named)
    return true;

  Search search = {.debug = supplement, .error = error};
  char path[PATH_MAX], folder[PATH_MAX] = "";
  for (size_t i = 0; i <= givens->count; i++)
    if (format_build_id_path(path, i < givens->count ? givens->items[i].path : SYSTEM_DEBUG_ROOT, link.id, ".debug") &&
        try_supplement(&search, path, link.id))
      return !search.has_failed;
  if ((*link.name == '/' || find_real_folder(folder, debug->path)) &&
      format_file_path(path, "%s/%s", folder, link.name) && try_supplement(&search, path, link.id))
    return !search.has_failed;
  return notes_add(notes, "warning: %s: part of its DWARF is in %s, which is missing", debug->path, link.name) ||
         fail_memory(error);
}
