/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The format of all that is stored, the same in memory and on disk: blocks of records.
 * docs/spool-format.md describes it, and python/spillway/spool reads it. Released spools must
 * stay readable, so any change here needs a new version.
 */
#ifndef SW_FORMAT_H
#define SW_FORMAT_H

#include "core/packet/frame.h"

#include <string.h>

#define SW_SPOOL_MAGIC   "SPILLWAY"
#define SW_SPOOL_VERSION 2
/* Direct I/O needs it, and a reader finds the next block after damage by it. */
#define SW_BLOCK_ALIGNMENT 4096
#define SW_MAX_BLOCK_SIZE  SW_MB
/* A block must hold the largest record. */
#define SW_MIN_BLOCK_SIZE (68 * SW_KB)
/* Every block leaves room for the nonce and the tag that encryption adds. */
#define SW_BLOCK_TRAILER 40

enum { SW_CODED_ENCRYPTED = 1, SW_CODED_COMPRESSED = 2 };

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the spool format is little-endian");

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* CRC32C from the next field up to `end` */
    uint32_t index;    /* its offset, which is where the records end */
    uint32_t end;
    uint32_t packets;
    uint16_t band;
    uint16_t coding;
    uint64_t bytes; /* of the frames */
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
    SW_RECORD_ACKS_FIN = 1,     /* so its sender has all that the peer will send */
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
    SW_RECORD_ALERTED = 8192,      /* these two in the archive: its flow did, or was one */
    SW_RECORD_SUSPECT = 16384,
    SW_RECORD_SYN = 32768,
};

/* What a notice says in a file of context, of the archive or of a job, in place of SW_NOTICE_*
 * flags. */
enum {
    SW_NOTE_GONE = 1, /* the records from `order` up to `wire_length` have left block `number` */
    SW_NOTE_STOPPED,  /* the sensor stopped in good order */
    SW_NOTE_SKIPPED,  /* `number` packets did not reach the archive, for want of time or room */
    SW_NOTE_WITHHELD, /* or for a class with `disk: no` */
    SW_NOTE_THINNED,  /* ageing removed so many, from the `order` ms that follow */
    SW_NOTE_FLOW, /* of `wire_length` packets: `order` of context, then `number` bytes of backlog */
};

/* The frame follows, padded to a multiple of 8 bytes. */
typedef struct {
    uint32_t length;
    uint32_t order; /* of arrival at its gate */
    SwOrigin origin;
    uint32_t wire_length; /* 0 if unknown */
    uint32_t key;         /* of its flow, the same in every run; 0 if it has none */
    uint64_t depth : 40;
    uint64_t flags : 16;
    uint64_t side : 1;
    uint64_t cut : 2; /* the sides of its flow that were cut as it came */
    union {
        struct {
            uint32_t queued_ms;
            uint32_t slot;
        };
        uint64_t community; /* in the archive: the start of its flow's Community ID */
    };
    union {
        uint32_t payload;
        uint32_t reach; /* in the archive: the longest head that does not need it */
    };
    union {
        uint16_t serial;
        uint16_t home; /* with no slot: the queue that its flow must share if it gets one */
    };
    union {
        uint8_t generation;
        uint8_t released; /* in the archive: a bit for each reason that ran out of room for it */
    };
    bool
        notice; /* no frame, but for the hosts of SW_NOTE_FLOW; `payload` holds SW_NOTICE_* flags */
} SwRecord;

_Static_assert(sizeof(SwBlockHeader) == 128 && sizeof(SwRecord) == 64, "the format is fixed");

#define SW_MAX_RECORD_SIZE                                                                         \
    (SW_MIN_BLOCK_SIZE - sizeof(SwBlockHeader) - sizeof(SwIndexEntry) - SW_BLOCK_TRAILER)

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

static inline bool sw_record_opens(const SwRecord *record)
{
    return record->serial == 0 && record->depth == 0;
}

/* The rest is for blocks that are filled record by record, and have no index of runs. */

static inline void sw_block_begin(SwBlockHeader *block, const char *interface)
{
    *block =
        (SwBlockHeader){ .index = sizeof(*block), .end = sizeof(*block), .earliest = SW_NEVER };
    memcpy(block->interface, interface, strnlen(interface, sizeof(block->interface) - 1));
}

static inline SwRecord *sw_record_at(SwBlockHeader *block, uint32_t offset)
{
    return (SwRecord *)((uint8_t *)block + offset);
}

static inline bool sw_block_has_room(const SwBlockHeader *block, uint32_t block_size,
                                     const SwRecord *record)
{
    return block->end + sw_record_size(record) + SW_BLOCK_TRAILER <= block_size;
}

/* Returns the copy, after which the caller puts the frame and its padding. */
static inline SwRecord *sw_block_add(SwBlockHeader *block, const SwRecord *record)
{
    SwRecord *copy = sw_record_at(block, block->end);

    *copy = *record;
    block->index = block->end += sw_record_size(record);
    block->packets += !record->notice;
    block->bytes += record->length;
    block->earliest = SW_MIN(block->earliest, record->origin.timestamp);
    block->latest = SW_MAX(block->latest, record->origin.timestamp);
    return copy;
}

#endif
