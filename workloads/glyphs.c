// Sets paragraphs in a TrueType font with stb_truetype: kerning, line breaks, a glyph cache and an atlas.
// Usage: glyphs ROUNDS
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STB_DS_IMPLEMENTATION
#define STB_RECT_PACK_IMPLEMENTATION
#define STB_SPRINTF_IMPLEMENTATION
#define STB_TRUETYPE_IMPLEMENTATION
#include <stb/stb_ds.h>
#include <stb/stb_rect_pack.h>
#include <stb/stb_sprintf.h>
#include <stb/stb_truetype.h>

#define FONT_PATH "/usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf"

enum { WIDTH = 512, HEIGHT = 512, SUBPIXELS = 3 };

typedef struct {
  int key, width, height, left, top;
  unsigned char *pixels;
} Glyph;

static unsigned char font_file[1 << 20], page[WIDTH * HEIGHT], atlas[WIDTH * HEIGHT];
static stbtt_fontinfo font;
static Glyph *cache;

static unsigned next(unsigned *seed) { return (*seed = *seed * 1664525 + 1013904223) >> 8; }

static void make_word(char *word, int size, unsigned *seed) {
  static const char *const syllables[] = {"Av", "To", "qua", "ffi", "ry", "We", "st", "on", "Ja", "zel", "mb", "ix"};
  const char *first = syllables[next(seed) % 12], *second = syllables[next(seed) % 12];
  if (next(seed) % 6 == 0)
    stbsp_snprintf(word, size, "%s=%.2f; ", first, next(seed) % 9999 / 7.0);
  else
    stbsp_snprintf(word, size, "%s%s ", first, second);
}

static Glyph find_glyph(int letter, int shift, float scale) {
  Glyph glyph = {.key = letter * SUBPIXELS + shift};
  ptrdiff_t found = hmgeti(cache, glyph.key);
  if (found >= 0)
    return cache[found];
  glyph.pixels = stbtt_GetCodepointBitmapSubpixel(&font, scale, scale, (float)shift / SUBPIXELS, 0, letter,
                                                  &glyph.width, &glyph.height, &glyph.left, &glyph.top);
  hmputs(cache, glyph);
  return glyph;
}

static void draw_glyph(Glyph glyph, int x, int y) {
  for (int row = 0; row < glyph.height; row++)
    for (int column = 0; column < glyph.width; column++)
      page[(unsigned)((y + glyph.top + row) * WIDTH + x + glyph.left + column) % sizeof page] |=
          glyph.pixels[row * glyph.width + column];
}

static float advance(const char *letter, float scale) {
  int width;
  stbtt_GetCodepointHMetrics(&font, letter[0], &width, NULL);
  return scale * (width + (letter[1] ? stbtt_GetCodepointKernAdvance(&font, letter[0], letter[1]) : 0));
}

static float measure_word(const char *word, float scale) {
  float width = 0;
  for (; *word; word++)
    width += advance(word, scale);
  return width;
}

static void set_page(int size, unsigned *seed) {
  float scale = stbtt_ScaleForPixelHeight(&font, size), x = 0;
  for (int y = size; y < HEIGHT - size;) {
    char word[32];
    make_word(word, sizeof word, seed);
    if (x + measure_word(word, scale) > WIDTH)
      x = 0, y += size;
    for (const char *letter = word; *letter; letter++) {
      draw_glyph(find_glyph(*letter, (int)(x * SUBPIXELS) % SUBPIXELS, scale), (int)x, y);
      x += advance(letter, scale);
    }
  }
  for (ptrdiff_t i = 0; i < hmlen(cache); i++)
    stbtt_FreeBitmap(cache[i].pixels, NULL);
  hmfree(cache);
}

static void pack_atlas(int size) {
  stbtt_pack_context packer;
  stbtt_packedchar letters[95];
  stbtt_PackBegin(&packer, atlas, WIDTH, HEIGHT, 0, 1, NULL);
  stbtt_PackSetOversampling(&packer, 2, 1);
  stbtt_PackFontRange(&packer, font_file, 0, size, ' ', 95, letters);
  stbtt_PackEnd(&packer);
}

static long distance_field(int letter) {
  int width, height, left, top;
  float scale = stbtt_ScaleForPixelHeight(&font, 16);
  unsigned char *field = stbtt_GetCodepointSDF(&font, scale, letter, 2, 128, 32, &width, &height, &left, &top);
  long middle = field[height / 2 * width + width / 2];
  stbtt_FreeSDF(field, NULL);
  return middle;
}

int main(int argc, char **argv) {
  int rounds = argc > 1 ? atoi(argv[1]) : 10;
  FILE *file = fopen(FONT_PATH, "rb");
  if (!file || !fread(font_file, 1, sizeof font_file, file) || !stbtt_InitFont(&font, font_file, 0)) {
    perror(FONT_PATH);
    return 1;
  }
  fclose(file);
  unsigned seed = 1;
  long sum = 0;
  for (int round = 0; round < rounds; round++) {
    memset(page, 0, sizeof page);
    set_page(10 + round % 9, &seed);
    pack_atlas(12 + round % 7);
    sum += distance_field('a' + round % 26);
    for (int i = 0; i < WIDTH * HEIGHT; i += 61)
      sum += page[i] + atlas[i];
  }
  printf("%ld\n", sum);
}
