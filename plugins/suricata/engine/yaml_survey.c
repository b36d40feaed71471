/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/yaml_survey.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <yaml.h>

#define MAX_FILES 256
#define MAX_DEPTH 64

/* Of one open mapping or sequence. */
typedef struct {
    bool is_mapping;
    bool wants_value;
    bool includes; /* its next value does, or each item of a sequence */
} Level;

typedef struct {
    SwYamlSurvey *survey;
    const char *path;
    Level levels[MAX_DEPTH];
    unsigned depth;
    unsigned sections;
} File;

/* NOLINTBEGIN(misc-no-recursion): MAX_FILES bounds it */
static bool follow_scalar(File *file, const yaml_event_t *event, SwError *error)
{
    const char *text = (const char *)event->data.scalar.value;
    const char *tag = (const char *)event->data.scalar.tag;
    Level *level = &file->levels[file->depth];
    const bool is_key = level->is_mapping && !level->wants_value;

    level->wants_value = is_key;
    if (!is_key)
        return !(level->includes || (tag && strcmp(tag, "!include") == 0)) || text[0] == '\0' ||
               sw_yaml_survey(file->survey, text, error);
    level->includes = strcmp(text, "include") == 0;
    if (file->depth != 1 || strncmp(text, "spillway", 8) != 0 ||
        (text[8] != '\0' && text[8] != '.'))
        return true;
    file->survey->has_section = true;
    return text[8] == '.' || ++file->sections == 1 ||
           sw_fail(error, "%s, line %zu: a second `spillway:` would replace the first", file->path,
                   event->start_mark.line + 1);
}

static bool follow_event(File *file, const yaml_event_t *event, SwError *error)
{
    const bool is_mapping = event->type == YAML_MAPPING_START_EVENT;
    Level *level = &file->levels[file->depth];

    if (event->type == YAML_SCALAR_EVENT)
        return follow_scalar(file, event, error);
    if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT)
        file->depth--;
    level->wants_value = false;
    if (!is_mapping && event->type != YAML_SEQUENCE_START_EVENT)
        return true;
    if (++file->depth == MAX_DEPTH)
        return sw_fail(error, "%s nests more than %d deep", file->path, MAX_DEPTH);
    level[1] = (Level){ is_mapping, .includes = !is_mapping && level->includes };
    return true;
}

static bool parse(File *file, yaml_parser_t *parser, SwError *error)
{
    bool good = true;

    for (bool ended = false; good && !ended;) {
        yaml_event_t event;

        if (!yaml_parser_parse(parser, &event))
            return sw_fail(error, "%s, line %zu: not valid YAML: %s", file->path,
                           parser->problem_mark.line + 1,
                           parser->problem ? parser->problem : "out of memory");
        good = follow_event(file, &event, error);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    return good;
}

bool sw_yaml_survey(SwYamlSurvey *survey, const char *name, SwError *error)
{
    char path[PATH_MAX];
    File file = { survey, .path = path };
    yaml_parser_t parser;

    (void)snprintf(path, sizeof(path), "%s%s%s", name[0] == '/' ? "" : survey->folder,
                   name[0] == '/' ? "" : "/", name);
    if (++survey->files > MAX_FILES)
        return sw_fail(error, "there are over %d files; does %s include itself?", MAX_FILES, path);

    FILE *stream = fopen(path, "re");
    if (!stream)
        return sw_fail(error, "Suricata cannot open %s: %s", path, strerror(errno));

    bool good = yaml_parser_initialize(&parser) || sw_fail(error, "out of memory");
    if (good) {
        yaml_parser_set_input_file(&parser, stream);
        good = parse(&file, &parser, error);
        yaml_parser_delete(&parser);
    }
    (void)fclose(stream);
    return good;
}
/* NOLINTEND(misc-no-recursion) */
