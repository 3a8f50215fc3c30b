#include "binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096 };

static bool check_header(ElfFile *file, size_t file_size, Error *error) {
  GElf_Ehdr header;
  if (!file->elf || elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &header))
    return fail(error, "%s: not an ELF file", file->path);
  if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
    return fail(error, "%s: not a linked executable or shared object%s", file->path,
                header.e_type == ET_REL ? " (it is an object file)" : "");
  if (header.e_shoff > file_size || (size_t)header.e_shnum * header.e_shentsize > file_size - header.e_shoff)
    return fail(error, "%s: the file is cut short: it ends at byte %zu, before the end of its section headers",
                file->path, file_size);
  file->machine = header.e_machine;
  file->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
  return true;
}

static bool map_file(ElfFile *file, Error *error) {
  struct stat status;
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
    return fail(error, "%s: %s", file->path, strerror(errno));
  if (!S_ISREG(status.st_mode))
    return fail(error, "%s: not an ELF file: it is %s", file->path,
                S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
  elf_version(EV_CURRENT);
  file->elf = elf_begin(file->descriptor, ELF_C_READ_MMAP, NULL);
  return check_header(file, (size_t)status.st_size, error);
}

bool elf_file_open(ElfFile *file, const char *path, Error *error) {
  *file = (ElfFile){.path = strdup(path)};
  if (!file->path)
    return fail_memory(error);
  if (map_file(file, error))
    return true;
  elf_file_close(file);
  return false;
}

void elf_file_close(ElfFile *file) {
  elf_end(file->elf);
  for (size_t i = 0; i < file->inflated.count; i++)
    free(file->inflated.items[i]);
  vec_free(&file->inflated);
  if (file->path && file->descriptor >= 0)
    close(file->descriptor);
  free(file->path);
  *file = (ElfFile){0};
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

bool elf_file_bytes(const ElfFile *file, Elf_Scn *section, SectionBytes *out, Error *error) {
  const Elf_Data *data = elf_getdata(section, NULL);
  if (!data)
    return fail(error, "%s: cannot read section %zu: %s", file->path, elf_ndxscn(section), elf_errmsg(-1));
  *out = (SectionBytes){data->d_buf, data->d_buf ? data->d_size : 0};
  return true;
}

bool elf_file_has_dwarf(const ElfFile *file) {
  return elf_file_section(file, ".debug_info", NULL) || elf_file_section(file, ".zdebug_info", NULL);
}

SectionBytes elf_file_build_id(const ElfFile *file) {
  const void *id;
  ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
  return size > 0 ? (SectionBytes){id, (size_t)size} : (SectionBytes){0};
}

bool elf_file_code_segments(const ElfFile *file, Segments *out) {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
    if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
        !vec_push(out, (Segment){segment.p_offset, segment.p_vaddr, segment.p_memsz}))
      return false;
  return true;
}

SectionBytes elf_file_bytes_at(const ElfFile *file, uint64_t address) {
  size_t size = 0;
  const uint8_t *bytes = (const uint8_t *)elf_rawfile(file->elf, &size);
  GElf_Phdr segment;
  for (int i = 0; bytes && gelf_getphdr(file->elf, i, &segment); i++) {
    uint64_t skipped = address - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && skipped < segment.p_filesz && segment.p_offset <= size &&
        segment.p_filesz <= size - segment.p_offset)
      return (SectionBytes){bytes + segment.p_offset + skipped, segment.p_filesz - skipped};
  }
  return (SectionBytes){0};
}

uint64_t elf_file_lowest_code_address(const ElfFile *file) {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
    if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
      return segment.p_vaddr < PAGE_BYTES ? 1 : segment.p_vaddr - segment.p_vaddr % PAGE_BYTES;
  return 1;
}
