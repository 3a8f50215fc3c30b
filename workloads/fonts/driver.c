// Hints, transforms and renders text with FreeType, in the DejaVu fonts.
//
// "font" takes a font's name and a size in pixels, and "hinting" and "mode" take one of the words below. They hold for
// the other commands, which take a text in UTF-8.
#include <freetype/freetype.h>
#include <freetype/ftbbox.h>
#include <freetype/ftcache.h>
#include <freetype/ftoutln.h>
#include <freetype/ftstroke.h>
#include <freetype/ftsynth.h>

#include "script.h"

static const char *const fonts[] = {"Sans", "Sans-Bold", "SansMono", "SansMono-Bold", "Serif", "Serif-Bold", NULL};
static const char *const hintings[] = {"bytecode", "auto", "none", NULL};
static const int hinting_flags[] = {FT_LOAD_NO_AUTOHINT, FT_LOAD_FORCE_AUTOHINT, FT_LOAD_NO_HINTING};
// In the order of FT_Render_Mode.
static const char *const modes[] = {"gray", "light", "mono", "lcd", "lcd-vertical", "distance", NULL};

static FT_Library library;
static FTC_Manager manager;
static FTC_SBitCache bitmaps;
static FTC_CMapCache characters;
static FTC_ScalerRec scaler = {.pixel = 1};
static int hinting, mode;

#define CHECK(call) ((call) ? fail("failed", #call) : (void)0)

static int index_of(const char *word, const char *const *words) {
  int i = 0;
  while (words[i] && strcmp(words[i], word))
    i++;
  if (!words[i])
    fail("no such choice", word);
  return i;
}

// The caches hash a face's ID, so it is a number and not an address.
static FT_Error open_face(FTC_FaceID id, FT_Library owner, FT_Pointer data, FT_Face *face) {
  char path[100];
  snprintf(path, sizeof path, "/usr/share/fonts/truetype/dejavu/DejaVu%s.ttf", fonts[(size_t)id - 1]);
  return FT_New_Face(owner, path, 0, face);
}

static unsigned next_character(const char **at) {
  unsigned code = (unsigned char)*(*at)++;
  if (code >= 0xc0)
    for (code &= code >= 0xf0 ? 7 : code >= 0xe0 ? 15 : 31; (**at & 0xc0) == 0x80; ++*at)
      code = code << 6 | (**at & 63);
  return code;
}

static int load_flags(void) { return hinting_flags[hinting] | FT_LOAD_TARGET_(mode); }

static void add_bitmap(const unsigned char *pixels, int rows, int pitch) {
  add_bytes((const char *)pixels, rows * abs(pitch));
}

static void draw(FT_GlyphSlot slot) {
  CHECK(FT_Render_Glyph(slot, mode));
  add_bitmap(slot->bitmap.buffer, slot->bitmap.rows, slot->bitmap.pitch);
}

static void measure(FT_GlyphSlot slot) {
  FT_BBox box;
  CHECK(FT_Outline_Get_BBox(&slot->outline, &box));
  add_number(box.xMax - box.xMin + box.yMax - box.yMin);
}

static void embolden(FT_GlyphSlot slot) {
  FT_GlyphSlot_Embolden(slot);
  draw(slot);
}

static void rotate(FT_GlyphSlot slot) {
  FT_Outline_Transform(&slot->outline, &(FT_Matrix){0xddb4, -0x8000, 0x8000, 0xddb4});
  measure(slot);
  draw(slot);
}

static void stroke(FT_GlyphSlot slot) {
  FT_Stroker stroker;
  FT_Glyph glyph;
  CHECK(FT_Stroker_New(library, &stroker));
  FT_Stroker_Set(stroker, 48, FT_STROKER_LINECAP_ROUND, FT_STROKER_LINEJOIN_ROUND, 0);
  CHECK(FT_Get_Glyph(slot, &glyph));
  CHECK(FT_Glyph_Stroke(&glyph, stroker, 1));
  CHECK(FT_Glyph_To_Bitmap(&glyph, mode, NULL, 1));
  const FT_Bitmap *bitmap = &((FT_BitmapGlyph)glyph)->bitmap;
  add_bitmap(bitmap->buffer, bitmap->rows, bitmap->pitch);
  FT_Done_Glyph(glyph);
  FT_Stroker_Done(stroker);
}

static void for_each_glyph(const char *text, void (*use)(FT_GlyphSlot)) {
  FT_Size size;
  CHECK(FTC_Manager_LookupSize(manager, &scaler, &size));
  FT_Face face = size->face;
  for (unsigned previous = 0, glyph; *text; previous = glyph) {
    FT_Vector kerning;
    glyph = FT_Get_Char_Index(face, next_character(&text));
    CHECK(FT_Get_Kerning(face, previous, glyph, FT_KERNING_DEFAULT, &kerning));
    CHECK(FT_Load_Glyph(face, glyph, load_flags()));
    add_number(kerning.x + face->glyph->advance.x);
    if (face->glyph->outline.n_points)
      use(face->glyph);
  }
}

static void draw_cached(const char *text) {
  while (*text) {
    FTC_SBit bitmap;
    unsigned glyph = FTC_CMapCache_Lookup(characters, scaler.face_id, -1, next_character(&text));
    CHECK(FTC_SBitCache_LookupScaler(bitmaps, &scaler, load_flags(), glyph, &bitmap, NULL));
    add_number(bitmap->xadvance);
    if (bitmap->buffer)
      add_bitmap(bitmap->buffer, bitmap->height, bitmap->pitch);
  }
}

static void run(const char *command, char *text) {
  static const char *const names[] = {"draw", "measure", "embolden", "rotate", "stroke", NULL};
  static void (*const uses[])(FT_GlyphSlot) = {draw, measure, embolden, rotate, stroke};
  if (!strcmp(command, "font")) {
    char name[20];
    if (sscanf(text, "%19s %u", name, &scaler.height) != 2)
      fail("no name and size", text);
    scaler.face_id = (FTC_FaceID)(size_t)(1 + index_of(name, fonts));
  } else if (!strcmp(command, "hinting")) {
    hinting = index_of(text, hintings);
  } else if (!strcmp(command, "mode")) {
    mode = index_of(text, modes);
  } else if (!scaler.face_id) {
    fail("no font", command);
  } else if (!strcmp(command, "cached")) {
    draw_cached(text);
  } else {
    for_each_glyph(text, uses[index_of(command, names)]);
  }
}

int main(int argc, char **argv) {
  CHECK(FT_Init_FreeType(&library));
  CHECK(FTC_Manager_New(library, 6, 8, 100000, open_face, NULL, &manager));
  CHECK(FTC_SBitCache_New(manager, &bitmaps));
  CHECK(FTC_CMapCache_New(manager, &characters));
  return run_script(argc, argv, run);
}
