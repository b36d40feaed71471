/* SPDX-License-Identifier: GPL-2.0-only */
#include "scratch.h"

#include "unit.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void scratch_create(Scratch *scratch)
{
    const char *parent = getenv("TMPDIR");

    (void)snprintf(scratch->path, PATH_MAX, "%s/spillway-XXXXXX", parent ? parent : P_tmpdir);
    assert_non_null(mkdtemp(scratch->path));
}

static void each_file(const Scratch *scratch, const char *suffix,
                      void (*visit)(const char *path, void *context), void *context)
{
    DIR *folder = opendir(scratch->path);
    char path[PATH_MAX + NAME_MAX + 2];

    if (!folder)
        abort();
    for (const struct dirent *entry; (entry = readdir(folder));) {
        (void)snprintf(path, sizeof(path), "%s/%s", scratch->path, entry->d_name);
        if (entry->d_name[0] != '.' && strstr(entry->d_name, suffix))
            visit(path, context);
    }
    closedir(folder);
}

static void remove_file(const char *path, void *context)
{
    (void)context;
    assert_int_equal(unlink(path), 0);
}

void scratch_remove(const Scratch *scratch)
{
    each_file(scratch, "", remove_file, NULL);
    assert_int_equal(rmdir(scratch->path), 0);
}

typedef struct {
    Survey survey;
    ScratchVisitor *visit;
    void *context;
} Tour;

static void survey_file(const char *path, void *context)
{
    Tour *tour = context;
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    struct stat status;

    if (fd < 0) /* the disk thread has just removed it */
        return;
    assert_int_equal(fstat(fd, &status), 0);
    tour->survey.files++;
    tour->survey.size += (uint64_t)status.st_size;
    tour->survey.modes |= status.st_mode & ALLPERMS;
    if (tour->visit)
        tour->visit(fd, (uint64_t)status.st_size, tour->context);
    close(fd);
}

Survey scratch_survey(const Scratch *scratch, ScratchVisitor *visit, void *context)
{
    Tour tour = { .visit = visit, .context = context };

    each_file(scratch, ".spool", survey_file, &tour);
    return tour.survey;
}
