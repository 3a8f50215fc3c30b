// Opens ELF files through libelf, and finds their sections, segments and build id, for the readers of symbols, DWARF
// and pseudo-probes. libelf loads each part lazily, and a failure there looks like a part that the file lacks. So this
// file loads the parts up front, and tells three causes of failure apart: damage, lack of memory, and a file that
// changed.
#include "elf/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "io/input.h"

enum { PAGE_BYTES = 4096 };

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
static int open_to_read(const char *path) { return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); }

// Views the file as an Input, to share that module's positioned reads and its test for a changed file.
static Input as_input(const ElfFile *file, int descriptor) {
  return (Input){.name = file->path,
                 .descriptor = descriptor,
                 .file_size = (uint64_t)file->status.st_size,
                 .modified = file->status.st_mtim};
}

static bool check_unchanged(const ElfFile *file, int descriptor, Error *error) {
  Input input = as_input(file, descriptor);
  return !input_has_changed(&input) || fail(error, "%s: " INPUT_CHANGED, file->path);
}

// libelf keeps its error codes private and may translate its messages, so both errno and the English message are
// checked.
bool elf_ran_out_of_memory(void) { return errno == ENOMEM || strcmp(elf_errmsg(-1), "out of memory") == 0; }

// Reports libelf's latest failure, as "cannot read" followed by `part` and `name`. A lack of memory or a changed file
// is reported instead, if that was the cause.
static bool fail_libelf(const ElfFile *file, const char *part, const char *name, Error *error) {
  if (elf_ran_out_of_memory())
    return fail_memory(error);
  return check_unchanged(file, file->descriptor, error) &&
         fail(error, "%s: cannot read %s%s: %s", file->path, part, name, elf_errmsg(-1));
}

static bool read_header(ElfFile *file, Error *error) {
  errno = 0;
  file->elf = elf_begin(file->descriptor, ELF_C_READ, NULL);
  if (!file->elf && elf_ran_out_of_memory())
    return fail_memory(error);
  GElf_Ehdr header;
  if (!file->elf || elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &header))
    return check_unchanged(file, file->descriptor, error) && fail(error, "%s: not an ELF file", file->path);
  size_t size = (size_t)file->status.st_size;
  if (header.e_shoff > size || (size_t)header.e_shnum * header.e_shentsize > size - header.e_shoff)
    return fail(error, "%s: the file is cut short: it ends at byte %zu, before the end of its section headers",
                file->path, size);
  file->type = header.e_type;
  file->machine = header.e_machine;
  file->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
  return true;
}

// Makes libelf load the program headers, the section headers and the small sections that identify the build. Later
// look-ups of those then cannot fail for lack of memory.
static bool load_headers(const ElfFile *file, Error *error) {
  size_t segments, names;
  GElf_Phdr segment;
  errno = 0;
  if (elf_getphdrnum(file->elf, &segments) != 0 || (segments && !gelf_getphdr(file->elf, 0, &segment)))
    return fail_libelf(file, "the program headers", "", error);
  GElf_Shdr header;
  Elf_Scn *first = elf_nextscn(file->elf, NULL);
  if (first &&
      (!gelf_getshdr(first, &header) || elf_getshdrstrndx(file->elf, &names) != 0 || !elf_strptr(file->elf, names, 0)))
    return fail_libelf(file, "the section headers", "", error);
  for (Elf_Scn *section = first; section; section = elf_nextscn(file->elf, section)) {
    const char *name = elf_file_section_name(file, section, &header);
    bool identifies_build =
        name && (header.sh_type == SHT_NOTE || !strcmp(name, ".gnu_debuglink") || !strcmp(name, ".comment"));
    if (identifies_build && !elf_getdata(section, NULL) && elf_ran_out_of_memory())
      return fail_memory(error);
  }
  return check_unchanged(file, file->descriptor, error);
}

static bool open_file(ElfFile *file, Error *error) {
  file->descriptor = open_to_read(file->path);
  if (file->descriptor < 0 || fstat(file->descriptor, &file->status) != 0)
    return fail_system(error, errno, file->path, "");
  if (!S_ISREG(file->status.st_mode))
    return fail(error, "%s: not an ELF file: it is %s", file->path,
                S_ISDIR(file->status.st_mode) ? "a folder" : "a pipe or a device");
  elf_version(EV_CURRENT);
  (void)elf_errno(); // This call clears libelf's record of an earlier failure.
  return read_header(file, error) && load_headers(file, error);
}

bool elf_file_open(ElfFile *file, const char *path, Error *error) {
  *file = (ElfFile){.path = strdup(path)};
  if (!file->path)
    return fail_memory(error);
  if (open_file(file, error))
    return true;
  elf_file_close(file);
  return false;
}

bool elf_file_check_linked(const ElfFile *file, Error *error) {
  return file->type == ET_EXEC || file->type == ET_DYN ||
         fail(error, "%s: not a linked executable or shared object%s", file->path,
              file->type == ET_REL ? " (it is an object file)" : "");
}

void elf_file_release(ElfFile *file) {
  elf_end(file->elf);
  if (file->path && file->descriptor >= 0)
    close(file->descriptor);
  file->elf = NULL;
  file->descriptor = -1;
}

void elf_file_close(ElfFile *file) {
  elf_file_release(file);
  free(file->path);
  *file = (ElfFile){0};
}

static bool read_at(const ElfFile *file, int descriptor, uint64_t offset, size_t size, uint8_t *out, Error *error) {
  Input input = as_input(file, descriptor);
  return input_copy_at(&input, offset, out, size, error) && check_unchanged(file, descriptor, error);
}

bool elf_file_read(const ElfFile *file, uint64_t offset, size_t size, uint8_t *out, Error *error) {
  if (file->descriptor >= 0)
    return read_at(file, file->descriptor, offset, size, out, error);
  int descriptor = open_to_read(file->path);
  if (descriptor < 0)
    return fail_system(error, errno, file->path, "");
  bool ok = read_at(file, descriptor, offset, size, out, error);
  close(descriptor);
  return ok;
}

const char *elf_file_section_name(const ElfFile *file, Elf_Scn *section, GElf_Shdr *header) {
  size_t names;
  bool ok = elf_getshdrstrndx(file->elf, &names) == 0 && gelf_getshdr(section, header);
  return ok ? elf_strptr(file->elf, names, header->sh_name) : NULL;
}

Elf_Scn *elf_file_section(const ElfFile *file, const char *name, Elf_Scn *previous) {
  for (Elf_Scn *section = previous; (section = elf_nextscn(file->elf, section));) {
    GElf_Shdr header;
    const char *found = elf_file_section_name(file, section, &header);
    if (found && header.sh_type != SHT_NOBITS && strcmp(found, name) == 0)
      return section;
  }
  return NULL;
}

// The names are compared after their leading `.` or `.z`, so that the compressed `.zdebug_info` matches `.debug_info`.
Elf_Scn *elf_file_dwarf_section(const ElfFile *file, const char *name, Elf_Scn *previous) {
  for (Elf_Scn *section = previous; (section = elf_nextscn(file->elf, section));) {
    GElf_Shdr header;
    const char *found = elf_file_section_name(file, section, &header);
    if (found && *found == '.' && header.sh_type != SHT_NOBITS && header.sh_size &&
        strcmp(found + (found[1] == 'z' ? 2 : 1), name + 1) == 0)
      return section;
  }
  return NULL;
}

bool elf_file_bytes(const ElfFile *file, Elf_Scn *section, SectionBytes *out, Error *error) {
  GElf_Shdr header;
  const char *name = elf_file_section_name(file, section, &header);
  errno = 0;
  const Elf_Data *data = elf_getdata(section, NULL);
  if (!data)
    return fail_libelf(file, "section ", name ? name : "with no name", error);
  *out = (SectionBytes){data->d_buf, data->d_buf ? data->d_size : 0};
  return true;
}

// Loads the section and those that it reaches through sh_link, so that libelf's later look-ups need not read the file.
bool elf_file_load_table(const ElfFile *file, Elf_Scn *section, Error *error) {
  enum { MAX_CHAIN = 3 }; // Relocations link to their symbols, and symbols to their names.
  GElf_Shdr header;
  SectionBytes bytes;
  for (int i = 0; i < MAX_CHAIN && gelf_getshdr(section, &header); i++) {
    if (!elf_file_bytes(file, section, &bytes, error))
      return false;
    section = header.sh_link ? elf_getscn(file->elf, header.sh_link) : NULL;
  }
  return check_unchanged(file, file->descriptor, error);
}

bool elf_file_has_dwarf(const ElfFile *file) { return elf_file_dwarf_section(file, ".debug_info", NULL); }

// Looks for the build id in a run of notes, which may be NULL.
static SectionBytes find_build_id(Elf_Data *notes) {
  GElf_Nhdr note;
  for (size_t at = 0, owner, contents; (at = gelf_getnote(notes, at, &note, &owner, &contents));) {
    const uint8_t *bytes = notes->d_buf;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" && !memcmp(bytes + owner, "GNU", sizeof "GNU"))
      return (SectionBytes){bytes + contents, note.n_descsz};
  }
  return (SectionBytes){0};
}

SectionBytes elf_file_build_id(const ElfFile *file) {
  SectionBytes id = {0};
  GElf_Shdr header;
  for (Elf_Scn *section = NULL; !id.size && (section = elf_nextscn(file->elf, section));)
    if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
      id = find_build_id(elf_getdata(section, NULL));
  // A file that was stripped of its section headers still has its notes in a segment.
  GElf_Phdr segment;
  for (int i = 0; !id.size && !elf_nextscn(file->elf, NULL) && gelf_getphdr(file->elf, i, &segment); i++)
    if (segment.p_type == PT_NOTE)
      id = find_build_id(elf_getdata_rawchunk(file->elf, (int64_t)segment.p_offset, segment.p_filesz,
                                              segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
  return id;
}

bool elf_file_code_segments(const ElfFile *file, CodeSegments *out) {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
    if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
        !vec_push(out, (CodeSegment){segment.p_offset, segment.p_vaddr, segment.p_memsz}))
      return false;
  return true;
}

// The DWARF of code that the linker discarded has address 0, or a small offset from 0. Callers drop what lies below the
// result, so the result is at least 1 even if the code starts in the first page.
uint64_t elf_file_lowest_code_address(const ElfFile *file) {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
    if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
      return segment.p_vaddr < PAGE_BYTES ? 1 : segment.p_vaddr - segment.p_vaddr % PAGE_BYTES;
  return 1;
}
