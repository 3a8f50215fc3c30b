// Searches for the separate debug file of a stripped program, and for the supplementary file into which the dwz tool
// moves shared DWARF, so that binary.c can read the DWARF from there. The search follows gdb: first by build id under a
// debug root (a folder such as /usr/lib/debug), and then by the name in .gnu_debuglink. Each candidate is checked
// against the program, since DWARF from another build would silently give wrong sizes and lines.
#include "elf/debug_file.h"

#include <libdeflate.h>
#include <stdarg.h>
#include <stdio.h>

#include "io/cursor.h"

enum { MAX_BUILD_ID_BYTES = 64, CHECKSUM_BLOCK_BYTES = 1 << 16 };

// The state of one search.
typedef struct {
  ElfFile *debug; // Each candidate is opened here, and the one that matches stays open.
  const ElfFile *program;
  char mismatched[PATH_MAX]; // The path of the latest candidate that came from another build, or "".
  bool has_failed;           // The search ended with `error`.
  Error *error;
} DebugFileSearch;

// A reference to a supplementary file: its path, and its build id or checksum.
typedef struct {
  const char *name; // NULL if there is no link, and empty in the supplement itself.
  SectionBytes id;
} SupplementLink;

bool debug_path_format(char out[PATH_MAX], const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(out, PATH_MAX, format, arguments);
  va_end(arguments);
  return length >= 0 && length < PATH_MAX;
}

bool debug_path_real_folder(char out[PATH_MAX], const char *path) {
  if (!realpath(path, out))
    return false;
  *strrchr(out, '/') = '\0';
  return true;
}

bool debug_path_by_build_id(char out[PATH_MAX], const char *root, SectionBytes id, const char *suffix) {
  char text[2 * MAX_BUILD_ID_BYTES + 1];
  if (!id.size || id.size > MAX_BUILD_ID_BYTES)
    return false;
  for (size_t i = 0; i < id.size; i++)
    (void)snprintf(text + 2 * i, 3, "%02x", id.start[i]);
  return debug_path_format(out, "%s/.build-id/%.2s/%s%s", root, text, text + 2, suffix);
}

static bool classify_path(DebugPath *user_path, Error *error) {
  struct stat status;
  user_path->kind = DEBUG_PATH_FOLDER;
  if (stat(user_path->path, &status) == 0 && S_ISDIR(status.st_mode))
    return true;
  ElfFile file;
  if (!elf_file_open(&file, user_path->path, error))
    return false;
  user_path->kind = elf_file_dwarf_section(&file, ".debug_info.dwo", NULL) ? DEBUG_PATH_SPLIT_FILE : DEBUG_PATH_FILE;
  bool ok = user_path->kind == DEBUG_PATH_SPLIT_FILE || elf_file_has_dwarf(&file) ||
            fail(error, "%s: the debug file holds no DWARF", user_path->path);
  elf_file_close(&file);
  return ok;
}

bool debug_paths_classify(DebugPaths *user_paths, const char *const *paths, Error *error) {
  bool ok = true;
  for (; ok && paths && *paths; paths++)
    ok = (vec_push(user_paths, (DebugPath){.path = *paths}) || fail_memory(error)) &&
         classify_path(&vec_last(user_paths), error);
  return ok;
}

// Reports the first of the user's --debug-file paths that supplied no DWARF for the program.
bool debug_paths_check_used(const DebugPaths *user_paths, const ElfFile *program, Error *error) {
  static const char *const PROBLEMS[] = {
      [DEBUG_PATH_FILE] = "another debug file is given for",
      [DEBUG_PATH_SPLIT_FILE] = "it holds none of the split units that are named in",
      [DEBUG_PATH_FOLDER] = "the folder holds no debug file for",
  };
  for (size_t i = 0; i < user_paths->count; i++)
    if (!user_paths->items[i].is_used)
      return fail(error, "%s: %s %s", user_paths->items[i].path, PROBLEMS[user_paths->items[i].kind], program->path);
  return true;
}

// Returns the header of .text, or a zeroed one. A debug file keeps that header, with the type SHT_NOBITS.
static GElf_Shdr text_header(const ElfFile *file) {
  GElf_Shdr header;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
    const char *name = elf_file_section_name(file, section, &header);
    if (name && strcmp(name, ".text") == 0)
      return header;
  }
  return (GElf_Shdr){0};
}

// Whether the two .text sections have the same address and size. A file without one passes, for lack of evidence.
static bool has_same_text(const ElfFile *debug, const ElfFile *program) {
  GElf_Shdr a = text_header(debug), b = text_header(program);
  return !a.sh_size || !b.sh_size || (a.sh_addr == b.sh_addr && a.sh_size == b.sh_size);
}

static bool is_same_id(SectionBytes a, SectionBytes b) {
  return a.size && a.size == b.size && memcmp(a.start, b.start, a.size) == 0;
}

// Computes the CRC-32 of the whole file, which is the checksum that .gnu_debuglink holds.
static bool compute_crc(const ElfFile *file, uint32_t *out, Error *error) {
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

// Reads .gnu_debuglink, which has the debug file's name, padding, and that file's CRC-32. Returns the name, or NULL if
// the section is missing or damaged.
static const char *read_debuglink(const ElfFile *program, uint32_t *checksum) {
  const Elf_Data *data = elf_getdata(elf_file_section(program, ".gnu_debuglink", NULL), NULL);
  if (!data || !data->d_buf || data->d_size <= sizeof *checksum)
    return NULL;
  const uint8_t *start = data->d_buf, *end = start + data->d_size, *last_word = end - sizeof *checksum;
  *checksum = (uint32_t)cursor_fixed(&(ByteCursor){last_word, end, .big_endian = program->big_endian}, 4);
  return cursor_string(&(ByteCursor){.at = start, .end = last_word});
}

// Sets `belongs` if the debug file is from the program's build. The build ids decide if both files have one, or else
// the checksum in .gnu_debuglink, or else the address and size of .text.
static bool check_same_build(const ElfFile *debug, const ElfFile *program, bool *belongs, Error *error) {
  SectionBytes debug_id = elf_file_build_id(debug), program_id = elf_file_build_id(program);
  bool has_ids = debug_id.size && program_id.size;
  uint32_t expected, checksum;
  if (has_ids || !read_debuglink(program, &expected)) {
    *belongs = has_ids ? is_same_id(debug_id, program_id) : has_same_text(debug, program);
    return true;
  }
  bool ok = compute_crc(debug, &checksum, error);
  *belongs = checksum == expected;
  return ok;
}

// Tries one candidate. Every try_ function returns true when the search is over: either the file was found, or there
// was an error and `has_failed` is set. A candidate that cannot be opened is skipped, unless memory ran out.
static bool try_path(DebugFileSearch *search, const char *path) {
  if (!elf_file_open(search->debug, path, search->error))
    return search->has_failed = search->error->out_of_memory;
  if (elf_file_has_dwarf(search->debug) && search->debug->type != ET_REL) {
    bool belongs;
    search->has_failed = !check_same_build(search->debug, search->program, &belongs, search->error);
    if (search->has_failed || belongs)
      return true;
    debug_path_format(search->mismatched, "%s", path);
  }
  elf_file_close(search->debug);
  return false;
}

static bool try_link(DebugFileSearch *search, const char *root, const char *folder, const char *link) {
  char path[PATH_MAX];
  return debug_path_format(path, "%s%s/%s", root, folder, link) && try_path(search, path);
}

// Tries the build id under a debug root, and then the name in .gnu_debuglink. For a program in FOLDER, the name is
// looked for in FOLDER, FOLDER/.debug, ROOT/FOLDER and ROOT.
static bool try_under(DebugFileSearch *search, const char *root) {
  char path[PATH_MAX];
  if (debug_path_by_build_id(path, root, elf_file_build_id(search->program), ".debug") && try_path(search, path))
    return true;
  uint32_t checksum;
  const char *link = read_debuglink(search->program, &checksum);
  return link && debug_path_real_folder(path, search->program->path) &&
         (try_link(search, path, "", link) || try_link(search, path, "/.debug", link) ||
          try_link(search, root, path, link) || try_link(search, root, "", link));
}

// Opens a debug file that the user named, which must come from the same build as the program.
static bool open_named(ElfFile *debug, const ElfFile *program, DebugPath *user_path, Error *error) {
  return elf_file_open(debug, user_path->path, error) && elf_file_check_linked(debug, error) &&
         check_same_build(debug, program, &user_path->is_used, error) &&
         (user_path->is_used ||
          fail(error, "%s: the debug file comes from another build than %s", user_path->path, program->path));
}

// A file that the user named comes first, and then the user's folders. The system's debug root is searched only if the
// user gave no folder and the program has no DWARF of its own.
bool debug_file_open(ElfFile *debug, const ElfFile *program, DebugPaths *user_paths, Notes *notes, Error *error) {
  for (size_t i = 0; i < user_paths->count; i++)
    if (user_paths->items[i].kind == DEBUG_PATH_FILE)
      return open_named(debug, program, &user_paths->items[i], error);

  DebugFileSearch search = {.debug = debug, .program = program, .error = error};
  bool has_folder = false;
  for (size_t i = 0; i < user_paths->count; i++) {
    DebugPath *user_path = &user_paths->items[i];
    has_folder |= user_path->kind == DEBUG_PATH_FOLDER;
    if (user_path->kind == DEBUG_PATH_FOLDER && try_under(&search, user_path->path)) {
      user_path->is_used = !search.has_failed;
      return !search.has_failed;
    }
  }
  if (!has_folder && !elf_file_has_dwarf(program) && try_under(&search, SYSTEM_DEBUG_ROOT))
    return !search.has_failed;
  return !search.mismatched[0] ||
         notes_add(notes, "warning: %s was not used: it comes from another build than %s", search.mismatched,
                   program->path) ||
         fail_memory(error);
}

// Reads the reference to a supplementary file. GNU's .gnu_debugaltlink has a name and a build id. DWARF 5's .debug_sup
// has a header, a name and a checksum, and is present in both files.
static bool read_supplement_link(const ElfFile *file, SupplementLink *out, Error *error) {
  enum { VERSION_AND_FLAG_BYTES = 3 };
  *out = (SupplementLink){0};
  Elf_Scn *gnu = elf_file_section(file, ".gnu_debugaltlink", NULL);
  Elf_Scn *section = gnu ? gnu : elf_file_section(file, ".debug_sup", NULL);
  SectionBytes bytes = {0};
  if (section && !elf_file_bytes(file, section, &bytes, error))
    return false;
  ByteCursor cursor = cursor_over(bytes.start, bytes.size, false);
  cursor_take(&cursor, gnu ? 0 : VERSION_AND_FLAG_BYTES);
  const char *name = cursor_string(&cursor);
  size_t size = gnu ? cursor_left(cursor) : cursor_uleb(&cursor);
  const uint8_t *id = cursor_take(&cursor, size);
  if (id)
    *out = (SupplementLink){name, {id, size}};
  return true;
}

// Tries one candidate for the supplementary file with that id. The candidate's own id is the checksum in its .debug_sup
// section if it has one, and otherwise its build id.
static bool try_supplement(DebugFileSearch *search, const char *path, SectionBytes id) {
  if (!elf_file_open(search->debug, path, search->error))
    return search->has_failed = search->error->out_of_memory;
  SupplementLink own;
  search->has_failed = !read_supplement_link(search->debug, &own, search->error);
  if (search->has_failed || is_same_id(own.name && !*own.name ? own.id : elf_file_build_id(search->debug), id))
    return true;
  elf_file_close(search->debug);
  return false;
}

bool debug_file_open_supplement(ElfFile *supplement, const ElfFile *debug, const DebugPaths *user_paths, bool *has_link,
                                Notes *notes, Error *error) {
  SupplementLink link;
  if (!read_supplement_link(debug, &link, error))
    return false;
  *has_link = link.name;
  if (!*has_link)
    return true;

  DebugFileSearch search = {.debug = supplement, .error = error};
  char path[PATH_MAX], folder[PATH_MAX] = "";
  // The id is tried under each of the user's paths and, in the extra round, under the system's debug root. Then the
  // link's own path is tried, which is absolute or relative to the debug file's folder.
  for (size_t i = 0; i <= user_paths->count; i++)
    if (debug_path_by_build_id(path, i < user_paths->count ? user_paths->items[i].path : SYSTEM_DEBUG_ROOT, link.id,
                               ".debug") &&
        try_supplement(&search, path, link.id))
      return !search.has_failed;
  if ((*link.name == '/' || debug_path_real_folder(folder, debug->path)) &&
      debug_path_format(path, "%s/%s", folder, link.name) && try_supplement(&search, path, link.id))
    return !search.has_failed;
  return notes_add(notes, "warning: %s: part of its DWARF is in %s, which is missing", debug->path, link.name) ||
         fail_memory(error);
}
