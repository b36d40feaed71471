/* SPDX-License-Identifier: GPL-2.0-only */
#include "relay/arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: spillway-relay -i IFACE [options] | READER\n"
    "\n"
    "Captures, and writes a pcap stream at the reader's pace. What the reader has no time for is\n"
    "deferred or discarded as in Suricata. SIGUSR1 prints the counters.\n"
    "\n"
    "  -i, --interface NAME  capture from it; give it twice for the two halves of a tap\n"
    "  -w, --write PATH      a FIFO or a file instead of standard output\n"
    "  -f, --filter EXPR     capture only what this BPF expression matches\n"
    "  -m, --mode MODE       auto (default), page, sample, discard or cutoff\n"
    "  -s, --set KEY=VALUE   a key of the `spillway:` section, such as spool.directory=DIR\n"
    "                        or classes.0.filter=EXPR; or socket=PATH, or log=PATH\n"
    "  -B, --ring-size SIZE  of each interface's ring; 32mb by default\n"
    "  -p, --no-promiscuous  leave the interface out of promiscuous mode\n"
    "  -h, --help\n"
    "  -V, --version\n";

static const struct option long_options[] = {
    { "interface", required_argument, NULL, 'i' }, { "write", required_argument, NULL, 'w' },
    { "filter", required_argument, NULL, 'f' },    { "mode", required_argument, NULL, 'm' },
    { "set", required_argument, NULL, 's' },       { "ring-size", required_argument, NULL, 'B' },
    { "no-promiscuous", no_argument, NULL, 'p' },  { "help", no_argument, NULL, 'h' },
    { "version", no_argument, NULL, 'V' },         { 0 },
};

static const SwOption own_options[] = { SW_SERVICE_OPTIONS(0), { 0 } };

typedef struct {
    const char *filter;
    uint64_t ring_size;
    bool promiscuous;
} ForEveryPort;

static bool read_value(const char *key, const SwValueType *type, const char *text, void *value,
                       SwError *error)
{
    SwError cause;

    return sw_value_read(type, text, value, &cause) ||
           sw_fail(error, "%s: \"%s\" is not allowed: it %s", key, text, cause.text);
}

static bool assign(SwPairs *pairs, char *assignment, SwError *error)
{
    char *equals = strchr(assignment, '=');

    if (equals)
        *equals = '\0';
    return sw_pairs_add(pairs, assignment, equals ? equals + 1 : NULL, error);
}

static bool add_port(SwArguments *arguments, const char *name, SwError *error)
{
    if (arguments->port_count == SW_MAX_PORTS)
        return sw_fail(error, "there can be at most %d interfaces", SW_MAX_PORTS);
    if (strlen(name) >= IF_NAMESIZE || if_nametoindex(name) == 0)
        return sw_fail(error, "there is no interface \"%s\"", name);
    memcpy(arguments->ports[arguments->port_count++].name, name, strlen(name));
    return true;
}

static bool read_option(SwArguments *arguments, ForEveryPort *every, int node, SwError *error)
{
    switch (node) {
    case 'i':
        return add_port(arguments, optarg, error);
    case 'w':
        arguments->output = strcmp(optarg, "-") == 0 ? NULL : optarg;
        return true;
    case 'f':
        every->filter = optarg;
        return true;
    case 'm':
        return sw_pairs_add(&arguments->pairs, "mode", optarg, error);
    case 's':
        return assign(&arguments->pairs, optarg, error);
    case 'B':
        return read_value("--ring-size",
                          &(SwValueType){ SW_VALUE_SIZE, SW_MB, 2 * SW_GB, NULL, NULL }, optarg,
                          &every->ring_size, error);
    case 'p':
        every->promiscuous = false;
        return true;
    case 'h':
    case 'V':
        (void)fputs(node == 'h' ? usage : "spillway-relay " SPILLWAY_VERSION "\n", stdout);
        exit(EXIT_SUCCESS);
    default:
        return sw_fail(error, "see --help");
    }
}

static bool prepare_ports(SwArguments *arguments, const ForEveryPort *every, SwError *error)
{
    for (SwPort *port = arguments->ports; port < arguments->ports + arguments->port_count; port++) {
        port->filter = every->filter;
        port->ring_size = every->ring_size;
        port->promiscuous = every->promiscuous;
        port->block_size = SW_DEFAULT_BLOCK_SIZE;
        port->block_timeout = SW_DEFAULT_BLOCK_TIMEOUT;
        if (!sw_port_prepare(port, error))
            return false;
        if (port->link_type != arguments->ports[0].link_type)
            return sw_fail(error, "%s and %s differ in link type, and a pcap stream has only one",
                           arguments->ports[0].name, port->name);
    }
    return arguments->port_count > 0 || sw_fail(error, "name an interface with -i; see --help");
}

bool sw_arguments_read(SwArguments *arguments, int count, char **words, SwError *error)
{
    ForEveryPort every = { .ring_size = 32 * SW_MB, .promiscuous = true };
    SwConfig *config = &arguments->config;

    *config = sw_config_defaults();
    config->capture.locality = 0; /* its gain is known only for Suricata */
    for (int node;
         (node = getopt_long(count, words, "i:w:f:m:s:B:phV", long_options, NULL)) >= 0;) {
        if (!read_option(arguments, &every, node, error))
            return false;
    }
    if (optind < count)
        return sw_fail(error, "unexpected \"%s\"; a filter goes after -f", words[optind]);
    if (!sw_pairs_apply(&arguments->pairs, config, own_options, &arguments->service, error))
        return false;
    if (config->outbox.directory)
        return sw_fail(error, "outbox.directory: helpers run Suricata, so the relay has none");
    if (config->dry_run)
        return sw_fail(error, "dry-run: the relay sees no alerts to mark");
    if (config->capture.threads > 1)
        return sw_fail(error, "capture.threads: the relay has one");
    config->costly.enabled = false;
    return prepare_ports(arguments, &every, error);
}
