/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/triage/compiler.h"

#include "core/base/thread.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

struct SwEdition {
    SwMatcher *matcher;
    uint64_t number;
    unsigned users; /* under the lock */
};

static void release(SwEdition *edition)
{
    if (!edition || --edition->users > 0)
        return;
    sw_matcher_destroy(edition->matcher);
    free(edition);
}

static void destroy_scanner(SwScanner *scanner)
{
    if (!scanner)
        return;
    sw_scratch_destroy(scanner->scratch);
    release(scanner->edition);
    free(scanner);
}

static SwScanner *create_scanner(SwEdition *edition)
{
    SwScanner *scanner = malloc(sizeof(*scanner));

    if (!scanner)
        return NULL;
    *scanner = (SwScanner){ edition->matcher, NULL, edition };
    edition->users++;
    for (SwTextKind kind = 0; kind < SW_TEXT_KINDS; kind++) {
        const SwLiterals *literals = edition->matcher->fields[kind];

        if (literals && !sw_scratch_fit(&scanner->scratch, literals)) {
            destroy_scanner(scanner);
            return NULL;
        }
    }
    return scanner;
}

static void distribute(SwCompiler *compiler)
{
    for (SwSubscriber *each = compiler->subscribers; each; each = each->next) {
        SwScanner *scanner;

        destroy_scanner(atomic_exchange(&each->outgoing, NULL));
        if (!compiler->latest || each->number == compiler->latest->number ||
            !(scanner = create_scanner(compiler->latest)))
            continue;
        each->number = compiler->latest->number;
        destroy_scanner(atomic_exchange(&each->incoming, scanner));
    }
}

/* Lets go of the lock meanwhile. */
static void compile_pending(SwCompiler *compiler)
{
    SwRules rules = compiler->pending;

    compiler->pending = (SwRules){ 0 };
    compiler->has_pending = false;
    pthread_mutex_unlock(&compiler->lock);

    SwMatcher *matcher = sw_matcher_create(&rules);
    SwEdition *edition = matcher ? malloc(sizeof(*edition)) : NULL;
    pthread_mutex_lock(&compiler->lock);
    if (!edition) {
        sw_matcher_destroy(matcher);
        sw_log(compiler->log, true,
               "triage cannot compile the rules, and goes on with any that it had");
        return;
    }
    *edition = (SwEdition){ matcher, compiler->latest ? compiler->latest->number + 1 : 1, 1 };
    release(compiler->latest);
    compiler->latest = edition;
    distribute(compiler);
    compiler->blind = matcher->blind;
    compiler->rules = matcher->rules.rules.count;
    sw_log(compiler->log, false, "triage can see %" PRIu32 " of %" PRIu32 " rules",
           compiler->rules - compiler->blind, matcher->rules.rules.count);
}

static void *run(void *argument)
{
    SwCompiler *compiler = argument;

    pthread_mutex_lock(&compiler->lock);
    while (compiler->running) {
        if (compiler->has_pending)
            compile_pending(compiler);
        else
            pthread_cond_timedwait(&compiler->wakeup, &compiler->lock,
                                   &(struct timespec){ .tv_sec = time(NULL) + 2 });
        distribute(compiler);
    }
    pthread_mutex_unlock(&compiler->lock);
    return NULL;
}

void sw_compiler_init(SwCompiler *compiler, SwLog *log)
{
    *compiler = (SwCompiler){ .log = log,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .wakeup = PTHREAD_COND_INITIALIZER };
}

bool sw_compiler_start(SwCompiler *compiler, const char *const *folders, SwError *error)
{
    compiler->running = true;
    if (!sw_thread_start(&compiler->thread, "SpillwayRules", run, compiler, folders, error))
        compiler->running = false;
    return compiler->running;
}

void sw_compiler_stop(SwCompiler *compiler)
{
    pthread_mutex_lock(&compiler->lock);
    const bool was_running = compiler->running;
    compiler->running = false;
    pthread_cond_signal(&compiler->wakeup);
    pthread_mutex_unlock(&compiler->lock);
    if (was_running)
        pthread_join(compiler->thread, NULL);
}

void sw_compiler_free(SwCompiler *compiler)
{
    sw_rules_free(&compiler->pending);
    release(compiler->latest);
    compiler->latest = NULL;
}

bool sw_compiler_submit(SwCompiler *compiler, SwRules *rules, bool at_once)
{
    if ((at_once ? pthread_mutex_lock : pthread_mutex_trylock)(&compiler->lock) != 0)
        return false;
    sw_rules_free(&compiler->pending);
    compiler->pending = *rules;
    compiler->has_pending = true;
    *rules = (SwRules){ 0 };
    if (compiler->running && !at_once)
        pthread_cond_signal(&compiler->wakeup);
    else
        compile_pending(compiler);
    pthread_mutex_unlock(&compiler->lock);
    return true;
}

void sw_compiler_subscribe(SwCompiler *compiler, SwSubscriber *subscriber)
{
    pthread_mutex_lock(&compiler->lock);
    subscriber->next = compiler->subscribers;
    compiler->subscribers = subscriber;
    distribute(compiler);
    pthread_mutex_unlock(&compiler->lock);
}

void sw_compiler_unsubscribe(SwCompiler *compiler, SwSubscriber *subscriber)
{
    SwSubscriber **link = &compiler->subscribers;

    pthread_mutex_lock(&compiler->lock);
    while (*link != subscriber)
        link = &(*link)->next;
    *link = subscriber->next;
    destroy_scanner(subscriber->current);
    destroy_scanner(subscriber->incoming);
    destroy_scanner(subscriber->outgoing);
    pthread_mutex_unlock(&compiler->lock);
}

void sw_subscriber_refresh(SwSubscriber *subscriber)
{
    if (!subscriber->incoming || subscriber->outgoing)
        return;
    subscriber->outgoing = subscriber->current;
    subscriber->current = atomic_exchange(&subscriber->incoming, NULL);
}
