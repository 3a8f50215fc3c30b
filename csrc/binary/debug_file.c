// Finds a separate debug file where gdb does: by build id, then by .gnu_debuglink. Only local files are tried.
#include "binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#define SYSTEM_DEBUG_ROOT "/usr/lib/debug"

enum { MAX_BUILD_ID_BYTES = 64 };

typedef struct {
  ElfFile *debug;
  const ElfFile *program;
  char stranger[PATH_MAX]; // A candidate that belongs to another build.
} Search;

// Writes it in hexadecimal; false if there is none.
static bool format_build_id(const ElfFile *file, char text[2 * MAX_BUILD_ID_BYTES + 1]) {
  SectionBytes id = elf_file_build_id(file);
  if (!id.size || id.size > MAX_BUILD_ID_BYTES)
    return false;
  for (size_t i = 0; i < id.size; i++)
    (void)snprintf(text + 2 * i, 3, "%02x", id.start[i]);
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

// True unless a build id, the link's checksum or the place of the code shows otherwise.
static bool belongs_to(const ElfFile *debug, const ElfFile *program) {
  char debug_id[2 * MAX_BUILD_ID_BYTES + 1];
  char program_id[sizeof debug_id];
  if (format_build_id(debug, debug_id) && format_build_id(program, program_id))
    return strcmp(debug_id, program_id) == 0;
  GElf_Word checksum;
  if (!dwelf_elf_gnu_debuglink(program->elf, &checksum))
    return has_same_text(debug, program);
  size_t size;
  const char *bytes = elf_rawfile(debug->elf, &size);
  return bytes && crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

__attribute__((format(printf, 2, 3))) static bool try_path(Search *search, const char *format, ...) {
  char path[PATH_MAX];
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(path, sizeof path, format, arguments);
  va_end(arguments);

  Error ignored;
  if (length < 0 || length >= PATH_MAX || !elf_file_open(search->debug, path, &ignored))
    return false;
  if (elf_file_has_dwarf(search->debug)) {
    if (belongs_to(search->debug, search->program))
      return true;
    memcpy(search->stranger, path, (size_t)length + 1);
  }
  elf_file_close(search->debug);
  return false;
}

static bool search_under(Search *search, const char *root) {
  char id[2 * MAX_BUILD_ID_BYTES + 1];
  if (format_build_id(search->program, id) && try_path(search, "%s/.build-id/%.2s/%s.debug", root, id, id + 2))
    return true;

  GElf_Word checksum;
  const char *link = dwelf_elf_gnu_debuglink(search->program->elf, &checksum);
  char folder[PATH_MAX];
  if (!link || !realpath(search->program->path, folder))
    return false;
  *strrchr(folder, '/') = '\0';
  return try_path(search, "%s/%s", folder, link) || try_path(search, "%s/.debug/%s", folder, link) ||
         try_path(search, "%s%s/%s", root, folder, link) || try_path(search, "%s/%s", root, link);
}

static bool open_named(ElfFile *debug, const ElfFile *program, const char *path, Error *error) {
  if (!elf_file_open(debug, path, error))
    return false;
  if (!elf_file_has_dwarf(debug))
    return fail(error, "%s: the debug file holds no DWARF", path);
  return belongs_to(debug, program) ||
         fail(error, "%s: the debug file comes from another build than %s", path, program->path);
}

bool debug_file_open(ElfFile *debug, const ElfFile *program, const char *given, Notes *notes, Error *error) {
  struct stat status;
  if (given && (stat(given, &status) != 0 || !S_ISDIR(status.st_mode)))
    return open_named(debug, program, given, error);
  if (!given && elf_file_has_dwarf(program))
    return true;

  Search search = {.debug = debug, .program = program};
  if (search_under(&search, given ? given : SYSTEM_DEBUG_ROOT))
    return true;
  if (given)
    return fail(error, "%s: the folder holds no debug file for %s", given, program->path);
  return !search.stranger[0] ||
         notes_add(notes, "warning: %s was not used: it comes from another build than %s", search.stranger,
                   program->path) ||
         fail_memory(error);
}
