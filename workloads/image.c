// Draws an image, then encodes, decodes and resizes it with the stb libraries. Usage: image ROUNDS
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STB_PERLIN_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>
#include <stb/stb_perlin.h>

enum { SIDE = 96, CHANNELS = 3 };

static unsigned char pixels[SIDE * SIDE * CHANNELS], small[SIDE * SIDE * CHANNELS], file[1 << 18];
static int file_size;

static void append(void *context, void *data, int size) {
  (void)context;
  memcpy(file + file_size, data, size);
  file_size += size;
}

static long decode(void) {
  int width, height, channels;
  unsigned char *image = stbi_load_from_memory(file, file_size, &width, &height, &channels, CHANNELS);
  stbir_resize_uint8(image, width, height, 0, small, width / 3, height / 3, 0, CHANNELS);
  stbi_image_free(image);
  long sum = file_size + small[100];
  file_size = 0;
  return sum;
}

int main(int argc, char **argv) {
  int rounds = argc > 1 ? atoi(argv[1]) : 10;
  long sum = 0;
  for (int round = 0; round < rounds; round++) {
    for (int i = 0; i < SIDE * SIDE; i++) {
      float noise = stb_perlin_noise3(i % SIDE / 17.0f, i / SIDE / 17.0f, round / 3.0f, 0, 0, 0);
      for (int c = 0; c < CHANNELS; c++)
        pixels[i * CHANNELS + c] = (unsigned char)(128 + noise * (40 + 30 * c));
    }
    stbi_write_png_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels, 0);
    sum += decode();
    stbi_write_jpg_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels, 85);
    sum += decode();
    stbi_write_tga_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels);
    sum += decode();
  }
  printf("%ld\n", sum);
}
