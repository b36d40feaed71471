/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/histogram.h"

#include <math.h>

#define STEPS          (1U << SW_HISTOGRAM_STEP_BITS)
#define MEMORY_SECONDS 0.5
#define NEARLY_ALL     0.99

static unsigned bin_of(uint64_t depth)
{
    if (depth < STEPS)
        return (unsigned)depth;
    unsigned shift = 63U - (unsigned)__builtin_clzll(depth) - SW_HISTOGRAM_STEP_BITS;
    return SW_MIN(shift * STEPS + (unsigned)(depth >> shift), SW_HISTOGRAM_BINS - 1U);
}

static double start_of(unsigned bin)
{
    return bin < STEPS ? bin : ldexp(STEPS + bin % STEPS, (int)(bin / STEPS) - 1);
}

static double sum_below(const SwHistogram *histogram, unsigned end)
{
    double sum = 0;

    for (unsigned bin = 0; bin < end; bin++)
        sum += histogram->weight[bin];
    return sum;
}

void sw_histogram_add(SwHistogram *histogram, uint64_t depth, float weight)
{
    histogram->weight[bin_of(depth)] += weight;
}

void sw_histogram_age(SwHistogram *histogram, SwTime elapsed)
{
    const float kept = (float)exp(-sw_seconds(elapsed) / MEMORY_SECONDS);

    /* Faded weights become zero before they become denormal, and slow. */
    for (unsigned bin = 0; bin < SW_HISTOGRAM_BINS; bin++)
        histogram->weight[bin] = histogram->weight[bin] < 1e-3F ? 0 : histogram->weight[bin] * kept;
}

double sw_histogram_share(const SwHistogram *histogram, uint64_t limit)
{
    const double total = sum_below(histogram, SW_HISTOGRAM_BINS);
    const unsigned bin = bin_of(limit);
    const double within = ((double)limit - start_of(bin)) / (start_of(bin + 1) - start_of(bin));

    return total > 0
               ? (sum_below(histogram, bin) + fmin(within, 1) * histogram->weight[bin]) / total
               : 1;
}

static double depth_at(const SwHistogram *histogram, double share)
{
    double wanted = share * sum_below(histogram, SW_HISTOGRAM_BINS);

    for (unsigned bin = 0; share < 1 && bin < SW_HISTOGRAM_BINS; bin++) {
        const double weight = histogram->weight[bin];

        if (wanted < weight)
            return start_of(bin) + wanted / weight * (start_of(bin + 1) - start_of(bin));
        wanted -= weight;
    }
    return INFINITY;
}

uint64_t sw_histogram_scale(const SwHistogram *histogram, uint64_t limit, double factor,
                            double reach)
{
    const double share = sw_histogram_share(histogram, limit);
    const double from = limit == SW_NO_LIMIT ? INFINITY : (double)limit;
    const double bound = from * pow(factor, reach);
    double to;

    if (factor <= 1) {
        to = fmin(depth_at(histogram, factor * share), from);
        to = limit == SW_NO_LIMIT ? to : fmax(to, bound);
    } else if (share > NEARLY_ALL) {
        to = INFINITY;
    } else {
        /* From a limit that admits next to nothing, no factor would ever lead anywhere. */
        to = fmin(fmax(depth_at(histogram, factor * fmax(share, 1 - NEARLY_ALL)), from), bound);
    }
    return to < 0x1p62 ? (uint64_t)llround(to) : SW_NO_LIMIT;
}
