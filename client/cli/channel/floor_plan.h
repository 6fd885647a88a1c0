/* Floor plans and fields as PNG images, a pixel for each cell. Functions complain and return an
 * enum exit_status. */
#ifndef CLIENT_CLI_CHANNEL_FLOOR_PLAN_H
#define CLIENT_CLI_CHANNEL_FLOOR_PLAN_H

#include <png.h>
#include <stdint.h>
#include <stdio.h>

struct floor_plan {
    const char *path;
    FILE *stream;
    png_image image;
    uint32_t rows, columns;
    uint8_t *mask; /* 1 in the open and 0 in a wall */
};

/* Reads only the plan's size, which is quick. */
int floor_plan_open(const char *path, struct floor_plan *plan);

/* A pixel is a wall if it is darker than middle grey, and not mostly transparent. */
int floor_plan_read_walls(struct floor_plan *plan);

void floor_plan_close(struct floor_plan *plan);

/* Walls are black, and the field goes from blue through white to red. */
int floor_plan_write_field(const char *path, const struct floor_plan *plan, const double *field);

#endif
