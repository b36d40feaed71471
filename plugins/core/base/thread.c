/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/base/thread.h"

#include "core/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NICENESS (-10)

/* Every right of Landlock's first version, which any kernel that has it knows. */
#define ALL_RIGHTS ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1)
#define FILE_RIGHTS                                                                                \
    (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_READ_DIR |  \
     LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE)

typedef struct {
    const char *name;
    void *(*run)(void *);
    void *argument;
    const char *const *folders;
    sem_t started;
} Start;

static void allow(int ruleset, const char *folder)
{
    const struct landlock_path_beneath_attr rule = {
        .allowed_access = FILE_RIGHTS,
        .parent_fd = open(folder, O_PATH | O_CLOEXEC),
    };

    if (rule.parent_fd < 0)
        return;
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    close(rule.parent_fd);
}

static void confine(const char *const *folders)
{
    const struct landlock_ruleset_attr rights = { .handled_access_fs = ALL_RIGHTS };
    const int ruleset = (int)syscall(SYS_landlock_create_ruleset, &rights, sizeof(rights), 0);

    if (ruleset < 0)
        return;
    for (; *folders; folders++)
        allow(ruleset, *folders);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
        syscall(SYS_landlock_restrict_self, ruleset, 0);
    close(ruleset);
}

static void *begin(void *argument)
{
    Start *start = argument;
    void *(*run)(void *) = start->run;

    argument = start->argument;
    prctl(PR_SET_NAME, start->name);
    if (start->folders)
        confine(start->folders);
    sem_post(&start->started);
    return run(argument);
}

bool sw_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                     const char *const *folders, SwError *error)
{
    Start start = { .name = name, .run = run, .argument = argument, .folders = folders };
    sigset_t all;
    sigset_t before;

    sem_init(&start.started, 0, 0);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(thread, NULL, begin, &start);
    while (!failure && sem_wait(&start.started) != 0 && errno == EINTR)
        continue;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    sem_destroy(&start.started);
    return !failure || sw_fail(error, "cannot start the thread %s: %s", name, strerror(failure));
}

bool sw_thread_join_within(pthread_t thread, int seconds)
{
    const struct timespec deadline = { .tv_sec = time(NULL) + seconds };

    return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}

void sw_thread_await(sem_t *wake, SwTime longest)
{
    const SwTime until = sw_clock_steady() + longest;

    sem_clockwait(wake, CLOCK_MONOTONIC,
                  &(struct timespec){ until / SW_SECOND, until % SW_SECOND * 1000 });
}

/* On Linux this is for the calling thread alone. Without the right, it stays as it is. */
void sw_thread_outrank_engine(void)
{
    if (getpriority(PRIO_PROCESS, 0) > NICENESS)
        setpriority(PRIO_PROCESS, 0, NICENESS);
}
