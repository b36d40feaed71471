/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The spool's format, the same in memory and on disk: blocks of records.
 * docs/spool-format.md describes it, and python/spillway/spool reads it. Released spools must
 * stay readable, so any change here needs a new version.
 */
#ifndef SW_FORMAT_H
#define SW_FORMAT_H

#include "core/packet/frame.h"

#define SW_SPOOL_MAGIC   "SPILLWAY"
#define SW_SPOOL_VERSION 2
/* Direct I/O needs it, and a reader finds the next block after damage by it. */
#define SW_BLOCK_ALIGNMENT 4096

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the spool format is little-endian");

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* CRC32C from the next field up to `end` */
    uint32_t index;    /* its offset, which is where the records end */
    uint32_t end;
    uint32_t packets;
    uint16_t band;
    uint16_t cipher; /* 0 for none */
    uint64_t bytes;  /* of the frames */
    SwTime earliest;
    SwTime latest;
    uint64_t stamp; /* differs for every write, so a stale block cannot pass for a new one */
    char interface[64];
} SwBlockHeader;

/* One for each run of records, in the order of their offsets. */
typedef struct {
    uint32_t key; /* of all of them, or 0 */
    uint32_t offset;
} SwIndexEntry;

enum {
    SW_RECORD_CLOSER = 2,       /* a FIN, a RST or the ACK after them */
    SW_RECORD_SPARED = 4,       /* let through although its flow is cut */
    SW_RECORD_STRAY = 8,        /* see SwPosition */
    SW_RECORD_AFTER_PAUSE = 16, /* its flow had been silent, maybe for long enough to end */
    SW_RECORD_LAST = 32,        /* a cut follows, and the flow has no entry to send a notice by */
    SW_RECORD_FRAGMENT = 64,    /* so the engine may not come to its flow */
    SW_RECORD_EXPENDABLE = 128, /* the engine had none of its flow as it came, or it is junk */
    SW_RECORD_TUNNELLED = 256,
    SW_RECORD_HOLDS_TUNNELS = 512, /* it counts as waiting in the entries of their flows */
    SW_RECORD_FOLLOWS = 1024,      /* a fragment of a datagram that another piece has counted */
    SW_RECORD_RELATED = 2048,      /* it only keeps its place among the packets of its flow */
    SW_RECORD_HEAD = 4096,         /* its payload lies within its own side's `min-head` */
};

/* The frame follows, padded to a multiple of 8 bytes. */
typedef struct {
    uint32_t length;
    uint32_t order; /* of arrival at its gate */
    SwOrigin origin;
    uint32_t wire_length; /* 0 if unknown */
    uint32_t key;         /* of its flow, the same in every run; 0 if it has none */
    /* The rest has meaning only to the gate that wrote it. */
    uint64_t depth : 40;
    uint64_t flags : 16;
    uint64_t side : 1;
    uint64_t cut : 2; /* the sides of its flow that were cut as it came */
    uint32_t queued_ms;
    uint32_t slot;
    uint32_t payload;
    union {
        uint16_t serial;
        uint16_t home; /* with no slot: the queue that its flow must share if it gets one */
    };
    uint8_t generation;
    bool notice; /* no frame; `payload` holds SW_NOTICE_* flags. Readers do need this one */
} SwRecord;

_Static_assert(sizeof(SwBlockHeader) == 128 && sizeof(SwRecord) == 64, "the format is fixed");

static inline uint32_t sw_record_size(const SwRecord *record)
{
    return (uint32_t)sizeof(SwRecord) + ((record->length + 7) & ~7U);
}

static inline SwFrame sw_record_frame(const SwRecord *record)
{
    return (SwFrame){
        .data = (const uint8_t *)(record + 1),
        .length = record->length,
        .origin = record->origin,
    };
}

static inline uint32_t sw_block_extent(uint32_t end)
{
    return (end + SW_BLOCK_ALIGNMENT - 1) & ~(uint32_t)(SW_BLOCK_ALIGNMENT - 1);
}

#endif
