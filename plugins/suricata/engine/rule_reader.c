/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/rule_reader.h"

#include "suricata/engine/marks.h"
#include "suricata/engine/plugin.h"
#include "suricata/engine/signature.h"

/* About as much work as a few packets. */
#define RULES_A_TURN 32

typedef struct {
    const DetectEngineCtx *engine;
} Tenant;

/* The pointers in it may be followed only by a worker whose rules have this same print. */
static struct {
    pthread_mutex_t lock;
    _Atomic uint64_t unfinished; /* the print, or 0 */
    uint64_t print;
    SwArray tenants; /* that are left, the current one last */
    const Signature *next;
    SwRules rules;
} reading = { .lock = PTHREAD_MUTEX_INITIALIZER };

static SW_THREAD_LOCAL const DetectEngineThreadCtx *own_context;
static SW_THREAD_LOCAL uint64_t own_print;

static uint64_t add_tenant(SwArray *tenants, const DetectEngineCtx *engine)
{
    sw_array_add(tenants, &(Tenant){ engine }, sizeof(Tenant), 1);
    return sw_rehash((uintptr_t)engine, engine->version);
}

/* Returns the print. */
static uint64_t list_tenants(const DetectEngineThreadCtx *context, SwArray *tenants)
{
    const HashTable *table = context->mt_det_ctxs_hash;
    uint64_t print = add_tenant(tenants, context->de_ctx);

    for (uint32_t i = 0; table && i < table->array_size; i++) {
        for (const HashTableBucket *bucket = table->array[i]; bucket; bucket = bucket->next)
            print += add_tenant(tenants, ((const DetectEngineThreadCtx *)bucket->data)->de_ctx);
    }
    return print | 1;
}

static const DetectEngineCtx *current_tenant(void)
{
    return ((const Tenant *)reading.tenants.items)[reading.tenants.count - 1].engine;
}

static void follow_context(const DetectEngineThreadCtx *context)
{
    SwArray tenants = { 0 };

    own_context = context;
    own_print = list_tenants(context, &tenants);
    if (own_print == reading.print || tenants.failed) {
        sw_array_free(&tenants);
        return;
    }
    sw_marks_follow_rules();
    sw_plugin.has_no_rules = tenants.count == 1 && !context->de_ctx->sig_list;
    sw_array_free(&reading.tenants);
    sw_rules_free(&reading.rules);
    reading.tenants = tenants;
    reading.next = current_tenant()->sig_list;
    reading.print = own_print;
    reading.unfinished = sw_plugin.runtime.shared.triage ? own_print : 0;
}

static void read_rules(bool whole)
{
    for (unsigned read = 0; (whole || read < RULES_A_TURN) && reading.tenants.count > 0; read++) {
        if (reading.next) {
            sw_signature_add(&reading.rules, current_tenant(), reading.next);
            reading.next = reading.next->next;
        } else if (--reading.tenants.count > 0) {
            reading.next = current_tenant()->sig_list;
        }
    }
    if (reading.tenants.count == 0 &&
        sw_compiler_submit(&sw_plugin.runtime.shared.triage->compiler, &reading.rules, whole))
        reading.unfinished = 0;
}

/* They are left unread until a reload of the settings turns triage on. */
static bool has_rules_to_read(void)
{
    return atomic_load_explicit(&reading.unfinished, memory_order_relaxed) == own_print &&
           sw_config_uses_triage(sw_live_config());
}

SW_RARE static void take_turn(const DetectEngineThreadCtx *context, bool whole)
{
    if ((whole ? pthread_mutex_lock : pthread_mutex_trylock)(&reading.lock) != 0)
        return;
    if (context != own_context)
        follow_context(context);
    if (has_rules_to_read())
        read_rules(whole);
    pthread_mutex_unlock(&reading.lock);
}

void sw_rule_reader_poll(void *worker, bool whole)
{
    const DetectEngineThreadCtx *context = FlowWorkerGetDetectCtxPtr(worker);

    if (context && (context != own_context || has_rules_to_read()))
        take_turn(context, whole);
}

void sw_rule_reader_free(void)
{
    sw_array_free(&reading.tenants);
    sw_rules_free(&reading.rules);
}
