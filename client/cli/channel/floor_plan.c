#include "client/cli/channel/floor_plan.h"

#include <errno.h>
#include <math.h>
#include <phyd/channel.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/cli/file.h"
#include "client/cli/output.h"
#include "client/cli/report.h"

/* As light, which is a level to the power of 2.2. */
#define MIDDLE_GREY 0.2176 /* 50% */
#define PALE_GREY 0.6121   /* 80% */

enum {
    /* A picture's palette is the wall, then this many shades on either side of white. */
    SHADES = 127,
    WHITE = 1 + SHADES,
    COLOURS = WHITE + 1 + SHADES,
};

/* Linear, and 16 bits wide: some releases of libpng scramble the rows of an interlaced 16-bit image
 * if they are asked for 8 bits. */
struct pixel {
    uint16_t light; /* times the opacity */
    uint16_t opacity;
};

static int not_readable(const struct floor_plan *plan)
{
    return bad_input("%s can't be read as a PNG image: %s (export the plan as PNG again)",
                     plan->path, plan->image.message);
}

static bool is_wall(struct pixel pixel)
{
    return pixel.opacity > UINT16_MAX / 2 && pixel.light < MIDDLE_GREY * pixel.opacity;
}

static bool shows_on_white(struct pixel pixel)
{
    return pixel.light + (UINT16_MAX - pixel.opacity) < PALE_GREY * UINT16_MAX;
}

static bool is_near_wall(const struct floor_plan *plan, size_t row, size_t column)
{
    for (size_t y = MAX(row, 1) - 1; y < MIN(row + 2, plan->rows); y++)
        for (size_t x = MAX(column, 1) - 1; x < MIN(column + 2, plan->columns); x++)
            if (!plan->mask[y * plan->columns + x])
                return true;
    return false;
}

/* Smoothing and scaling leave a grey edge on a wall, but turn a thin one grey all through. */
static void warn_of_faint_walls(const struct floor_plan *plan, const struct pixel *pixels)
{
    for (size_t row = 0; row < plan->rows; row++) {
        for (size_t column = 0; column < plan->columns; column++) {
            if (!shows_on_white(*pixels++) || is_near_wall(plan, row, column))
                continue;
            complain("warning: what is drawn at %zu,%zu in %s is too light to be a wall (paint "
                     "walls black, and at least a pixel wide)",
                     column, row, plan->path);
            return;
        }
    }
}

static int find_walls(struct floor_plan *plan, const struct pixel *pixels)
{
    size_t cells = (size_t)plan->rows * plan->columns, walls = 0;
    bool is_blank = true;
    plan->mask = allocate(cells, 1);
    for (size_t i = 0; i < cells; i++) {
        plan->mask[i] = !is_wall(pixels[i]);
        walls += !plan->mask[i];
        is_blank &= pixels[i].light == pixels[0].light && pixels[i].opacity == pixels[0].opacity;
    }
    if (walls == cells)
        return bad_input("%s is dark all over, which is all wall (paint the open space white)",
                         plan->path);
    if (walls == 0 && !is_blank)
        return bad_input("%s has a drawing, but nothing in it is dark enough to be a wall (paint "
                         "the walls black)",
                         plan->path);
    if (walls > 0)
        warn_of_faint_walls(plan, pixels);
    return STATUS_OK;
}

int floor_plan_open(const char *path, struct floor_plan *plan)
{
    *plan = (struct floor_plan){
        .path = path, .stream = fopen(path, "rb"), .image.version = PNG_IMAGE_VERSION};
    png_image *image = &plan->image;
    if (!plan->stream)
        return bad_input("can't open the plan %s: %s", path, strerror(errno));
    if (!png_image_begin_read_from_stdio(image, plan->stream))
        return not_readable(plan);
    if (image->width > PHYD_MAX_WAVE_SIDE || image->height > PHYD_MAX_WAVE_SIDE)
        return bad_input("%s is %u by %u pixels, but a side may have at most %d (scale it down, "
                         "and raise --cell-size)",
                         path, image->width, image->height, PHYD_MAX_WAVE_SIDE);
    plan->rows = image->height;
    plan->columns = image->width;
    return STATUS_OK;
}

int floor_plan_read_walls(struct floor_plan *plan)
{
    plan->image.format = PNG_FORMAT_LINEAR_Y_ALPHA;
    /* Else 16-bit levels count as linear light, and the same grey is lighter than in 8 bits. */
    plan->image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;

    struct pixel *pixels = allocate((size_t)plan->rows * plan->columns, sizeof *pixels);
    int status = png_image_finish_read(&plan->image, NULL, pixels, 0, NULL)
                     ? find_walls(plan, pixels)
                     : not_readable(plan);
    free(pixels);
    return status;
}

void floor_plan_close(struct floor_plan *plan)
{
    png_image_free(&plan->image);
    fclose(plan->stream);
    free(plan->mask);
}

static void make_palette(png_color palette[COLOURS])
{
    palette[0] = (png_color){0};
    for (int shade = 0; shade <= SHADES; shade++) {
        uint8_t faded = (uint8_t)(UINT8_MAX - shade * UINT8_MAX / SHADES);
        palette[WHITE + shade] = (png_color){UINT8_MAX, faded, faded};
        palette[WHITE - shade] = (png_color){faded, faded, UINT8_MAX};
    }
}

/* The shade goes with the square root, so that weak echoes show beside the strongest wave. */
static uint8_t *paint(const struct floor_plan *plan, const double *field)
{
    size_t cells = (size_t)plan->rows * plan->columns;
    double peak = 0;
    for (size_t i = 0; i < cells; i++)
        peak = fmax(peak, fabs(field[i]));

    uint8_t *colours = allocate(cells, 1);
    for (size_t i = 0; i < cells; i++) {
        double shade = peak > 0 ? SHADES * sqrt(fabs(field[i]) / peak) : 0;
        colours[i] = plan->mask[i] ? (uint8_t)(WHITE + lrint(copysign(shade, field[i]))) : 0;
    }
    return colours;
}

int floor_plan_write_field(const char *path, const struct floor_plan *plan, const double *field)
{
    png_color palette[COLOURS];
    make_palette(palette);
    uint8_t *colours = paint(plan, field);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = plan->columns,
                       .height = plan->rows,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .colormap_entries = COLOURS};
    struct memory_file file;
    memory_file_open(&file);
    bool is_made = png_image_write_to_stdio(&image, file.stream, false, colours, 0, palette);
    memory_file_close(&file);
    int status = is_made ? output_write(path, file.bytes, file.size)
                         : check_failed("can't make %s: %s", path, image.message);
    free(file.bytes);
    free(colours);
    return status;
}
