/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/packet/classes.h"

#include <pcap/pcap.h>
#include <stdlib.h>
#include <string.h>

/* Enough for any header that an expression about the link layer can name. */
#define LINK_HEADERS_SIZE 256
/* In characters. libpcap's time grows with the square, to a second or two at this length. */
#define LONGEST 32768

struct SwFilter {
    struct bpf_program program;
    bool needs_ethernet;
    char expression[];
};

static bool compile(SwFilter *filter, int link_type, const char *expression, SwError *error)
{
    pcap_t *compiler = pcap_open_dead(link_type, UINT16_MAX);

    if (!compiler)
        return sw_fail(error, "out of memory");
    bool compiled =
        pcap_compile(compiler, &filter->program, expression, 1, PCAP_NETMASK_UNKNOWN) == 0;
    if (!compiled)
        sw_fail(error, "%s", pcap_geterr(compiler));
    pcap_close(compiler);
    filter->needs_ethernet = link_type == DLT_EN10MB;
    return compiled;
}

SwClass *sw_classes_add(SwClasses *classes, const char *expression, SwError *error)
{
    if (classes->count == SW_MAX_CLASSES) {
        sw_fail(error, "there can be at most %d classes", SW_MAX_CLASSES);
        return NULL;
    }
    if (strlen(expression) > LONGEST) {
        sw_fail(error, "a filter can have at most %d characters; name networks, not hosts",
                LONGEST);
        return NULL;
    }
    SwFilter *filter = calloc(1, sizeof(*filter) + strlen(expression) + 1);
    if (!filter) {
        sw_fail(error, "out of memory");
        return NULL;
    }
    memcpy(filter->expression, expression, strlen(expression) + 1);
    /* On the bare IP packet, "port 53" also holds behind any tag or tunnel. */
    if (!compile(filter, DLT_RAW, expression, error) &&
        !compile(filter, DLT_EN10MB, expression, error)) {
        free(filter);
        return NULL;
    }

    SwClass *added = &classes->list[++classes->count];
    *added = classes->list[0];
    added->filter = filter;
    return added;
}

void sw_classes_free(SwClasses *classes)
{
    for (; classes->count > 0; classes->count--) {
        SwFilter *filter = classes->list[classes->count].filter;

        pcap_freecode(&filter->program);
        free(filter);
    }
}

unsigned sw_classes_find(const SwClasses *classes, const SwClass *like)
{
    for (unsigned index = 1; like->filter && index <= classes->count; index++) {
        if (strcmp(classes->list[index].filter->expression, like->filter->expression) == 0)
            return index;
    }
    return 0;
}

bool sw_classes_equal(const SwClasses *one, const SwClasses *other)
{
    for (unsigned index = 1; one->count == other->count && index <= one->count; index++) {
        const SwClass *a = &one->list[index];
        const SwClass *b = &other->list[index];

        if (strcmp(a->filter->expression, b->filter->expression) != 0 ||
            memcmp(&a->cutoff, &b->cutoff, sizeof(a->cutoff)) != 0 || a->priority != b->priority ||
            a->memory_only != b->memory_only)
            return false;
    }
    return one->count == other->count;
}

bool sw_classes_any_memory_only(const SwClasses *classes)
{
    for (unsigned index = 0; index <= classes->count; index++) {
        if (classes->list[index].memory_only)
            return true;
    }
    return false;
}

static bool matches(const SwFilter *filter, const SwFrame *frame, const SwHeaders *headers)
{
    struct pcap_pkthdr sizes = { .caplen = headers->ip_length, .len = headers->ip_length };
    uint8_t tagged[LINK_HEADERS_SIZE];

    if (!filter->needs_ethernet)
        return pcap_offline_filter(&filter->program, &sizes, headers->ip);
    if (frame->origin.link_type != SW_LINK_ETHERNET)
        return false;
    sizes.len = sw_frame_length(frame);
    sizes.caplen = SW_MIN(sizes.len, LINK_HEADERS_SIZE);
    sw_frame_copy(frame, tagged, sizes.caplen);
    return pcap_offline_filter(&filter->program, &sizes, tagged);
}

unsigned sw_classes_match(const SwClasses *classes, const SwFrame *frame, const SwHeaders *headers)
{
    for (unsigned index = 1; index <= classes->count; index++) {
        if (matches(classes->list[index].filter, frame, headers))
            return index;
    }
    return 0;
}
