/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Compiles rules on a thread of its own, and hands the result to each gate. A gate takes a new one
 * without a lock, and leaves the old one here to be freed.
 */
#ifndef SW_COMPILER_H
#define SW_COMPILER_H

#include "core/base/log.h"
#include "core/triage/matcher.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct SwEdition SwEdition;

/* A matcher, and one thread's scratch for it. */
typedef struct {
    const SwMatcher *matcher;
    SwScratch *scratch;
    SwEdition *edition;
} SwScanner;

/* One for each gate. */
typedef struct SwSubscriber {
    SwScanner *current; /* the gate's; NULL until there are rules */
    /* Each is released by the side that fills it, and acquired by the side that empties it. */
    SwScanner *_Atomic incoming;
    SwScanner *_Atomic outgoing;
    /* The compiler's. */
    struct SwSubscriber *next;
    uint64_t number; /* of the edition that it was offered last */
} SwSubscriber;

typedef struct {
    SwLog *log;
    pthread_mutex_t lock; /* never held while compiling */
    pthread_cond_t wakeup;
    pthread_t thread;
    bool running;
    bool has_pending;
    SwRules pending;
    SwEdition *latest;
    SwSubscriber *subscribers;
    _Atomic uint32_t rules; /* these two of the latest edition */
    _Atomic uint32_t blind;
} SwCompiler;

void sw_compiler_init(SwCompiler *compiler, SwLog *log);

/* Without this, whoever submits rules compiles them. `folders` is as for sw_thread_start(). */
bool sw_compiler_start(SwCompiler *compiler, const char *const *folders, SwError *error);
void sw_compiler_stop(SwCompiler *compiler);

/* Once no subscriber is left. */
void sw_compiler_free(SwCompiler *compiler);

/*
 * Takes the rules over, in place of any that still wait. `at_once`, the caller compiles them.
 * Otherwise it never waits, and returns false if it must be called again.
 */
bool sw_compiler_submit(SwCompiler *compiler, SwRules *rules, bool at_once);

void sw_compiler_subscribe(SwCompiler *compiler, SwSubscriber *subscriber);
void sw_compiler_unsubscribe(SwCompiler *compiler, SwSubscriber *subscriber);

/* For the gate's thread: makes the newest scanner the current one. */
void sw_subscriber_refresh(SwSubscriber *subscriber);

#endif
