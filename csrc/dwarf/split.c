// Searches for the .dwo files and .dwp packages that hold a program's split DWARF. Without them, samples may not be
// attributable to the calls that were inlined. With -gsplit-dwarf, the program has only a skeleton of each unit, which
// gives a file name and a DWO id. The shared files are opened first, and are tried for every skeleton: they are every
// package found, and any file that the user named. A unit that is in none of them is looked for by the skeleton's file
// name.
//
// The search covers the places that LLVM and gdb try, and those to which a build's files are usually moved. Trying many
// places does no harm, since only the right unit repeats the DWO id.
#include "dwarf/split.h"

#include "base/span.h"

// The root of a build tree that was moved is looked for up to this many folders above the program's.
enum { LEVELS_ABOVE = 3 };

// Turns a DWO id into a key for a Map, which cannot hold 0.
static uint64_t key_of(uint64_t id) { return id ? id : 1; }

static void close_file(SplitFile *file) {
  if (!file)
    return;
  map_free(&file->by_id);
  dwarf_file_close(&file->dwarf);
  elf_file_close(&file->elf);
  free(file);
}

// Opens a .dwo file or a package, and indexes its units by DWO id.
static bool read_file(SplitFile *file, const char *path, Error *error) {
  if (!elf_file_open(&file->elf, path, error))
    return false;
  bool has_index = dwarf_file_is_package(&file->elf);
  if (!has_index && span_ends_with(span_of(path), ".dwp"))
    return fail(error, "%s: section .debug_cu_index is missing", path);
  if (!dwarf_file_open(&file->dwarf, &file->elf, true, error))
    return false;
  if (!file->dwarf.units.count)
    return fail(error, "%s: section %s", path,
                has_index ? ".debug_cu_index lists no unit" : ".debug_info.dwo is missing");
  for (size_t i = 0; i < file->dwarf.units.count; i++) {
    DwarfUnit *unit = &file->dwarf.units.items[i];
    Die unit_die;
    // Before DWARF 5, the id is an attribute of the unit DIE, and not a field of the header.
    if (!has_index && unit->version < 5 && !die_read_unit(unit, &unit_die, error))
      return false;
    if (!map_put(&file->by_id, key_of(unit->id), i + 1))
      return fail_memory(error);
  }
  // A program may have thousands of .dwo files, so each gives up its descriptor.
  if (!has_index)
    elf_file_release(&file->elf);
  return true;
}

// Handles a candidate file that failed with `search->error`. The search ends if memory ran out, or if the user named
// the file. Otherwise the search goes on, and the first such error is kept in `obstacle`, so that the warning about
// missing units can give a reason.
static void reject_candidate(SplitSearch *search, const DebugPath *user_path) {
  if (search->error->out_of_memory || (user_path && user_path->kind == DEBUG_PATH_SPLIT_FILE))
    search->has_failed = true;
  else if (!search->missing_count && !search->obstacle.message[0])
    search->obstacle = *search->error;
}

// Whether a file is already among the shared ones, under any name.
static bool is_shared_file(const SplitSearch *search, const struct stat *status) {
  for (size_t i = 0; i < search->shared_count; i++) {
    const struct stat *known = &search->files->items[i]->elf.status;
    if (known->st_dev == status->st_dev && known->st_ino == status->st_ino)
      return true;
  }
  return false;
}

// Opens the file at the path, if there is one, and appends it to `files`. Returns whether it was added.
static bool add_file(SplitSearch *search, const char *path, DebugPath *user_path) {
  struct stat status;
  if (search->has_failed || stat(path, &status) != 0 || !S_ISREG(status.st_mode) || is_shared_file(search, &status))
    return false;
  SplitFile *file = calloc(1, sizeof *file);
  if (!file || !vec_reserve(search->files, 1)) {
    error_set_memory(search->error);
  } else if (read_file(file, path, search->error)) {
    file->user_path = user_path;
    search->files->items[search->files->count++] = file;
    return true;
  }
  close_file(file);
  reject_candidate(search, user_path);
  return false;
}

static void add_shared_file(SplitSearch *search, const char *path, DebugPath *user_path) {
  search->shared_count += add_file(search, path, user_path);
}

// Tries the path `owner` with `.dwp` appended. If that path ends in `.debug`, it is also tried with `.dwp` in place of
// that ending.
static void add_package_named_for(SplitSearch *search, const char *owner) {
  char path[PATH_MAX];
  if (debug_path_format(path, "%s.dwp", owner))
    add_shared_file(search, path, NULL);
  if (span_ends_with(span_of(owner), ".debug") &&
      debug_path_format(path, "%.*s.dwp", (int)(strlen(owner) - strlen(".debug")), owner))
    add_shared_file(search, path, NULL);
}

// Tries the program's package in a folder: by the program's name, by its build id, and under its whole path.
static void add_package_in(SplitSearch *search, const char *folder, DebugPath *user_path) {
  char path[PATH_MAX], real[PATH_MAX];
  if (debug_path_format(path, "%s/%s.dwp", folder, basename(search->program->path)))
    add_shared_file(search, path, user_path);
  if (debug_path_by_build_id(path, folder, elf_file_build_id(search->program), ".dwp"))
    add_shared_file(search, path, user_path);
  if (realpath(search->program->path, real) && debug_path_format(path, "%s%s.dwp", folder, real))
    add_shared_file(search, path, user_path);
}

// Adds a folder to the search unless it is already listed, and opens the program's package if the folder has one.
static void add_folder(SplitSearch *search, const char *path, DebugPath *user_path) {
  char real[PATH_MAX];
  if (search->has_failed || !realpath(path, real))
    return;
  for (size_t i = 0; i < search->folders.count; i++)
    if (strcmp(search->folders.items[i].path, real) == 0)
      return;
  SearchFolder folder = {strdup(real), user_path};
  if (!folder.path || !vec_push(&search->folders, folder)) {
    free(folder.path);
    error_set_memory(search->error);
    search->has_failed = true;
    return;
  }
  add_package_in(search, folder.path, user_path);
}

// Adds the packages and the folder beside a file, both where it was named and where its symbolic links lead.
static void add_places_of(SplitSearch *search, const ElfFile *file) {
  char path[PATH_MAX];
  add_package_named_for(search, file->path);
  // The path's last component is replaced by `.`, which names its folder even if the path has no slash.
  if (debug_path_format(path, "%.*s.", (int)(basename(file->path) - file->path), file->path))
    add_folder(search, path, NULL);
  if (realpath(file->path, path))
    add_package_named_for(search, path);
  if (debug_path_real_folder(path, file->path))
    add_folder(search, path, NULL);
}

// Lists the folders in order of preference, and opens the shared files. It runs at the first skeleton, so a program
// without split DWARF opens nothing.
static void begin_search(SplitSearch *search) {
  search->has_begun = true;
  for (size_t i = 0; i < search->user_paths->count; i++) {
    DebugPath *user_path = &search->user_paths->items[i];
    if (user_path->kind == DEBUG_PATH_SPLIT_FILE)
      add_shared_file(search, user_path->path, user_path);
    else if (user_path->kind == DEBUG_PATH_FOLDER)
      add_folder(search, user_path->path, user_path);
  }
  add_places_of(search, search->program);
  if (search->debug != search->program)
    add_places_of(search, search->debug);
  add_folder(search, ".", NULL);
  char above[PATH_MAX];
  bool has_folder = debug_path_real_folder(above, search->program->path);
  for (int level = 0; has_folder && level < LEVELS_ABOVE && *above; level++) {
    *strrchr(above, '/') = '\0';
    add_folder(search, above, NULL);
  }
  add_folder(search, SYSTEM_DEBUG_ROOT, NULL);
}

// Returns the file's split unit for a skeleton, after linking the two, or NULL if the file does not have it.
static DwarfUnit *claim_unit(SplitSearch *search, SplitFile *file, const DwarfUnit *skeleton) {
  uint64_t position = search->has_failed ? 0 : map_get(&file->by_id, key_of(skeleton->id));
  if (!position)
    return NULL;
  DwarfUnit *unit = &file->dwarf.units.items[position - 1];
  Die unit_die;
  bool ok = die_read_unit(unit, &unit_die, search->error);
  if (ok && unit->id != skeleton->id)
    ok = die_fail(unit_die.ref, "the unit is not the one that its index names", search->error);
  if (!ok) {
    reject_candidate(search, file->user_path);
    return NULL;
  }
  unit->skeleton = skeleton;
  unit->source.name = unit->source.name ? unit->source.name : skeleton->source.name;
  unit->source.folder = unit->source.folder ? unit->source.folder : skeleton->source.folder;
  if (file->user_path)
    file->user_path->is_used = true;
  return unit;
}

// Looks for a skeleton's unit in the file at the path, and closes the file again if the unit is not there.
static DwarfUnit *try_path(SplitSearch *search, const char *path, DebugPath *user_path, const DwarfUnit *skeleton) {
  if (!add_file(search, path, user_path))
    return NULL;
  DwarfUnit *unit = claim_unit(search, vec_last(search->files), skeleton);
  if (unit)
    return unit;
  close_file(vec_pop(search->files));
  if (!search->has_failed) {
    error_set(search->error, "%s comes from another build", path);
    reject_candidate(search, NULL);
  }
  return NULL;
}

// Tries the build-time path under a folder, and then that path with ever fewer of its leading folders.
static DwarfUnit *try_folder(SplitSearch *search, const SearchFolder *folder, const char *built,
                             const DwarfUnit *skeleton) {
  char path[PATH_MAX];
  DwarfUnit *unit = NULL;
  for (const char *tail = built; !unit && tail; tail = strchr(tail, '/')) {
    tail += strspn(tail, "/");
    if (debug_path_format(path, "%s/%s", folder->path, tail))
      unit = try_path(search, path, folder->user_path, skeleton);
  }
  return unit;
}

// Looks for a skeleton's .dwo file under the user's folders, then where it was built, and then under the other folders.
static DwarfUnit *find_by_name(SplitSearch *search, const char *name, const DwarfUnit *skeleton) {
  char built[PATH_MAX];
  const char *base = skeleton->source.folder;
  bool needs_no_folder = *name == '/' || !base || !*base;
  if (!debug_path_format(built, "%s%s%s", needs_no_folder ? "" : base, needs_no_folder ? "" : "/", name))
    return NULL;
  DwarfUnit *unit = NULL;
  size_t next = 0;
  for (; !unit && next < search->folders.count && search->folders.items[next].user_path; next++)
    unit = try_folder(search, &search->folders.items[next], built, skeleton);
  unit = unit ? unit : try_path(search, built, NULL, skeleton);
  for (; !unit && next < search->folders.count; next++)
    unit = try_folder(search, &search->folders.items[next], built, skeleton);
  return unit;
}

// Tries the shared files, then the .dwo file that was opened last, and then the skeleton's file name.
bool split_find(SplitSearch *search, const Die *skeleton, DwarfUnit **out, Error *error) {
  const DwarfUnit *unit = skeleton->ref.unit;
  const char *name;
  *out = NULL;
  search->error = error;
  if (!die_string(skeleton, ATTR_DWO_NAME, &name, error))
    return false;
  if (!search->has_begun)
    begin_search(search);
  bool had_obstacle = search->obstacle.message[0];
  for (size_t i = 0; !*out && i < search->shared_count; i++)
    *out = claim_unit(search, search->files->items[i], unit);
  // With LTO, the units of several skeletons in a row may be in one file.
  if (!*out && search->files->count > search->shared_count)
    *out = claim_unit(search, vec_last(search->files), unit);
  if (!*out && name)
    *out = find_by_name(search, name, unit);

  // The warning names the first missing unit. If this unit was found after all, any error from its rejected candidates
  // explains nothing, and is forgotten.
  if (!*out && !search->missing_count)
    search->first_missing = name ? name : "one with no name";
  search->missing_count += !*out;
  if (*out && !had_obstacle)
    search->obstacle.message[0] = '\0';
  return !search->has_failed;
}

bool split_note_missing(const SplitSearch *search, Notes *notes) {
  size_t count = search->missing_count;
  if (!count)
    return true;
  Error cause = search->obstacle;
  if (!cause.message[0] && search->shared_count)
    error_set(&cause, "%s lacks it, and may come from another build", search->files->items[0]->elf.path);
  return notes_add(notes,
                   "warning: %s: the split DWARF of %zu unit%s is missing, starting with %s%s%s%s; give the .dwp "
                   "package, or a folder with the .dwo files, as its debug file",
                   search->debug->path, count, count == 1 ? "" : "s", search->first_missing,
                   cause.message[0] ? " (" : "", cause.message, cause.message[0] ? ")" : "");
}

void split_search_free(SplitSearch *search) {
  for (size_t i = 0; i < search->folders.count; i++)
    free(search->folders.items[i].path);
  vec_free(&search->folders);
}

void split_files_free(SplitFiles *files) {
  for (size_t i = 0; i < files->count; i++)
    close_file(files->items[i]);
  vec_free(files);
}
