/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that a host needs around its gates. A host calls these in this order, and knows nothing of
 * the key, the arena or the disk thread.
 */
#ifndef SW_RUNTIME_H
#define SW_RUNTIME_H

#include "core/gate/gate.h"
#include "core/runtime/news.h"

/* For all of a thread's gates together. */
#define SW_SAVE_TIMEOUT (10 * SW_SECOND)

/* Any thread may still read an earlier configuration, so each stays until the end. */
typedef struct SwReloaded {
    SwConfig config;
    struct SwReloaded *before;
} SwReloaded;

typedef struct {
    SwShared shared;
    SwReloaded *reloaded;
    SwBoard board;
    SwWatch watch;
    SwLog *log;
    bool has_event_log;   /* the host may set it before it adds gates */
    pthread_mutex_t lock; /* while gates are added */
} SwRuntime;

/* `config` must outlive it, and may change until the next step. */
bool sw_runtime_init(SwRuntime *runtime, const SwConfig *config, SwLog *log, SwError *error);

/* If the settings call for a disk. Without this step, packets wait in memory only. */
bool sw_runtime_open_disk(SwRuntime *runtime, SwError *error);

/* The same for a sensor that must start anyway. It logs why, and takes the folder once it can. */
void sw_runtime_await_disk(SwRuntime *runtime, const char *key);

static inline bool sw_runtime_has_disk(const SwRuntime *runtime)
{
    return runtime->shared.disk && !sw_disk_stats(runtime->shared.disk).awaited;
}

/* If they name a folder for each. */
bool sw_runtime_open_archive(SwRuntime *runtime, SwError *error);
bool sw_runtime_open_outbox(SwRuntime *runtime, bool simulated, SwError *error);

/* For a host that can submit rules to the compiler. A simulation has no thread and no clock. */
bool sw_runtime_start_triage(SwRuntime *runtime, bool simulated, SwError *error);

/* For a configuration test: whether the gates could have their memory. It touches none. */
bool sw_runtime_check_memory(const SwRuntime *runtime, SwError *error);

/* Makes one of `gates`. Any thread may call it. */
SwGate *sw_runtime_add_gate(SwRuntime *runtime, unsigned gates, SwGateSetup setup, SwTime now,
                            SwError *error);

/* Posts a gate's figures, and passes on any news. */
void sw_runtime_post(SwRuntime *runtime, unsigned gate, const SwStats *stats, SwTime wall_now,
                     SwPostKind kind, SwOnNews *on_news, void *context);

/*
 * Saves a gate's backlog, and logs what became of it. Unlike the gate's own calls, these wait.
 * `now` is the gate's time, and `deadline` the steady clock's. A thread with several gates calls
 * the first for all, so that no gate's reports take the time that another needs to store its
 * packets.
 */
void sw_runtime_store(SwGate *gate, SwTime now, SwTime deadline);
void sw_runtime_save(SwRuntime *runtime, SwGate *gate, SwTime now, SwTime deadline);

/* False if the disk hangs. It may then yet write to the gates' memory, so nothing can be freed. */
bool sw_runtime_stop(SwRuntime *runtime);

/* After the gates have been destroyed. */
void sw_runtime_free(SwRuntime *runtime);

#endif
