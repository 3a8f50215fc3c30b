// Services of the process that Lua lacks: a clock, signals, a progress meter, and hashing and demangling of names.
#include "lua/binding.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

// From the C++ runtime, whose header is C++.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

#define METER_KEY "preinline.Meter"

static const double QUIET_SECONDS = 0.5, SECONDS_BETWEEN_UPDATES = 0.1;

typedef struct {
  Progress progress;
  char label[64];
  double due;
  bool shown;
} Meter;

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void show_meter(Progress *progress, uint64_t done, uint64_t all) {
  Meter *meter = (Meter *)progress;
  double now = seconds_now();
  if (now < meter->due)
    return;
  meter->due = now + SECONDS_BETWEEN_UPDATES;
  meter->shown = true;
  if (all)
    (void)fprintf(stderr, "\r%s: %d%%\033[K", meter->label, (int)((double)count_min(done, all) / (double)all * 100));
  else
    (void)fprintf(stderr, "\r%s: %" PRIu64 " MB\033[K", meter->label, done / 1000000);
}

static Meter *find_meter(lua_State *L) {
  lua_getfield(L, LUA_REGISTRYINDEX, METER_KEY);
  Meter *meter = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return meter;
}

Progress *current_progress(lua_State *L) {
  Meter *meter = find_meter(L);
  return meter->label[0] ? &meter->progress : NULL;
}

// core.progress(label): names the work that follows. Nothing shows unless it is long and stderr is a terminal.
static int l_progress(lua_State *L) {
  const char *label = luaL_optstring(L, 1, "");
  Meter *meter = find_meter(L);
  if (meter->shown)
    (void)fputs("\r\033[K", stderr);
  meter->shown = false;
  if (!meter->due)
    meter->due = seconds_now() + QUIET_SECONDS;
  (void)snprintf(meter->label, sizeof meter->label, "%s", isatty(STDERR_FILENO) ? label : "");
  return 0;
}

static int l_clock(lua_State *L) {
  lua_pushnumber(L, seconds_now());
  return 1;
}

// The interpreter defers an interrupt until Lua code runs. No output needs cleaning up, so it may act at once.
static int l_stop_on_interrupt(lua_State *L) {
  (void)L;
  (void)signal(SIGINT, SIG_DFL);
  return 0;
}

static int l_guid(lua_State *L) {
  size_t length;
  const char *name = luaL_checklstring(L, 1, &length);
  char digits[24];
  (void)snprintf(digits, sizeof digits, "%" PRIu64, guid_of(name, length));
  lua_pushstring(L, digits);
  return 1;
}

static int l_demangle(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  lua_settop(L, 1);
  // Other names would be taken for types: `f` for `float`.
  if (strncmp(name, "_Z", 2) != 0)
    return 1;
  // Suffixes such as `.__uniq.123` tell a reader nothing, and the demangler refuses some.
  char *readable = __cxa_demangle(lua_pushlstring(L, name, strcspn(name, ".")), NULL, NULL, NULL);
  lua_pushstring(L, readable ? readable : name);
  free(readable);
  return 1;
}

void bind_process(lua_State *L) {
  if (!find_meter(L)) {
    Meter *meter = lua_newuserdatauv(L, sizeof *meter, 0);
    *meter = (Meter){.progress.report = show_meter};
    lua_setfield(L, LUA_REGISTRYINDEX, METER_KEY);
  }
  luaL_setfuncs(L,
                (const luaL_Reg[]){
                    {"progress", l_progress},
                    {"clock", l_clock},
                    {"stop_on_interrupt", l_stop_on_interrupt},
                    {"guid", l_guid},
                    {"demangle", l_demangle},
                    {NULL, NULL},
                },
                0);
}
