// Opens an executable or shared object for everything that needs the profiled program, by running the readers of elf/
// and dwarf/ in turn: the separate debug file, the symbols, the pseudo-probes, the DWARF, and the index of the code. A
// binary may lack DWARF or probes. The user is warned of signs of damage: .debug_abbrev without .debug_info, one of the
// two probe sections without the other, or probes whose function has no descriptor (its name and checksum). The last
// function, binary_inline_frames, joins the code with the DWARF: it tells which inlined call each instruction belongs
// to.
#include "binary/binary.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/span.h"
#include "base/task.h"

#define RECORDS_SECTION ".pseudo_probe"
#define DESCRIPTORS_SECTION ".pseudo_probe_desc"

// Whether the file has a section of that name that is not empty.
static bool has_section(const ElfFile *file, const char *name) {
  GElf_Shdr header;
  for (Elf_Scn *next = NULL; (next = elf_file_section(file, name, next));)
    if (gelf_getshdr(next, &header) && header.sh_size)
      return true;
  return false;
}

static bool has_probes(const ElfFile *file) {
  return has_section(file, RECORDS_SECTION) && has_section(file, DESCRIPTORS_SECTION);
}

BinaryOutline binary_outline(const ElfFile *file) {
  BinaryOutline outline = {.has_probes = has_probes(file)};
  for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
    GElf_Shdr header;
    const char *name = elf_file_section_name(file, section, &header);
    if (!name || header.sh_type == SHT_NOBITS)
      continue;
    if (header.sh_flags & SHF_EXECINSTR && span_starts_with(span_of(name), ".text"))
      outline.code_bytes = count_sum(outline.code_bytes, header.sh_size);
    else if (!strcmp(name, RECORDS_SECTION) || !strcmp(name, DESCRIPTORS_SECTION))
      outline.probe_bytes = count_sum(outline.probe_bytes, header.sh_size);
  }
  return outline;
}

// Warns if the section `name` is missing while its `partner` is there. Tools that strip a file remove both or neither,
// so that is a sign of damage. `loss` names what cannot be read.
static bool note_lone_section(Binary *binary, const char *name, const char *partner, const char *loss, Error *error) {
  bool is_lone = (has_section(&binary->file, partner) || has_section(&binary->debug, partner)) &&
                 !has_section(&binary->file, name) && !has_section(&binary->debug, name);
  return !is_lone ||
         notes_add(&binary->notes, "warning: %s: section %s is missing, so its %s cannot be read", binary->file.path,
                   name, loss) ||
         fail_memory(error);
}

// The decoding of a binary's probes, which goes on while its DWARF is opened.
typedef struct {
  Binary *binary;
  const ElfFile *file;  // The file that has the probes.
  size_t first_records; // The index in `probe_sections` of the first that holds records, and not descriptors.
  Error error;
} ProbeDecoding;

// Less than this is decoded sooner than a thread starts.
enum { MIN_PROBE_BYTES_FOR_THREAD = 1 << 16 };

// Appends every section of this name to `probe_sections`.
static bool load_probe_sections(Binary *binary, const ElfFile *file, const char *name, Error *error) {
  for (Elf_Scn *next = NULL; (next = elf_file_section(file, name, next));) {
    if (!vec_push(&binary->probe_sections, (ElfSection){0}))
      return fail_memory(error);
    ElfSection *read = &vec_last(&binary->probe_sections);
    if (!section_open(read, file, next, name, error) || !section_read_whole(read, error))
      return false;
  }
  return true;
}

static bool decode_probes(void *argument) {
  ProbeDecoding *decoding = argument;
  Binary *binary = decoding->binary;
  for (size_t i = 0; i < binary->probe_sections.count; i++) {
    const ElfSection *read = &binary->probe_sections.items[i];
    ProbeSection section = {decoding->file->path, read->bytes, read->size, decoding->file->big_endian};
    if (!(i < decoding->first_records ? probes_read_descriptors : probes_read_records)(&binary->probes, section,
                                                                                       &decoding->error))
      return false;
  }
  return true;
}

// Counts the functions that have probes but no descriptor, and sets `first` to the GUID of the first one. A region that
// hot/cold splitting outlined does not count: it has probes under its own name, and shares its source function's
// descriptor.
static bool count_missing_descriptors(const Binary *binary, size_t *count, uint64_t *first) {
  // The set holds the GUIDs of outlined regions, and those that have been counted. Each key gets its low bit set,
  // because a Map cannot hold the key 0.
  Map skipped = {0};
  bool ok = true;
  for (size_t i = 0; ok && binary->probes.undescribed.count && i < binary->symbols.list.count; i++) {
    const char *name = binary->symbols.list.items[i].name;
    ok = !names_outlined_region(name) || map_put(&skipped, guid_of(name, strlen(name)) | 1, true);
  }
  for (size_t i = 0; ok && i < binary->probes.undescribed.count; i++) {
    uint64_t guid = binary->probes.undescribed.items[i];
    if (!map_get(&skipped, guid | 1) && ++*count == 1)
      *first = guid;
    ok = map_put(&skipped, guid | 1, true);
  }
  map_free(&skipped);
  return ok;
}

static bool note_missing_descriptors(Binary *binary) {
  size_t count = 0;
  uint64_t first = 0;
  if (!count_missing_descriptors(binary, &count, &first))
    return false;
  if (count > 1)
    return notes_add(&binary->notes,
                     "warning: %s: the probes of GUID %" PRIu64
                     " and of %zu more have no descriptor in " DESCRIPTORS_SECTION
                     ", so their checksums are not checked",
                     binary->file.path, first, count - 1);
  return !count || notes_add(&binary->notes,
                             "warning: %s: the probes of GUID %" PRIu64 " have no descriptor in " DESCRIPTORS_SECTION
                             ", so its checksum is not checked",
                             binary->file.path, first);
}

// Loads the sections of the probes from the program, or else from its debug file.
static bool load_probes(Binary *binary, ProbeDecoding *decoding, Error *error) {
  const ElfFile *file = decoding->file = has_probes(&binary->file) ? &binary->file : &binary->debug;
  binary->has_probes = has_probes(file);
  if (!binary->has_probes)
    return note_lone_section(binary, RECORDS_SECTION, DESCRIPTORS_SECTION, "probes", error) &&
           note_lone_section(binary, DESCRIPTORS_SECTION, RECORDS_SECTION, "probes", error);
  // The descriptors come first, because reading a record looks up the descriptors of its functions.
  bool ok = load_probe_sections(binary, file, DESCRIPTORS_SECTION, error);
  decoding->first_records = binary->probe_sections.count;
  return ok && load_probe_sections(binary, file, RECORDS_SECTION, error);
}

static bool read_dwarf(Binary *binary, DebugPaths *user_paths, Error *error) {
  const ElfFile *file = binary->debug.elf ? &binary->debug : &binary->file;
  binary->has_dwarf = elf_file_has_dwarf(file);
  return binary->has_dwarf
             ? debug_info_open(&binary->debug_info, &binary->file, file, user_paths, &binary->notes, error)
             : note_lone_section(binary, ".debug_info", ".debug_abbrev", "DWARF", error);
}

// libelf is not thread-safe, so the second thread gets sections that have been loaded.
static bool read_probes_and_dwarf(Binary *binary, DebugPaths *user_paths, Error *error) {
  ProbeDecoding decoding = {.binary = binary};
  if (!load_probes(binary, &decoding, error))
    return false;
  Task task;
  task_start(&task, decode_probes, &decoding,
             binary->has_probes && vec_last(&binary->probe_sections).size >= MIN_PROBE_BYTES_FOR_THREAD);
  bool ok = read_dwarf(binary, user_paths, error);
  if (task_finish(&task))
    return ok && (note_missing_descriptors(binary) || fail_memory(error));
  *error = decoding.error;
  return false;
}

Binary *binary_open(const char *path, const char *const *debug_paths, Error *error) {
  Binary *binary = calloc(1, sizeof *binary);
  if (!binary) {
    (void)fail_memory(error);
    return NULL;
  }
  DebugPaths user_paths = {0};
  bool ok = elf_file_open(&binary->file, path, error) && elf_file_check_linked(&binary->file, error) &&
            debug_paths_classify(&user_paths, debug_paths, error) &&
            debug_file_open(&binary->debug, &binary->file, &user_paths, &binary->notes, error) &&
            symbols_read(&binary->symbols, &binary->file, &binary->debug, error) &&
            read_probes_and_dwarf(binary, &user_paths, error) &&
            debug_paths_check_used(&user_paths, &binary->file, error) &&
            code_index(&binary->code, &binary->file, &binary->symbols, error);
  vec_free(&user_paths);
  if (ok)
    return binary;
  binary_close(binary);
  return NULL;
}

void binary_close(Binary *binary) {
  if (!binary)
    return;
  debug_info_close(&binary->debug_info);
  code_free(&binary->code);
  probes_free(&binary->probes);
  for (size_t i = 0; i < binary->probe_sections.count; i++)
    section_close(&binary->probe_sections.items[i]);
  vec_free(&binary->probe_sections);
  vec_free(&binary->symbols.list);
  notes_free(&binary->notes);
  elf_file_close(&binary->debug);
  elf_file_close(&binary->file);
  free(binary);
}

// Finds the innermost inline frame of each instruction, as an index into `tree->frames`. Every instruction starts with
// frame 0, the out-of-line function. Then each range's `owner`, which is the index of its frame, is written over the
// instructions in that range. The ranges are in preorder, so an inlinee overwrites its caller.
void binary_inline_frames(const InlineTree *tree, const Instruction *first, size_t count, uint32_t *frames) {
  memset(frames, 0, count * sizeof *frames);
  for (size_t i = 0; i < tree->ranges.count; i++) {
    const AddressRange *range = &tree->ranges.items[i];
    // The number of instructions before the range is the index of the first one in it.
    size_t at = count_up_to(&first->address, count, sizeof *first, range->start - 1);
    for (; at < count && first[at].address < range->end; at++)
      frames[at] = range->owner;
  }
}
