// What the gateway wants reported: the JSON of watch_list.py, read in pieces, since it can be 60 KB long.
#pragma once

#include <stdbool.h>

#include "identity.h"

enum { SNIFF_WATCH_CAPACITY = 1024 };

typedef struct {
    bool rotating;
    bool everyone;
    uint32_t enrol_s;
    size_t left_out;  // identities past the capacity
    size_t count;
    sniff_digest_t digests[SNIFF_WATCH_CAPACITY];  // sorted
} sniff_watch_list_t;

typedef struct {
    sniff_watch_list_t list;
    size_t position;  // in the message
    size_t depth;
    bool in_string, escaped, closed, broken;
    uint32_t version;
    int key;  // the top-level key whose value is being read
    size_t word_length;
    char word[SNIFF_IDENTITY_CHARS];
} sniff_watch_reader_t;

// Takes the piece that starts `offset` bytes into a message of `total`. Returns the list after the last piece
// of a sound message, or else NULL. An empty message is an empty list. A zeroed reader is ready for use.
const sniff_watch_list_t *sniff_watch_read(sniff_watch_reader_t *reader, const char *piece, size_t length,
                                           size_t offset, size_t total);

bool sniff_watches(const sniff_watch_list_t *list, sniff_digest_t digest);
