/* Searches along one parameter. */
#ifndef CLIENT_CLI_DIAGNOSIS_PEAK_H
#define CLIENT_CLI_DIAGNOSIS_PEAK_H

struct curve {
    double (*at)(void *context, double x);
    void *context;
};

struct peak {
    double x, height;
    double low, high; /* its 95% interval; infinite where that leaves the range searched */
};

/* Where a rising curve reaches `height`, or the nearer end. Each step halves the error. */
double curve_crossing(struct curve curve, double height, double from, double to, unsigned steps);

/* The top of a curve that has one. The interval is not set. */
struct peak curve_top(struct curve curve, double from, double to);

/* The highest top of a log-likelihood in nats, first sought at `points` even steps. */
struct peak likelihood_peak(struct curve curve, double from, double to, unsigned points);

#endif
