/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/histogram.h"

#include <math.h>

#define STEPS          (1U << SW_HISTOGRAM_STEP_BITS)
#define MEMORY_SECONDS 0.5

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

    if (total <= 0 || limit == SW_NO_LIMIT)
        return 1;
    double within = ((double)limit - start_of(bin)) / (start_of(bin + 1) - start_of(bin));
    return (sum_below(histogram, bin) + fmin(within, 1) * histogram->weight[bin]) / total;
}

uint64_t sw_histogram_limit(const SwHistogram *histogram, double share)
{
    double wanted = fmax(share, 0) * sum_below(histogram, SW_HISTOGRAM_BINS);

    for (unsigned bin = 0; share < 1 && bin < SW_HISTOGRAM_BINS; bin++) {
        double weight = histogram->weight[bin];

        if (wanted < weight)
            return (uint64_t)(start_of(bin) +
                              wanted / weight * (start_of(bin + 1) - start_of(bin)));
        wanted -= weight;
    }
    return SW_NO_LIMIT;
}
