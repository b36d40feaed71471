/* SPDX-License-Identifier: GPL-2.0-only */
/* The DAQ module's entry points. It wraps any base module, for Snort 3 as an IDS. */
#include "daq/consumer.h"
#include "daq/reader.h"

#include <dlfcn.h>
#include <pcap/dlt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MODULE_VERSION    1
#define DEFAULT_POOL_SIZE 256
#define MAX_SNAP_LENGTH   (256 * 1024)

/* No verdict goes down, and what has waited cannot be answered. */
#define UNSUPPORTED                                                                                \
    (DAQ_CAPA_BLOCK | DAQ_CAPA_REPLACE | DAQ_CAPA_BLACKLIST | DAQ_CAPA_INJECT_RAW | INJECT_DROP)
#ifdef DAQ_CAPA_INJECT_DROP
#define INJECT_DROP DAQ_CAPA_INJECT_DROP
#else
#define INJECT_DROP 0
#endif

typedef struct {
    SwDaqInstance instance;
    DAQ_ModuleInstance_h handle;
} Module;

static DAQ_BaseAPI_t daq;

static int load(const DAQ_BaseAPI_t *api)
{
    if (api->api_version != DAQ_BASE_API_VERSION || api->api_size != sizeof(*api))
        return DAQ_ERROR;
    daq = *api;
    return DAQ_SUCCESS;
}

static int unload(void)
{
    return DAQ_SUCCESS;
}

static int get_variable_descs(const DAQ_VariableDesc_t **table)
{
    static const DAQ_VariableDesc_t variables[] = {
        { "spool.directory", "A folder in which packets can wait, beyond spool.memory",
          DAQ_VAR_DESC_REQUIRES_ARGUMENT },
        { "triage.rules", "Rule files or folders, with colons between",
          DAQ_VAR_DESC_REQUIRES_ARGUMENT },
        { "socket", "For `spillway status`", DAQ_VAR_DESC_REQUIRES_ARGUMENT },
        { "log", "A file for the events that `spillway gaps` reads",
          DAQ_VAR_DESC_REQUIRES_ARGUMENT },
        { "mode", "auto, page, sample, discard or cutoff; the manual has the other settings",
          DAQ_VAR_DESC_REQUIRES_ARGUMENT },
    };

    *table = variables;
    return SW_COUNT(variables);
}

/* libdaq has changed its structures without changing the version that its loader checks. */
static bool check_version(SwError *error)
{
    uint32_t (*const number)(void) = (uint32_t(*)(void))dlsym(RTLD_DEFAULT, "daq_version_number");
    const uint32_t found = number ? number() : DAQ_VERSION_NUMERIC;

    return found == DAQ_VERSION_NUMERIC ||
           sw_fail(error,
                   "this module was built for libdaq %s, and Snort has %u.%u.%u; build it again",
                   DAQ_VERSION_STRING, found >> 24, found >> 16 & 0xff, found >> 8 & 0xff);
}

static bool read_variables(DAQ_ModuleConfig_h config, SwPairs *pairs, SwError *error)
{
    const char *key = NULL;
    const char *value = NULL;

    pairs->count = 0;
    for (daq.config_first_variable(config, &key, &value); key;
         daq.config_next_variable(config, &key, &value)) {
        if (!sw_pairs_add(pairs, key, value, error))
            return false;
    }
    return true;
}

static bool set_up(Module *module, DAQ_ModuleConfig_h config, SwError *error)
{
    SwDaqInstance *instance = &module->instance;
    const DAQ_Mode mode = daq.config_get_mode(config);
    const char *input = daq.config_get_input(config);
    const unsigned timeout_ms = daq.config_get_timeout(config);
    const unsigned pool_size = daq.config_get_msg_pool_size(config);
    const int snap_length = daq.config_get_snaplen(config);
    unsigned instances = 1;
    SwPairs pairs;

    if (mode == DAQ_MODE_INLINE)
        return sw_fail(
            error,
            "inline mode is not supported: a packet must never be delayed, or forwarded unseen");
    if (daq.resolve_subapi(module->handle, &instance->base) != DAQ_SUCCESS)
        return sw_fail(error, "it needs a module beneath it, such as --daq afpacket");
#if SW_DAQ_HAS_INSTANCES
    instances = SW_MAX(daq.config_get_total_instances(config), 1);
    instance->index = SW_MIN(SW_MAX(daq.config_get_instance_id(config), 1), instances) - 1;
#endif
    (void)snprintf(instance->interface, sizeof(instance->interface), "%s",
                   input && mode != DAQ_MODE_READ_FILE ? input : "");
    instance->timeout = timeout_ms > 0 ? timeout_ms * SW_MS : SW_NEVER;
    return check_version(error) && read_variables(config, &pairs, error) &&
           (sw_messages_init(&instance->messages, module->handle,
                             pool_size > 0 ? pool_size : DEFAULT_POOL_SIZE,
                             snap_length > 0 && mode != DAQ_MODE_READ_FILE
                                 ? (uint32_t)snap_length + SW_VLAN_TAG_SIZE
                                 : MAX_SNAP_LENGTH) ||
            sw_fail(error, "out of memory")) &&
           (instance->process = sw_process_join(&pairs, mode == DAQ_MODE_READ_FILE, error)) &&
           sw_instance_init(instance, instances, error);
}

static int stop(void *context);

static void destroy(void *context)
{
    SwDaqInstance *instance = context;

    if (instance->has_reader)
        stop(instance);
    if (instance->process)
        sw_process_leave(instance->process, instance->gate);
    sw_messages_free(&instance->messages);
    pthread_mutex_destroy(&instance->lock);
    pthread_cond_destroy(&instance->wake);
    free(context);
}

static int fail(DAQ_ModuleInstance_h handle, const SwError *error)
{
    daq.set_errbuf(handle, "spillway: %s", error->text);
    return DAQ_ERROR;
}

static int instantiate(DAQ_ModuleConfig_h config, DAQ_ModuleInstance_h handle, void **context)
{
    Module *module = calloc(1, sizeof(*module));
    SwError error;

    if (!module)
        return DAQ_ERROR_NOMEM;
    module->handle = handle;
    pthread_mutex_init(&module->instance.lock, NULL);
    pthread_cond_init(&module->instance.wake, NULL);
    if (!set_up(module, config, &error)) {
        destroy(module);
        return fail(handle, &error);
    }
    *context = module;
    return DAQ_SUCCESS;
}

static int start(void *context)
{
    Module *module = context;
    SwDaqInstance *instance = &module->instance;
    const int status = SW_BASE_PLAIN(&instance->base, start);
    SwError error;

    if (status != DAQ_SUCCESS)
        return status;

    const int link_type = SW_BASE_PLAIN(&instance->base, get_datalink_type);
    instance->link_type = link_type == DLT_RAW ? SW_LINK_RAW : (uint16_t)link_type;
    if (instance->process->offline || sw_reader_start(instance, &error))
        return DAQ_SUCCESS;
    SW_BASE_PLAIN(&instance->base, stop);
    return fail(module->handle, &error);
}

/* Snort has purged its flows by now, so the backlog can only be saved. */
static int stop(void *context)
{
    SwDaqInstance *instance = context;

    sw_reader_stop(instance);
    sw_consumer_collect(instance);
    sw_instance_save(instance);
    return SW_BASE_PLAIN(&instance->base, stop);
}

static int interrupt(void *context)
{
    sw_consumer_interrupt(context);
    return DAQ_SUCCESS;
}

static DAQ_Stats_t stats_since_start(SwDaqInstance *instance)
{
    DAQ_Stats_t stats = instance->own_stats;

    pthread_mutex_lock(&instance->lock);
    const SwCounts counts = sw_gate_stats(instance->gate).counts;
    stats.hw_packets_received = instance->base_stats.hw_packets_received;
    stats.hw_packets_dropped = instance->base_stats.hw_packets_dropped + counts.lost.packets;
    stats.packets_filtered = instance->base_stats.packets_filtered + counts.discarded.packets;
#if SW_DAQ_HAS_OUTSTANDING
    stats.packets_outstanding = counts.backlog.packets + instance->messages.ready_count;
#endif
    pthread_mutex_unlock(&instance->lock);
    return stats;
}

static int get_stats(void *context, DAQ_Stats_t *stats)
{
    SwDaqInstance *instance = context;
    const DAQ_Stats_t *before = &instance->stats_at_reset;

    *stats = stats_since_start(instance);
    stats->hw_packets_received -= before->hw_packets_received;
    stats->hw_packets_dropped -= before->hw_packets_dropped;
    stats->packets_received -= before->packets_received;
    stats->packets_filtered -= before->packets_filtered;
    for (int verdict = 0; verdict < MAX_DAQ_VERDICT; verdict++)
        stats->verdicts[verdict] -= before->verdicts[verdict];
    return DAQ_SUCCESS;
}

static void reset_stats(void *context)
{
    SwDaqInstance *instance = context;

    instance->stats_at_reset = stats_since_start(instance);
}

/* Without the claim to inject, Snort opens a raw socket for its responses, or aborts if it cannot.
 */
static uint32_t get_capabilities(void *context)
{
    const DAQ_InstanceAPI_t *base = &((SwDaqInstance *)context)->base;

    return (SW_BASE_PLAIN(base, get_capabilities) & ~(uint32_t)UNSUPPORTED) | DAQ_CAPA_WHITELIST |
           DAQ_CAPA_INTERRUPT | DAQ_CAPA_INJECT;
}

/* The base module would take our messages for its own, and belongs to the reader's thread. */

static int inject(void *context, DAQ_MsgType type, const void *header, const uint8_t *data,
                  uint32_t length)
{
    (void)context, (void)type, (void)header, (void)data, (void)length;
    return DAQ_ERROR_NOTSUP;
}

static int inject_relative(void *context, DAQ_Msg_h message, const uint8_t *data, uint32_t length,
                           int reverse)
{
    (void)context, (void)message, (void)data, (void)length, (void)reverse;
    return DAQ_ERROR_NOTSUP;
}

static int ioctl(void *context, DAQ_IoctlCmd command, void *argument, size_t size)
{
    (void)context, (void)command, (void)argument, (void)size;
    return DAQ_ERROR_NOTSUP;
}

/* Snort's `reload_daq()`. The new rules take effect by themselves, so there is nothing to swap. */
static int config_load(void *context, void **loaded)
{
    SwDaqInstance *instance = context;
    SwError error;

    (void)loaded;
    if (instance->index == 0 && !sw_process_load_rules(instance->process, &error))
        sw_log(instance->process->runtime.log, true, "%s; keeping the earlier rules", error.text);
    return DAQ_ERROR_NOTSUP;
}

static unsigned msg_receive(void *context, unsigned most, const DAQ_Msg_t *batch[],
                            DAQ_RecvStatus *status)
{
    return sw_consumer_receive(context, most, batch, status);
}

static int msg_finalize(void *context, const DAQ_Msg_t *message, DAQ_Verdict verdict)
{
    sw_consumer_finalize(context, message, verdict);
    return DAQ_SUCCESS;
}

static int get_msg_pool_info(void *context, DAQ_MsgPoolInfo_t *info)
{
    SwDaqInstance *instance = context;
    const SwDaqMessages *messages = &instance->messages;

    pthread_mutex_lock(&instance->lock);
    sw_consumer_collect(instance);
    *info = (DAQ_MsgPoolInfo_t){ messages->size, messages->size - messages->taken_count,
                                 messages->size * (sizeof(SwDaqMessage) + messages->snap_length) };
    pthread_mutex_unlock(&instance->lock);
    return DAQ_SUCCESS;
}

__attribute__((visibility("default"))) const DAQ_ModuleAPI_t DAQ_MODULE_DATA = {
    .api_version = DAQ_MODULE_API_VERSION,
    .api_size = sizeof(DAQ_ModuleAPI_t),
    .module_version = MODULE_VERSION,
    .name = "spillway",
    /* It claims inline mode only to say itself why it refuses that. */
    .type = DAQ_TYPE_WRAPPER | DAQ_TYPE_MULTI_INSTANCE | DAQ_TYPE_FILE_CAPABLE |
            DAQ_TYPE_INTF_CAPABLE | DAQ_TYPE_INLINE_CAPABLE,
    .load = load,
    .unload = unload,
    .get_variable_descs = get_variable_descs,
    .instantiate = instantiate,
    .destroy = destroy,
    .start = start,
    .inject = inject,
    .inject_relative = inject_relative,
    .interrupt = interrupt,
    .stop = stop,
    .ioctl = ioctl,
    .get_stats = get_stats,
    .reset_stats = reset_stats,
    .get_capabilities = get_capabilities,
    .config_load = config_load,
    .msg_receive = msg_receive,
    .msg_finalize = msg_finalize,
    .get_msg_pool_info = get_msg_pool_info,
};
