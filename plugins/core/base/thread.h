/* SPDX-License-Identifier: GPL-2.0-only */
/* Spillway's own threads. They start before Suricata confines itself, so they do that too. */
#ifndef SW_THREAD_H
#define SW_THREAD_H

#include "core/base/base.h"

#include <pthread.h>
#include <semaphore.h>

/*
 * The thread takes no signals. Unless `folders` is NULL, Landlock keeps it out of every file but
 * those beneath them, where the kernel has Landlock. The list ends in NULL.
 */
bool sw_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                     const char *const *folders, SwError *error);

/* False if it has not ended in time. */
bool sw_thread_join_within(pthread_t thread, int seconds);

/* Sleeps until it is woken, or for so long. */
void sw_thread_await(sem_t *wake, SwTime longest);

/* An engine that is late loses nothing. A ring or a disk that is late does. */
void sw_thread_outrank_engine(void);

#endif
