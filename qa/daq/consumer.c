/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Drives a stack of DAQ modules as Snort does, and as slowly as it is told to:
 *
 *   daq-consumer MODULE_FOLDERS passive|inline|file INPUT BASE_MODULE OUTPUT [KEY=VALUE...]
 *
 * It writes each packet to OUTPUT as pcap, and the numbers of those that begin a new flow to
 * standard output. It takes 1 ms over a packet until SIGUSR1, whitelists one that says so, and ends
 * at SIGTERM.
 */
#include <daq.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BATCH       64
#define SNAP_LENGTH 1518
#define WHITELIST   "whitelist-me"

enum { FOLDERS = 1, MODE, INPUT, BASE, OUTPUT, VARIABLES };

static atomic_bool slow = true;
static atomic_bool stopping;
static sigset_t signals;

static void insist(bool holds, const char *what)
{
    if (holds)
        return;
    (void)fprintf(stderr, "error: %s\n", what);
    _exit(EXIT_FAILURE);
}

static void push_module(DAQ_Config_h config, const char *name, DAQ_Mode mode, char **variables)
{
    DAQ_ModuleConfig_h module;

    insist(daq_module_config_new(&module, daq_find_module(name)) == DAQ_SUCCESS, name);
    insist(daq_module_config_set_mode(module, mode) == DAQ_SUCCESS, name);
    for (; variables && *variables; variables++) {
        char *value = *variables;
        const char *key = strsep(&value, "=");

        daq_module_config_set_variable(module, key, value);
    }
    insist(daq_config_push_module_config(config, module) == DAQ_SUCCESS, name);
}

static DAQ_Instance_h instantiate(char **words, DAQ_Mode mode)
{
    const char *folders[] = { strsep(&words[FOLDERS], ":"), words[FOLDERS], NULL };
    DAQ_Instance_h instance;
    DAQ_Config_h config;
    char error[512] = "";

    daq_load_dynamic_modules(folders);
    daq_config_new(&config);
    daq_config_set_input(config, words[INPUT]);
    daq_config_set_msg_pool_size(config, 4 * BATCH);
    daq_config_set_snaplen(config, SNAP_LENGTH);
    daq_config_set_timeout(config, 200);
    push_module(config, words[BASE], mode == DAQ_MODE_INLINE ? DAQ_MODE_PASSIVE : mode, NULL);
    push_module(config, "spillway", mode, words + VARIABLES);
    insist(daq_instance_instantiate(config, &instance, error, sizeof(error)) == DAQ_SUCCESS, error);
    daq_config_destroy(config);
    return instance;
}

static void *follow_signals(void *instance)
{
    for (int number = 0; !stopping && sigwait(&signals, &number) == 0;) {
        slow = slow && number != SIGUSR1;
        stopping = number == SIGTERM;
        daq_instance_interrupt(instance);
    }
    return NULL;
}

static DAQ_Verdict inspect(DAQ_Msg_h message, FILE *output)
{
    static uint64_t number;
    const DAQ_PktHdr_t *header = daq_msg_get_pkthdr(message);
    const uint32_t length = daq_msg_get_data_len(message);
    const uint32_t record[] = { (uint32_t)header->ts.tv_sec, (uint32_t)header->ts.tv_usec, length,
                                header->pktlen };

    insist(fwrite(record, sizeof(record), 1, output) == 1 &&
               fwrite(daq_msg_get_data(message), length, 1, output) == 1,
           "cannot write");
    if (header->flags & DAQ_PKT_FLAG_NEW_FLOW)
        printf("new flow %" PRIu64 "\n", number);
    number++;
    if (slow)
        usleep(1000);
    return memmem(daq_msg_get_data(message), length, WHITELIST, strlen(WHITELIST))
               ? DAQ_VERDICT_WHITELIST
               : DAQ_VERDICT_PASS;
}

/* Like Snort, it looks for commands only when it is interrupted. */
static void consume(DAQ_Instance_h instance, FILE *output)
{
    DAQ_RecvStatus status;
    DAQ_Msg_h batch[BATCH];

    do {
        const unsigned count = daq_instance_msg_receive(instance, BATCH, batch, &status);

        for (unsigned i = 0; i < count; i++)
            daq_instance_msg_finalize(instance, batch[i], inspect(batch[i], output));
        if (status == DAQ_RSTAT_TIMEOUT)
            puts("timeout");
        insist(status != DAQ_RSTAT_NOBUF, "no buffers");
    } while (status != DAQ_RSTAT_EOF && status != DAQ_RSTAT_ERROR &&
             !(status == DAQ_RSTAT_INTERRUPTED && stopping));
}

int main(int count, char **words)
{
    const uint32_t header[] = { 0xa1b2c3d4, 4 << 16 | 2, 0, 0, 1 << 18, 1 };
    DAQ_MsgPoolInfo_t pool;
    DAQ_Stats_t stats;
    pthread_t thread;

    insist(count >= VARIABLES, "too few arguments");
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    slow = strcmp(words[MODE], "file") != 0;

    FILE *output = fopen(words[OUTPUT], "wb");
    DAQ_Instance_h instance =
        instantiate(words, !slow                                ? DAQ_MODE_READ_FILE
                           : strcmp(words[MODE], "inline") == 0 ? DAQ_MODE_INLINE
                                                                : DAQ_MODE_PASSIVE);
    insist(output && fwrite(header, sizeof(header), 1, output) == 1, "cannot write");
    insist(daq_instance_start(instance) == DAQ_SUCCESS, daq_instance_get_error(instance));
    insist(!(daq_instance_get_capabilities(instance) & DAQ_CAPA_BLOCK), "it claims to block");
    insist(daq_instance_get_capabilities(instance) & DAQ_CAPA_INJECT,
           "Snort would send responses by a socket of its own");
    pthread_create(&thread, NULL, follow_signals, instance);
    puts("started");

    consume(instance, output);
    kill(getpid(), SIGTERM);
    pthread_join(thread, NULL);
    daq_instance_get_msg_pool_info(instance, &pool);
    insist(pool.available == pool.size, "the pool is not whole");
    daq_instance_stop(instance);
    daq_instance_get_stats(instance, &stats);
    printf("received %" PRIu64 ", filtered %" PRIu64 ", dropped %" PRIu64 "\n",
           stats.packets_received, stats.packets_filtered, stats.hw_packets_dropped);
    daq_instance_destroy(instance);
    daq_unload_modules();
    return fclose(output) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
