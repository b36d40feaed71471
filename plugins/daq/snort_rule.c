/* SPDX-License-Identifier: GPL-2.0-only */
#include "daq/snort_rule.h"

#include "core/triage/weights.h"
#include "core/triage/wire_form.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define SPACE            " \t\r\n"
#define MAX_OPTIONS      256
#define DEFAULT_PRIORITY 3

enum { ACTION, PROTOCOL, SOURCE, SOURCE_PORT, ARROW, TARGET, TARGET_PORT, HEADER_WORDS };

typedef struct {
    const char *name;
    char *value; /* empty if it has none */
} Option;

typedef struct {
    char *header[HEADER_WORDS];
    unsigned words;
    Option options[MAX_OPTIONS];
    unsigned count;
} Text;

/* Cuts off the text up to a separator that is outside quotes and square brackets. */
static char *take(char **rest, const char *separators)
{
    char *start = *rest + strspn(*rest, SPACE);
    char *end = start;
    bool quoted = false;

    for (int depth = 0; *end && (quoted || depth > 0 || !strchr(separators, *end)); end++) {
        quoted ^= *end == '"';
        depth += quoted ? 0 : (*end == '[') - (*end == ']');
        end += end[0] == '\\' && end[1];
    }
    *rest = end + (*end != '\0');
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return start;
}

static void split(Text *text, char *rest)
{
    char *header = take(&rest, "(");

    while (*header && text->words < HEADER_WORDS)
        text->header[text->words++] = take(&header, SPACE);
    while (*rest && text->count < MAX_OPTIONS) {
        char *value = take(&rest, ";");
        const char *name = take(&value, ":");

        text->options[text->count++] = (Option){ name, value + strspn(value, SPACE) };
    }
}

static bool is(const char *word, const char *wanted)
{
    return strcmp(word, wanted) == 0;
}

static const char *value_of(const Text *text, const char *name)
{
    for (unsigned i = 0; i < text->count; i++) {
        if (is(text->options[i].name, name))
            return text->options[i].value;
    }
    return NULL;
}

static unsigned long number_of(const Text *text, const char *name, unsigned long otherwise)
{
    const char *value = value_of(text, name);

    return value && isdigit((unsigned char)*value) ? strtoul(value, NULL, 10) : otherwise;
}

/* The header. */

static bool read_ports(const char *word, SwRange *range)
{
    char *end;

    *range = (SwRange){ .first.low = strtoul(word, &end, 10) };
    range->last.low = *end != ':' ? range->first.low
                      : end[1]    ? strtoul(end + 1, &end, 10)
                                  : UINT16_MAX;
    return end != word;
}

static bool read_network(const char *word, SwRange *range)
{
    const unsigned version = strchr(word, ':') ? 6 : 4;
    const size_t length = strcspn(word, "/");
    const unsigned long bits = version == 6 ? 128 : 32;
    char text[INET6_ADDRSTRLEN] = "";
    uint8_t ends[2][16];

    memcpy(text, word, SW_MIN(length, sizeof(text) - 1));
    if (inet_pton(version == 6 ? AF_INET6 : AF_INET, text, ends[0]) != 1)
        return false;
    memcpy(ends[1], ends[0], bits / 8);
    for (unsigned long bit = word[length] ? strtoul(word + length + 1, NULL, 10) : bits; bit < bits;
         bit++) {
        ends[0][bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
        ends[1][bit / 8] |= (uint8_t)(0x80U >> bit % 8);
    }
    *range =
        (SwRange){ sw_point_of_address(ends[0], version), sw_point_of_address(ends[1], version) };
    return true;
}

/* Variables are Lua's, and cannot be known here. */
static void add_set(SwRules *rules, SwSpan *set, char *list, bool (*read)(const char *, SwRange *))
{
    SwRange range;

    if (strpbrk(list, "$!") || strstr(list, "any"))
        return;
    for (const char *word; (word = strtok_r(list, "[], " SPACE, &list));) {
        if (read(word, &range))
            sw_rules_add_range(rules, set, range);
    }
    sw_rules_end_set(rules, set);
}

static void add_header(SwRules *rules, SwRule *rule, const Text *text)
{
    const char *protocol = text->header[PROTOCOL];
    const bool by_service = !is(protocol, "tcp") && !is(protocol, "udp") && !is(protocol, "icmp") &&
                            !is(protocol, "ip");

    rule->protocols = is(protocol, "tcp")   ? SW_OVER_TCP
                      : is(protocol, "udp") ? SW_OVER_UDP
                      : is(protocol, "icmp")
                          ? SW_OVER_OTHER
                          : SW_OVER_TCP | SW_OVER_UDP | !by_service * SW_OVER_OTHER;
    rule->by_fields = by_service || value_of(text, "service");
    rule->min_payload = rule->by_fields || value_of(text, "content") || value_of(text, "pcre") ||
                        value_of(text, "regex");
    rule->max_payload = UINT16_MAX;
    rule->by_address = rule->min_payload == 0;
    if (text->words < HEADER_WORDS || !is(text->header[ARROW], "->"))
        return;
    add_set(rules, &rule->addresses[0], text->header[SOURCE], read_network);
    add_set(rules, &rule->addresses[1], text->header[TARGET], read_network);
    /* Snort tries such a rule on its service, whatever the port. */
    if (rule->by_fields)
        return;
    add_set(rules, &rule->ports[0], text->header[SOURCE_PORT], read_ports);
    add_set(rules, &rule->ports[1], text->header[TARGET_PORT], read_ports);
}

/* The body. */

/* In place, from the opening quote. Returns the length. */
static size_t decode(char *quoted)
{
    const char *at = quoted + 1;
    size_t length = 0;

    for (bool hex = false; *at && *at != '"'; at++) {
        if (*at == '|') {
            hex = !hex;
        } else if (!hex) {
            at += at[0] == '\\' && at[1];
            quoted[length++] = *at;
        } else if (isxdigit((unsigned char)at[0]) && isxdigit((unsigned char)at[1])) {
            quoted[length++] = (char)strtoul((char[]){ at[0], at[1], '\0' }, NULL, 16);
            at++;
        }
    }
    return length;
}

static void add_content(SwRules *rules, SwRule *rule, const SwRuleBuffer *buffer, char *rest)
{
    char *pattern = take(&rest, ",");
    SwRuleContent content = { .negated = *pattern == '!', .anywhere = true };
    unsigned long offset = 0;
    unsigned long depth = 0;
    bool offset_is_known = true;

    if (!(pattern = strchr(pattern, '"')))
        return;
    content.length = decode(pattern);
    content.bytes = (const uint8_t *)pattern;
    while (*rest) {
        char *argument = take(&rest, ",");
        const char *name = take(&argument, SPACE);
        char *end;

        /* It is searched for in wide characters. */
        if (is(name, "width") && strtoul(argument, NULL, 10) > 8)
            return;
        content.nocase |= is(name, "nocase");
        content.fast |= is(name, "fast_pattern");
        content.anywhere &= is(name, "nocase") || is(name, "fast_pattern");
        if (is(name, "depth"))
            depth = strtoul(argument, NULL, 10);
        if (is(name, "offset")) {
            offset = strtoul(argument, &end, 10);
            offset_is_known = end != argument && *argument != '-';
        }
    }
    if (depth > 0 && offset_is_known && offset < UINT16_MAX && depth < UINT16_MAX - offset)
        content.depth = (uint16_t)(offset + depth);
    sw_add_wire_forms(rules, rule, buffer, &content);
}

static bool has_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* Such an option chooses where the contents after it are searched for. */
static void follow_buffer(SwRuleBuffer *buffer, const Option *option)
{
    const char *name = option->name;
    const bool computed = is(name, "base64_data") || is(name, "js_data") || is(name, "vba_data") ||
                          is(name, "dce_stub_data") || is(name, "http_param");
    const bool is_test = strstr(name, "_num_") || strstr(name, "_max_") || strstr(name, "_test") ||
                         strstr(name, "_match") || is(name, "sip_method") ||
                         is(name, "sip_stat_code");

    if (is(name, "pkt_data") || is(name, "raw_data"))
        *buffer = (SwRuleBuffer){ .directions = buffer->directions };
    else if (computed || is(name, "file_data") ||
             (!is_test && (has_prefix(name, "http_") || has_prefix(name, "sip_"))))
        /* With an argument it is a part, such as one header, of what its name says. */
        *buffer = (SwRuleBuffer){ *option->value && !strstr(name, "uri") ? "http" : name,
                                  buffer->directions, .reshaped = true, .hidden = computed };
}

static unsigned directions_of(const char *flow)
{
    if (flow && (strstr(flow, "to_server") || strstr(flow, "from_client")))
        return SW_TO_SERVER;
    if (flow && (strstr(flow, "to_client") || strstr(flow, "from_server")))
        return SW_TO_CLIENT;
    return SW_TO_SERVER | SW_TO_CLIENT;
}

static void add_body(SwRules *rules, SwRule *rule, const Text *text)
{
    SwRuleBuffer buffer = { is(text->header[PROTOCOL], "file") ? "file_data" : NULL,
                            .directions = directions_of(value_of(text, "flow")) };

    for (const Option *option = text->options; option < text->options + text->count; option++) {
        if (is(option->name, "content")) {
            add_content(rules, rule, &buffer, option->value);
        } else if (is(option->name, "flowbits")) {
            rule->sets_state |= has_prefix(option->value, "set");
            rule->needs_state |= has_prefix(option->value, "isset");
        } else {
            follow_buffer(&buffer, option);
        }
    }
}

void sw_snort_rule_add(SwRules *rules, char *written)
{
    Text text = { 0 };

    split(&text, written);

    const char *enable = value_of(&text, "enable");
    /* One with no header only enables an inspector's own event. */
    if (text.words <= PROTOCOL || is(text.header[ACTION], "pass") ||
        is(text.header[ACTION], "file_id") || (enable && (is(enable, "no") || is(enable, "false"))))
        return;

    SwRule rule = {
        .key = sw_key_of_rule((uint32_t)number_of(&text, "gid", 1),
                              (uint32_t)number_of(&text, "sid", 0)),
        .priority = (uint8_t)SW_CLAMP(number_of(&text, "priority", DEFAULT_PRIORITY), 1, UINT8_MAX),
    };
    add_header(rules, &rule, &text);
    add_body(rules, &rule, &text);
    sw_rules_add(rules, &rule);
}
