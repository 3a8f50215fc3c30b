// Writes the samples of the preloaded library (preload.h) to files in the recording's folder, from which the library
// itself was loaded.
//
// A process writes through a shared mapping of its file, and keeps no descriptor. So a sample is stored as soon as it
// is taken, however the process ends: by _exit, exec or SIGKILL. Each file is a *chunk*: a ChunkHeader, the executable
// lines of /proc/self/maps with their build ids, and records as in a profile of gperftools. A process starts a new
// chunk when the last is full, when its code has changed, or when the Lua half has taken the chunk to read it.
#include "preload/preload.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// gperftools.lua reads this layout. The offsets count bytes from the start of the file.
typedef struct {
  _Atomic uint64_t is_taken;
  uint64_t is_unwound; // The stacks come from call frame information, and not from frame pointers.
  uint64_t maps_end, records_start;
  _Atomic uint64_t records_end;
} ChunkHeader;

// The room for records doubles each time that it is filled, so that a short process leaves a small file.
enum { LEAST_ROOM = 1 << 16, MOST_ROOM = 1 << 22 };
enum { MAX_RANGES = 4096, NAME_BYTES = 32, MAPS_BUFFER_BYTES = 1 << 14 };
// The reader compares this many bytes of a build id, as perf does.
enum { BUILD_ID_BYTES = 20 };

// The registers that follow a record's frames, in perf's order. gperftools.lua puts their mask in the profile's header.
static const int STORED_REGISTERS[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP,
                                       REG_EFL, REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
enum { STORED_REGISTER_COUNT = sizeof STORED_REGISTERS / sizeof *STORED_REGISTERS };

// The file `notes`, which all processes map as they start, so that one which can open no file can still say so.
typedef struct {
  _Atomic uint64_t length;
  char text[(1 << 16) - sizeof(uint64_t)];
} SharedNotes;

static const char *library;
static size_t folder_length;
static SharedNotes *notes;

// Only the handler takes this lock, with all signals blocked, so a thread never waits for itself. It guards the rest.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ChunkHeader *chunk;
static size_t chunk_bytes, room;
// The code that the chunk's maps cover.
static CodeRange ranges[MAX_RANGES];
static size_t range_count;
static atomic_bool has_unloaded_code;
static bool has_failed;

const char *store_library(void) { return library; }

char *store_path(char path[STORE_PATH_BYTES], const char *name) {
  memcpy(mempcpy(path, library, folder_length), name, strlen(name) + 1);
  return path;
}

char *store_program(char path[STORE_PATH_BYTES]) {
  ssize_t length = readlink("/proc/self/exe", path, STORE_PATH_BYTES - 1);
  path[length < 0 ? 0 : length] = 0;
  return path;
}

// libc's open and close would act on a request to cancel the thread, with the lock held.
static int open_file(const char *path, int flags) {
  return (int)raw_syscall(SYS_open, (long)path, flags | O_CLOEXEC, 0644, 0, 0, 0);
}

static void close_file(int file) { raw_syscall(SYS_close, file, 0, 0, 0, 0, 0); }

static void *map_file(int file, size_t bytes) {
  long address = raw_syscall(SYS_mmap, 0, (long)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return address < 0 ? NULL : (void *)address;
}

static void unmap_chunk(void) {
  if (chunk)
    raw_syscall(SYS_munmap, (long)chunk, (long)chunk_bytes, 0, 0, 0, 0);
  chunk = NULL;
}

bool store_start(void) {
  Dl_info self;
  const char *slash = dladdr(&library, &self) ? strrchr(self.dli_fname, '/') : NULL;
  if (!slash || slash + 1 - self.dli_fname > STORE_PATH_BYTES - NAME_BYTES)
    return false;
  library = self.dli_fname;
  folder_length = slash + 1 - library;
  char path[STORE_PATH_BYTES];
  int file = open_file(store_path(path, "notes"), O_RDWR);
  notes = map_file(file, sizeof *notes);
  close_file(file);
  if (!notes)
    library = NULL;
  return notes;
}

void store_note(const char *kind, const char *program) {
  if (!notes)
    return;
  char own[STORE_PATH_BYTES];
  char note[NAME_BYTES + STORE_PATH_BYTES];
  char *end = stpcpy(stpcpy(note, kind), " ");
  program = program ? program : store_program(own);
  end = mempcpy(end, program, strnlen(program, STORE_PATH_BYTES));
  *end++ = 0;
  size_t length = end - note;
  if (memmem(notes->text, sizeof notes->text, note, length))
    return;
  uint64_t place = atomic_fetch_add(&notes->length, length);
  if (place + length <= sizeof notes->text)
    memcpy(notes->text + place, note, length);
}

// Writes a number's last hexadecimal digits, and returns their end. snprintf is not safe in a signal handler.
static char *put_hex(char *out, uint64_t number, int digits) {
  while (digits--)
    *out++ = "0123456789abcdef"[number >> 4 * digits & 15];
  return out;
}

static bool add_to_maps(int file, const char *text, size_t length, ChunkHeader *header) {
  long written = raw_syscall(SYS_pwrite64, file, (long)text, (long)length, (long)header->maps_end, 0, 0);
  header->maps_end += length;
  return written == (long)length;
}

// Adds the line `build-id=HEX` if the file at `path` has a build id. Linkers put that note in the first page, so that
// a core dump holds it. The kernel adds " (deleted)" to the path of a file that was replaced, so that one gets no id.
static bool add_build_id(int file, const char *path, ChunkHeader *header) {
  static const char NOTE_TYPE_AND_OWNER[] = "\3\0\0\0GNU";
  static uint8_t page[1 << 12];
  int mapped = open_file(path, O_RDONLY | O_NONBLOCK);
  long size = raw_syscall(SYS_read, mapped, (long)page, sizeof page, 0, 0, 0);
  close_file(mapped);
  if (size <= (long)sizeof(Elf64_Ehdr) + BUILD_ID_BYTES || memcmp(page, ELFMAG, SELFMAG) != 0)
    return true;
  const uint8_t *type = memmem(page + sizeof(Elf64_Ehdr), size - sizeof(Elf64_Ehdr) - BUILD_ID_BYTES,
                               NOTE_TYPE_AND_OWNER, sizeof NOTE_TYPE_AND_OWNER);
  if (!type)
    return true;
  // The id's length is the word before the note's type.
  size_t id_bytes = *(type - sizeof(Elf64_Word));
  char line[NAME_BYTES + 2 * BUILD_ID_BYTES];
  char *end = stpcpy(line, "build-id=");
  for (size_t i = 0; i < id_bytes && i < BUILD_ID_BYTES; i++)
    end = put_hex(end, type[sizeof NOTE_TYPE_AND_OWNER + i], 2);
  *end++ = '\n';
  return add_to_maps(file, line, end - line, header);
}

// Adds a line of /proc/self/maps, such as "5000-6000 r-xp ...", to the file and to `ranges` if it is of code. The
// line is a string, without its newline.
static bool keep_if_code(int file, const char *line, ChunkHeader *header) {
  char *rest;
  CodeRange range = {.start = strtoul(line, &rest, 16)};
  range.end = strtoul(rest + 1, &rest, 16);
  if (rest[3] != 'x')
    return true;
  // The last range grows to cover any that do not fit.
  if (range_count < MAX_RANGES)
    ranges[range_count++] = range;
  else
    ranges[MAX_RANGES - 1].end = range.end;
  const char *path = strchr(line, '/');
  return (!path || add_build_id(file, path, header)) && add_to_maps(file, line, strlen(line), header) &&
         add_to_maps(file, "\n", 1, header);
}

static bool copy_maps(int file, ChunkHeader *header) {
  static char buffer[MAPS_BUFFER_BYTES];
  int maps = open_file("/proc/thread-self/maps", O_RDONLY);
  range_count = 0;
  size_t held = 0;
  bool ok = true;
  long count;
  while ((count = raw_syscall(SYS_read, maps, (long)(buffer + held), (long)(sizeof buffer - held), 0, 0, 0)) > 0) {
    char *line = buffer;
    const char *end = buffer + held + count;
    for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
      *newline = 0;
      ok = ok && keep_if_code(file, line, header);
    }
    held = end - line;
    memmove(buffer, line, held);
  }
  close_file(maps);
  return ok && count == 0;
}

// Names the chunk after the process and the time, since process ids repeat.
static int create_chunk_file(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  uint64_t numbers[] = {getpid(), now.tv_sec, now.tv_nsec};
  char name[NAME_BYTES] = "chunks/";
  char *end = name + strlen(name);
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
    end = put_hex(end, numbers[i], 8);
  char path[STORE_PATH_BYTES];
  return open_file(store_path(path, name), O_RDWR | O_CREAT | O_EXCL);
}

// Tells the Lua half how much the folder has grown, with one byte through the FIFO `growth`. Opening that for reading
// too rules out SIGPIPE.
static void report_growth(void) {
  char path[STORE_PATH_BYTES];
  int fifo = open_file(store_path(path, "growth"), O_RDWR | O_NONBLOCK);
  char units = (char)(room / LEAST_ROOM);
  raw_syscall(SYS_write, fifo, (long)&units, 1, 0, 0, 0);
  close_file(fifo);
}

static bool start_chunk(bool was_full) {
  room = !was_full ? LEAST_ROOM : room < MOST_ROOM ? 2 * room : room;
  unmap_chunk();
  has_unloaded_code = false;
  ChunkHeader header = {.is_unwound = stacks_use_profiler(), .maps_end = sizeof header};
  int file = create_chunk_file();
  if (file >= 0 && copy_maps(file, &header)) {
    header.records_end = header.records_start = (header.maps_end + 7) & ~UINT64_C(7);
    chunk_bytes = header.records_start + room;
    // The space is claimed at once, since a write to a mapping of a full disk would kill the process.
    long status = raw_syscall(SYS_fallocate, file, 0, 0, (long)chunk_bytes, 0, 0);
    if (status == 0 || (status == -EOPNOTSUPP && ftruncate(file, (off_t)chunk_bytes) == 0))
      chunk = map_file(file, chunk_bytes);
  }
  close_file(file);
  if (!chunk)
    return false;
  *chunk = header;
  report_growth();
  return true;
}

void store_add(const uintptr_t *frames, size_t depth, const greg_t *registers) {
  size_t bytes = (2 + depth + STORED_REGISTER_COUNT) * sizeof(uint64_t);
  pthread_mutex_lock(&lock);
  bool is_full = chunk && chunk->records_end + bytes > chunk_bytes;
  bool is_usable =
      chunk && !is_full && !chunk->is_taken && !has_unloaded_code && ranges_hold(ranges, range_count, *frames);
  if (!is_usable && !has_failed && !start_chunk(is_full)) {
    has_failed = true;
    store_note("file", NULL);
  }
  if (chunk) {
    uint64_t *record = (uint64_t *)((char *)chunk + chunk->records_end);
    record[0] = 1;
    record[1] = depth;
    memcpy(record + 2, frames, depth * sizeof *frames);
    for (size_t i = 0; i < STORED_REGISTER_COUNT; i++)
      record[2 + depth + i] = registers[STORED_REGISTERS[i]];
    chunk->records_end += bytes;
  }
  pthread_mutex_unlock(&lock);
}

// Another thread may have been changing chunks at the fork, in which case the mapping is left alone.
void store_after_fork(void) {
  if (pthread_mutex_trylock(&lock) == 0)
    unmap_chunk();
  chunk = NULL;
  pthread_mutex_init(&lock, NULL);
}

// The next library to be loaded may get the addresses of this one.
STAND_IN(int, dlclose, void *handle) {
  int status = REAL(dlclose)(handle);
  has_unloaded_code = true;
  return status;
}
