#include "client/cli/bler/plot.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/file.h"
#include "client/cli/output.h"
#include "client/cli/report.h"
#include "proto/nr/code.h"

/* Lengths are in pixels. */
enum {
    FONT_SIZE = 13,
    CHARACTER_WIDTH = 8, /* generous, as the viewer picks the font */
    LINE_HEIGHT = 20,
    MARGIN = 16,
    AXIS_MARGIN = 64,   /* left of a frame */
    TITLE_MARGIN = 30,  /* above it */
    BOTTOM_MARGIN = 50, /* below it */
    KEY_WIDTH = 44,     /* of the sample before a label */
    MAX_COLUMNS = 3,
    MAX_TICK_STEPS = 8,
};

/* Okabe and Ito's colours, which the colour-blind can tell apart; the shapes serve in print. */
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#000000"};
static const char *const shapes[] = {
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0z",
    "m-3-3h6v6h-6z",
    "m0-4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z",
    "m0-4.5l4 7.5h-8z",
};

/* Different texts, in the order of their first use. */
struct names {
    unsigned count;
    size_t longest;
    const char *at[BLER_MAX_CURVES];
};

struct plot {
    FILE *svg;
    const struct bler_curves *curves;
    struct names titles, labels;
    int decades; /* of every panel, down from a rate of one */
    int frame_width, frame_height;
};

/* A panel's Es/N0 axis, in ticks from 0 dB. */
struct axis {
    const char *name, *rate_name;
    double tick_db;
    int first, last;
};

/* Adds the name if it is new. */
static unsigned index_of(struct names *names, const char *name)
{
    for (unsigned i = 0; i < names->count; i++)
        if (strcmp(names->at[i], name) == 0)
            return i;
    names->longest = strlen(name) > names->longest ? strlen(name) : names->longest;
    names->at[names->count] = name;
    return names->count++;
}

/* XML has no way to write a control character. */
static void put_escaped(FILE *svg, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&", *text))
            fprintf(svg, "&#%d;", *text);
        else
            fputc((unsigned char)*text < ' ' ? ' ' : *text, svg);
    }
}

static void put_text(FILE *svg, double x, double y, const char *attributes, const char *text)
{
    fprintf(svg, "<text x='%.1f' y='%.1f' %s>", x, y, attributes);
    put_escaped(svg, text);
    fputs("</text>\n", svg);
}

static void begin_style(FILE *svg, unsigned style)
{
    const char *colour = colours[style % (sizeof colours / sizeof *colours)];
    fprintf(svg, "<g stroke='%s' fill='%s'>\n", colour, colour);
}

static void put_marker(FILE *svg, unsigned style, double x, double y)
{
    fprintf(svg, "<path d='M%.1f %.1f%s' stroke='none'/>\n", x, y,
            shapes[style % (sizeof shapes / sizeof *shapes)]);
}

static double x_of(const struct plot *plot, struct axis axis, double esn0_db)
{
    return plot->frame_width * (esn0_db / axis.tick_db - axis.first) / (axis.last - axis.first);
}

static double y_of(const struct plot *plot, double rate)
{
    return plot->frame_height * fmin(-log10(rate) / plot->decades, 1);
}

static struct axis axis_of(const struct plot *plot, const char *title)
{
    double least = INFINITY, most = -INFINITY;
    const char *name = "", *rate_name = "";
    for (unsigned i = 0; i < plot->curves->count; i++) {
        const struct bler_curve *curve = &plot->curves->at[i];
        if (strcmp(curve->title, title) == 0) {
            name = bler_axis_name(curve);
            rate_name = bler_rate_name(curve);
            least = fmin(least, curve->points[0].esn0_db);
            most = fmax(most, curve->points[curve->count - 1].esn0_db);
        }
    }
    /* This keeps markers off the frame, and gives a lone point some room. */
    double padding = fmax((most - least) / 50, 0.005);
    static const double ticks_db[] = {0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50};
    struct axis axis = {0};
    for (size_t i = 0; i < sizeof ticks_db / sizeof *ticks_db; i++) {
        axis = (struct axis){.name = name,
                             .rate_name = rate_name,
                             .tick_db = ticks_db[i],
                             .first = (int)floor((least - padding) / ticks_db[i]),
                             .last = (int)ceil((most + padding) / ticks_db[i])};
        if (axis.last - axis.first <= MAX_TICK_STEPS)
            break;
    }
    return axis;
}

static void draw_rate_axis(const struct plot *plot, const char *name)
{
    for (int decade = 0; decade <= plot->decades; decade++) {
        double rate = pow(10, -decade);
        for (int tenths = 10; tenths > (decade < plot->decades ? 1 : 9); tenths--)
            fprintf(plot->svg, "<path d='M0 %.1fh%d' stroke='%s'/>\n",
                    y_of(plot, rate * tenths / 10), plot->frame_width,
                    tenths == 10 ? "#c4c4c4" : "#f0f0f0");
        fprintf(plot->svg,
                "<text x='-34' y='%.1f'>10<tspan dy='-6' font-size='10'>%d</tspan></text>\n",
                y_of(plot, rate) + 5, -decade);
    }
    put_text(plot->svg, -plot->frame_height / 2.0, -44,
             "transform='rotate(-90)' text-anchor='middle'", name);
}

static void draw_esn0_axis(const struct plot *plot, struct axis axis)
{
    for (int tick = axis.first; tick <= axis.last; tick++) {
        double x = x_of(plot, axis, tick * axis.tick_db);
        char text[16];
        snprintf(text, sizeof text, "%g", tick * axis.tick_db);
        fprintf(plot->svg, "<path d='M%.1f 0v%d' stroke='#dcdcdc'/>\n", x, plot->frame_height);
        put_text(plot->svg, x, plot->frame_height + 19, "text-anchor='middle'", text);
    }
    put_text(plot->svg, plot->frame_width / 2.0, plot->frame_height + 38, "text-anchor='middle'",
             axis.name);
}

/* A point without errors has no place on this scale, and shows as its interval alone. */
static void draw_curve(const struct plot *plot, struct axis axis, const struct bler_curve *curve,
                       unsigned style)
{
    FILE *svg = plot->svg;
    begin_style(svg, style);
    fputs("<polyline fill='none' stroke-width='1.6' points='", svg);
    for (const struct bler_point *point = curve->points; point < curve->points + curve->count;
         point++)
        if (point->errors > 0)
            fprintf(svg, " %.1f,%.1f", x_of(plot, axis, point->esn0_db),
                    y_of(plot, bler_rate(point)));
    fputs("'/>\n", svg);

    for (unsigned i = 0; i < curve->count; i++) {
        const struct bler_point *point = &curve->points[i];
        struct bler_interval interval = bler_interval(point);
        double x = x_of(plot, axis, point->esn0_db);
        fprintf(svg, "<path d='M%.1f %.1fh8m-4 0V%.1f%s' fill='none'/>\n", x - 4,
                y_of(plot, interval.high), y_of(plot, interval.low),
                interval.low < pow(10, -plot->decades) ? "" : "m-4 0h8");
        if (point->errors > 0)
            put_marker(svg, style, x, y_of(plot, bler_rate(point)));
    }
    fputs("</g>\n", svg);
}

static void draw_panel(struct plot *plot, const char *title, int left, int top)
{
    struct axis axis = axis_of(plot, title);
    fprintf(plot->svg, "<g transform='translate(%d.5 %d.5)'>\n", left, top);
    put_text(plot->svg, plot->frame_width / 2.0, -10, "text-anchor='middle' font-weight='bold'",
             title);
    draw_rate_axis(plot, axis.rate_name);
    draw_esn0_axis(plot, axis);
    fprintf(plot->svg, "<rect width='%d' height='%d' fill='none' stroke='#555'/>\n",
            plot->frame_width, plot->frame_height);
    for (unsigned i = 0; i < plot->curves->count; i++) {
        const struct bler_curve *curve = &plot->curves->at[i];
        if (strcmp(curve->title, title) == 0)
            draw_curve(plot, axis, curve, index_of(&plot->labels, curve->label));
    }
    fputs("</g>\n", plot->svg);
}

static int legend_entry_width(const char *label)
{
    return KEY_WIDTH + (int)strlen(label) * CHARACTER_WIDTH + MARGIN;
}

/* Flows the entries over as many lines as they need, and returns the y of the last. */
static int draw_legend(const struct plot *plot, int top, int width)
{
    int x = AXIS_MARGIN, y = top + LINE_HEIGHT / 2;
    for (unsigned style = 0; style < plot->labels.count; style++) {
        const char *label = plot->labels.at[style];
        if (x > AXIS_MARGIN && x + legend_entry_width(label) > width) {
            x = AXIS_MARGIN;
            y += LINE_HEIGHT;
        }
        begin_style(plot->svg, style);
        fprintf(plot->svg, "<path d='M%d %dh36' stroke-width='1.6'/>\n", x, y);
        put_marker(plot->svg, style, x + 18, y);
        fputs("</g>\n", plot->svg);
        put_text(plot->svg, x + KEY_WIDTH, y + 4, "", label);
        x += legend_entry_width(label);
    }
    y += LINE_HEIGHT;
    put_text(plot->svg, AXIS_MARGIN, y + 4, "fill='#555'", "Bars are 95% confidence intervals.");
    return y;
}

static void survey(struct plot *plot)
{
    double lowest = 0.01;
    for (unsigned i = 0; i < plot->curves->count; i++) {
        const struct bler_curve *curve = &plot->curves->at[i];
        index_of(&plot->titles, curve->title);
        index_of(&plot->labels, curve->label);
        for (unsigned j = 0; j < curve->count; j++) {
            const struct bler_point *point = &curve->points[j];
            lowest = fmin(lowest, point->errors > 0 ? bler_rate(point) : bler_interval(point).high);
        }
    }
    plot->decades = (int)ceil(-log10(lowest));

    bool is_alone = plot->titles.count == 1;
    size_t longest = max_unsigned((unsigned)plot->titles.longest, (unsigned)plot->labels.longest);
    plot->frame_width =
        (int)max_unsigned(is_alone ? 560 : 300, (unsigned)longest * CHARACTER_WIDTH);
    plot->frame_height = is_alone ? 380 : 260;
}

/* The drawing without its root element, whose size follows from it. The caller frees it. */
static char *draw(struct plot *plot, int *width, int *height)
{
    struct memory_file body;
    plot->svg = memory_file_open(&body);

    int panels = (int)plot->titles.count;
    int rows = 1 + (panels - 1) / MAX_COLUMNS;
    int columns = (panels + rows - 1) / rows;
    int panel_width = AXIS_MARGIN + plot->frame_width + MARGIN;
    int panel_height = TITLE_MARGIN + plot->frame_height + BOTTOM_MARGIN;
    for (int i = 0; i < panels; i++)
        draw_panel(plot, plot->titles.at[i], i % columns * panel_width + AXIS_MARGIN,
                   i / columns * panel_height + TITLE_MARGIN);
    *width = columns * panel_width + MARGIN;
    *height = draw_legend(plot, rows * panel_height, *width) + MARGIN;
    return memory_file_close(&body);
}

int bler_plot(const struct bler_curves *curves, const char *path)
{
    struct plot plot = {.curves = curves};
    int width, height;
    survey(&plot);
    char *body = draw(&plot, &width, &height);

    char *document =
        new_text("<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
                 "viewBox='0 0 %d %d' font-family='sans-serif' font-size='%d'>\n"
                 "<title>%s</title>\n"
                 "<rect width='100%%' height='100%%' fill='white'/>\n%s</svg>\n",
                 width, height, width, height, FONT_SIZE, bler_rate_name(curves->at), body);
    int status = output_write(path, document, strlen(document));
    free(document);
    free(body);
    return status;
}
