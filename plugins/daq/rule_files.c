/* SPDX-License-Identifier: GPL-2.0-only */
#include "daq/rule_files.h"

#include "daq/snort_rule.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SPACE       " \t\r\n"
#define BOM         "\xef\xbb\xbf"
#define LARGEST     (200 * SW_MB)
#define MAX_FILES   4096
#define MAX_NESTING 8

typedef struct {
    SwRules *rules;
    SwError *error;
    unsigned files;
    unsigned nesting;
} Reader;

static bool starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static char *past(char *text, const char *end)
{
    char *found = strstr(text, end);

    return found ? found + strlen(end) : text + strlen(text);
}

/* The end of a comment that begins here, or NULL. */
static char *end_of_comment(char *at)
{
    if (starts(at, "/*"))
        return past(at + 2, "*/");
    if (starts(at, "#begin"))
        return past(at, "#end");
    return *at == '#' ? past(at, "\n") : NULL;
}

/* Blanks the rule's comments and line continuations, and returns its closing bracket or the end. */
static char *find_end_of_rule(char *at)
{
    bool quoted = false;
    bool between_options = false; /* a reference may have a # or a bracket of its own */

    while (*at && (quoted || !between_options || *at != ')')) {
        char *blank_to = !quoted && between_options ? end_of_comment(at) : NULL;

        if (*at == '\\' && strchr("\r\n", at[1]))
            blank_to = at + 1;
        if (blank_to) {
            memset(at, ' ', (size_t)(blank_to - at));
            at = blank_to;
            continue;
        }
        quoted ^= *at == '"';
        if (!strchr(SPACE, *at))
            between_options = *at == ';' || *at == '(';
        at += at[0] == '\\' && at[1] ? 2 : 1;
    }
    return at;
}

static char *load(const char *path, SwError *error)
{
    FILE *file = fopen(path, "re");
    struct stat status;
    char *text = NULL;

    if (!file || fstat(fileno(file), &status) != 0)
        sw_fail(error, "%s: %s", path, strerror(errno));
    else if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > LARGEST)
        sw_fail(error, "%s is not a file of at most %d MB", path, (int)(LARGEST / SW_MB));
    else if (!(text = calloc(1, (size_t)status.st_size + 1)))
        sw_fail(error, "out of memory");
    else if (fread(text, 1, (size_t)status.st_size, file) != strlen(text)) {
        sw_fail(error, "%s is not plain text; Snort reads no compressed or UTF-16 file", path);
        free(text);
        text = NULL;
    }
    if (file)
        (void)fclose(file);
    return text;
}

static bool read_file(Reader *reader, const char *path);

/* NOLINTBEGIN(misc-no-recursion): MAX_NESTING bounds it */
static bool include(Reader *reader, const char *from, char *name)
{
    const char *slash = strrchr(from, '/');
    char path[PATH_MAX];

    name += strspn(name, SPACE "\"");
    name[strcspn(name, "\"\r\n")] = '\0';
    if (strchr(name, '$'))
        return sw_fail(reader->error,
                       "%s includes %s, whose variable only Snort knows; name that file itself",
                       from, name);
    if (reader->nesting == MAX_NESTING)
        return sw_fail(reader->error, "%s: includes are nested over %d deep", from, MAX_NESTING);
    (void)snprintf(path, sizeof(path), "%.*s%s",
                   slash && *name != '/' ? (int)(slash + 1 - from) : 0, from, name);
    reader->nesting++;

    const bool read = read_file(reader, path);
    reader->nesting--;
    return read;
}

static bool read_file(Reader *reader, const char *path)
{
    if (++reader->files > MAX_FILES)
        return sw_fail(reader->error, "there are over %d files", MAX_FILES);

    char *text = load(path, reader->error);
    bool read = text != NULL;
    for (char *at = text && starts(text, BOM) ? text + strlen(BOM) : text, *next;
         read && *(at += strspn(at, SPACE)); at = next) {
        if ((next = end_of_comment(at)))
            continue;

        const bool includes = starts(at, "include") && strchr(" \t", at[strlen("include")]);
        char *end = includes ? at + strcspn(at, "\n") : find_end_of_rule(at);
        next = end + (*end != '\0');
        *end = '\0';
        if (includes)
            read = include(reader, path, at + strlen("include"));
        else
            sw_snort_rule_add(reader->rules, at);
    }
    free(text);
    return read;
}
/* NOLINTEND(misc-no-recursion) */

static bool read_pattern(Reader *reader, const char *named, int length)
{
    char pattern[PATH_MAX];
    struct stat status;
    glob_t found;

    (void)snprintf(pattern, sizeof(pattern), "%.*s", length, named);
    if (stat(pattern, &status) == 0 && S_ISDIR(status.st_mode))
        (void)snprintf(pattern, sizeof(pattern), "%.*s/*.rules", length, named);
    if (glob(pattern, GLOB_NOCHECK, NULL, &found) != 0)
        return sw_fail(reader->error, "out of memory");

    bool read = true;
    for (size_t i = 0; read && i < found.gl_pathc; i++)
        read = read_file(reader, found.gl_pathv[i]);
    globfree(&found);
    return read;
}

bool sw_rule_files_read(SwRules *rules, const char *paths, SwError *error)
{
    Reader reader = { .rules = rules, .error = error };

    for (size_t length; *(paths += strspn(paths, ":")); paths += length) {
        length = strcspn(paths, ":");
        if (!read_pattern(&reader, paths, (int)length))
            return false;
    }
    return rules->rules.count > 0 || sw_fail(error, "the files hold no rule");
}
