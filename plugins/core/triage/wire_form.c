/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/triage/wire_form.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* How a buffer differs from the wire. */
typedef enum {
    AS_IS,
    HIDDEN, /* it is computed, as a hash is */
    LOWERCASE,
    DECODED,    /* a URI: any but the plainest characters may have been escaped */
    HEADERS,    /* all of them, so what it lacks, the whole head does */
    NAME_LIST,  /* likewise, of their names, with line breaks between */
    ATTRIBUTES, /* "C=US, O=Example" */
    HEXADECIMAL,
} Form;

typedef struct {
    const char *part; /* of the buffer's name */
    SwField field;
    Form form;
    const char *before; /* what is on the wire around it; or NULL */
    const char *after;
} Buffer;

/* The first that fits counts. */
#define BUFFER(text, field, form)                                                                  \
    {                                                                                              \
        text, SW_FIELD_##field, form, NULL, NULL                                                   \
    }
#define HEADER(text, name)                                                                         \
    {                                                                                              \
        text, SW_FIELD_HTTP, AS_IS, "\n" name ": ", "\r"                                           \
    }
static const Buffer buffers[] = {
    BUFFER("ja3", TLS, HIDDEN),
    BUFFER("ja4", TLS, HIDDEN),
    BUFFER("hash", RAW, HIDDEN),
    BUFFER("hassh", RAW, HIDDEN),
    BUFFER("fingerprint", TLS, HIDDEN),
    BUFFER("magic", BODY, HIDDEN),
    BUFFER("hdr", RAW, HIDDEN),
    BUFFER("http2", HTTP, HIDDEN),
    BUFFER("file_data", BODY, AS_IS),
    BUFFER("body", BODY, AS_IS),
    BUFFER("http_header_names", HTTP, NAME_LIST),
    BUFFER("http_header", HTTP, HEADERS),
    BUFFER("http_raw_header", HTTP, HEADERS),
    { "http_uri", SW_FIELD_HTTP, DECODED, NULL, " HTTP/" },
    { "http_host", SW_FIELD_HTTP, LOWERCASE, "\nHost: ", NULL },
    HEADER("http_user_agent", "User-Agent"),
    HEADER("http_content_type", "Content-Type"),
    HEADER("http_content_len", "Content-Length"),
    HEADER("http_connection", "Connection"),
    HEADER("http_referer", "Referer"),
    HEADER("http_accept_enc", "Accept-Encoding"),
    HEADER("http_accept_lang", "Accept-Language"),
    HEADER("http_accept", "Accept"),
    HEADER("http.server", "Server"),
    HEADER("http.location", "Location"),
    BUFFER("http", HTTP, AS_IS),
    BUFFER("sip", HTTP, AS_IS),
    { "dns", SW_FIELD_DNS, AS_IS, ".", "" },
    BUFFER("cert_subject", TLS, ATTRIBUTES),
    BUFFER("cert_issuer", TLS, ATTRIBUTES),
    BUFFER("cert_serial", TLS, HEXADECIMAL),
    BUFFER("tls", TLS, AS_IS),
    BUFFER("quic", QUIC, AS_IS),
    BUFFER("", RAW, AS_IS),
};

typedef struct {
    SwRules *rules;
    SwRule *rule;
    SwLiteral literal;
    Form form;
    const Buffer *buffer;
    bool dot_prefix;
    bool reshaped; /* its ends may not be those of the buffer */
} Writer;

static void add(const Writer *writer, const uint8_t *bytes, size_t length)
{
    sw_rules_add_literal(writer->rules, writer->rule, writer->literal, bytes, length);
}

/* The length of what, at that place, is in the buffer but not on the wire. */
static size_t separator_at(Form form, const uint8_t *at, const uint8_t *end)
{
    const uint8_t *name = at + (*at == ',' || *at == '/');
    const uint8_t *equals = name += name < end && name > at && *name == ' ';

    if (form == DECODED)
        return (*at <= ' ' && (end - at != 6 || memcmp(at, " HTTP/", 6) != 0)) || *at > '~' ||
               strchr("\"<>\\^`{|}'", *at);
    if (form == NAME_LIST)
        return *at == '\r' || *at == '\n';
    while (equals < end && isalpha(*equals))
        equals++;
    return equals > name && equals < end && *equals == '=' ? (size_t)(equals + 1 - at) : *at == ',';
}

static void add_pieces(const Writer *writer, const uint8_t *at, const uint8_t *end)
{
    for (const uint8_t *start = at; at <= end;) {
        const size_t skipped = at < end ? separator_at(writer->form, at, end) : 1;

        if (skipped > 0)
            add(writer, start, (size_t)(at - start));
        at += SW_MAX(skipped, 1);
        start = skipped > 0 ? at : start;
    }
}

static void add_bytes_of_digits(const Writer *writer, const uint8_t *at, const uint8_t *end)
{
    uint8_t bytes[32];
    size_t count = 0;

    for (; at + 1 < end && count < sizeof(bytes); at++) {
        const char digits[] = { (char)at[0], (char)at[1], '\0' };

        if (isxdigit(at[0]) && isxdigit(at[1]))
            bytes[count++] = (uint8_t)strtoul(digits, NULL, 16);
    }
    add(writer, bytes, count);
}

/* A literal that must begin or end its buffer is far rarer along with what borders on that. */
static size_t frame_content(Writer *writer, const SwRuleContent *content, uint8_t *text)
{
    const Buffer *buffer = writer->buffer;
    const bool starts = buffer->before && !writer->reshaped && !writer->dot_prefix &&
                        content->depth == content->length;
    const bool ends = buffer->after && !writer->reshaped && content->ends_buffer;
    /* Triage writes that dot before a DNS name too. */
    const size_t skipped =
        writer->dot_prefix && buffer->field != SW_FIELD_DNS && content->bytes[0] == '.';
    const size_t length = SW_MIN(content->length - skipped, UINT8_MAX);
    uint8_t *end = text;

    if (starts)
        end = mempcpy(end, buffer->before, strlen(buffer->before));
    end = mempcpy(end, content->bytes + skipped, length);
    if (ends)
        end = mempcpy(end, buffer->after, SW_MAX(strlen(buffer->after), 1));
    writer->literal.nocase |= starts && buffer->field == SW_FIELD_HTTP;
    return (size_t)(end - text);
}

static void add_content(Writer writer, const SwRuleContent *content, bool raw)
{
    uint8_t text[2 * UINT8_MAX];
    const uint8_t *end = text + frame_content(&writer, content, text);

    writer.literal.nocase |= content->nocase || writer.form == LOWERCASE;
    writer.literal.fast = content->fast;
    writer.literal.depth = raw ? content->depth : 0;
    if (writer.form == HEXADECIMAL)
        add_bytes_of_digits(&writer, text, end);
    else if (writer.form == DECODED || writer.form == NAME_LIST || writer.form == ATTRIBUTES)
        add_pieces(&writer, text, end);
    else
        add(&writer, text, (size_t)(end - text));
}

/* Only a header's name, as in `content:!"Referer"`, is surely absent from the wire too. */
static void add_absence(Writer writer, const SwRuleContent *content)
{
    const uint8_t *name = content->bytes + 2 * (content->bytes[0] == '\r');
    const uint8_t *end = content->bytes + content->length;
    uint8_t text[1 + UINT8_MAX] = "\n";
    size_t length = 0;

    while (name + length < end && length < UINT8_MAX - 1 &&
           (isalpha(name[length]) || name[length] == '-'))
        length++;
    if ((writer.form != HEADERS && writer.form != NAME_LIST) || !content->anywhere || length == 0 ||
        end - (name + length) > 2 || strncasecmp((const char *)name, "Cookie", length) == 0)
        return;
    memcpy(text + 1, name, length);
    if (name + length < end)
        text[++length] = ':';
    writer.literal.absent = true;
    writer.literal.nocase |= content->nocase;
    add(&writer, text, 1 + length);
}

void sw_add_wire_forms(SwRules *rules, SwRule *rule, const SwRuleBuffer *buffer,
                       const SwRuleContent *content)
{
    const Buffer *kind = buffers;

    while (!strstr(buffer->name ? buffer->name : "", kind->part))
        kind++;

    const Writer writer = {
        rules,
        rule,
        { .field = kind->field & 7,
          .directions = buffer->directions & 3,
          .nocase = buffer->nocase },
        kind->form,
        kind,
        buffer->dot_prefix,
        buffer->reshaped,
    };
    if (kind->form == HIDDEN || buffer->hidden || content->length == 0)
        return;
    if (content->negated)
        add_absence(writer, content);
    else
        add_content(writer, content, !buffer->name);
}
