#include "test/integration/channel/plan_files.h"

#include <math.h>

#include "test/support/phyctl.h"

static uint8_t byte_of(double level)
{
    return (uint8_t)lrint(level * UINT8_MAX);
}

static void set_palette(png_structp png, png_infop info, struct plan_style style)
{
    uint8_t wall = byte_of(style.wall.grey), open = byte_of(style.open.grey);
    png_set_PLTE(png, info, (png_color[]){{open, open, open}, {wall, wall, wall}}, 2);
    png_set_tRNS(png, info, (uint8_t[]){byte_of(style.open.alpha), byte_of(style.wall.alpha)}, 2,
                 NULL);
}

/* A sample takes a byte, or two for a depth of 16. */
static uint8_t *put_pixel(uint8_t *next, struct plan_style style, bool is_wall)
{
    if (style.colour_type == PNG_COLOR_TYPE_PALETTE) {
        *next = is_wall;
        return next + 1;
    }
    struct paint paint = is_wall ? style.wall : style.open;
    unsigned colours = style.colour_type & PNG_COLOR_MASK_COLOR ? 3 : 1;
    unsigned samples = colours + (style.colour_type & PNG_COLOR_MASK_ALPHA ? 1 : 0);
    for (unsigned i = 0; i < samples; i++) {
        long value = lrint((i < colours ? paint.grey : paint.alpha) * ((1 << style.depth) - 1));
        if (style.depth == 16)
            *next++ = (uint8_t)(value >> 8);
        *next++ = (uint8_t)value;
    }
    return next;
}

void put_plan(const char *name, struct plan_style style, unsigned width, unsigned height,
              bool (*is_wall)(unsigned x, unsigned y))
{
    FILE *file = create_file(name);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    png_set_IHDR(png, info, width, height, style.depth, style.colour_type,
                 style.is_interlaced ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (style.colour_type == PNG_COLOR_TYPE_PALETTE)
        set_palette(png, info, style);
    png_write_info(png, info);
    png_set_packing(png);

    uint8_t *row = zeroed(width * 4 * sizeof(uint16_t));
    for (int passes = png_set_interlace_handling(png); passes > 0; passes--) {
        for (unsigned y = 0; y < height; y++) {
            uint8_t *next = row;
            for (unsigned x = 0; x < width; x++)
                next = put_pixel(next, style, is_wall(x, y));
            png_write_row(png, row);
        }
    }
    free(row);
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
    assert_int_equal(fclose(file), 0);
}
