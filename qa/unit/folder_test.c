/* SPDX-License-Identifier: GPL-2.0-only */
/* The spool's folder: its lock, its quota and the leftovers of earlier runs. */
#include "core/store/folder.h"
#include "scratch.h"
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define HOUR INT64_C(3600)

static SwDiskConfig config_for(const Scratch *scratch)
{
    return (SwDiskConfig){ .directory = scratch->path,
                           .max_size = 1000,
                           .retention = 24 * HOUR * SW_SECOND };
}

static void leave(const Scratch *scratch, const char *name, off_t size, time_t age)
{
    const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = time(NULL) - age } };
    char path[PATH_MAX + NAME_MAX];

    (void)snprintf(path, sizeof(path), "%s/%s", scratch->path, name);

    const int fd = creat(path, 0600);
    assert_int_equal(ftruncate(fd, size), 0);
    assert_int_equal(futimens(fd, times), 0);
    close(fd);
}

static uint64_t size_of(const Scratch *scratch)
{
    return scratch_survey(scratch, NULL, NULL).size;
}

TEST(a_folder_has_one_user_at_a_time)
{
    Scratch scratch;
    SwFolder first;
    SwFolder second;
    SwError error;
    struct stat lock;

    scratch_create(&scratch);

    const SwDiskConfig config = config_for(&scratch);
    assert_true(sw_folder_open(&first, &config, &error));
    assert_false(sw_folder_open(&second, &config, &error));
    assert_non_null(strstr(error.text, "in use"));
    assert_true(sw_folder_check(scratch.path, &error));
    assert_int_equal(fstat(first.lock, &lock), 0);
    assert_int_equal(lock.st_mode & ALLPERMS, 0600);
    assert_int_equal(lock.st_size, strlen(first.run));
    sw_folder_close(&first);
    assert_true(sw_folder_open(&second, &config, &error));
    sw_folder_close(&second);

    scratch_remove(&scratch);
    assert_false(sw_folder_open(&first, &config, &error));
    assert_non_null(strstr(error.text, scratch.path));
}

TEST(leftovers_go_oldest_first_for_age_or_for_room)
{
    Scratch scratch;
    SwFolder folder;
    SwError error;

    scratch_create(&scratch);
    leave(&scratch, "a.spool", 50, 25 * HOUR);
    leave(&scratch, "d.spool", 100, 20 * HOUR);
    leave(&scratch, "c.spool", 200, 2 * HOUR);
    leave(&scratch, "b.spool", 400, HOUR);
    leave(&scratch, "notes.txt", 5000, 100 * HOUR);

    const SwDiskConfig config = config_for(&scratch);
    assert_true(sw_folder_open(&folder, &config, &error));
    assert_int_equal(folder.leftovers.size, 700);
    assert_int_equal(size_of(&scratch), 700);
    sw_folder_expire(&folder, time(NULL) + 5 * HOUR);
    assert_int_equal(size_of(&scratch), 600);

    assert_int_equal(sw_folder_claim(&folder, 400), 0);
    assert_int_equal(size_of(&scratch), 600);
    assert_int_equal(sw_folder_claim(&folder, 1), 0);
    assert_int_equal(size_of(&scratch), 400);
    assert_int_equal(sw_folder_claim(&folder, 599), 0);
    assert_int_equal(size_of(&scratch), 0);
    assert_int_equal(sw_folder_claim(&folder, 1), EDQUOT);
    assert_int_equal(faccessat(folder.fd, "notes.txt", F_OK, 0), 0);
    sw_folder_close(&folder);
    scratch_remove(&scratch);
}

TEST(the_reserve_is_left_free)
{
    Scratch scratch;
    SwFolder folder;
    SwError error;

    scratch_create(&scratch);
    leave(&scratch, "a.spool", 50, HOUR);

    SwDiskConfig config = config_for(&scratch);
    config.reserve = UINT64_MAX / 2;
    assert_true(sw_folder_open(&folder, &config, &error));
    assert_int_equal(sw_folder_claim(&folder, 1), ENOSPC);
    assert_int_equal(folder.used, 0);
    assert_int_equal(size_of(&scratch), 50); /* deleting it would not have helped */
    sw_folder_close(&folder);
    scratch_remove(&scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_has_one_user_at_a_time),
        cmocka_unit_test(leftovers_go_oldest_first_for_age_or_for_room),
        cmocka_unit_test(the_reserve_is_left_free),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
