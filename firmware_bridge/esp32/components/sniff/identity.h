// What a device is called on the air, and its one spelling, which is that of identities.py.
#pragma once

#include "text.h"

enum {
    SNIFF_ADDRESS_BYTES = 6,
    SNIFF_BEACON_BYTES = 20,   // UUID, major, minor
    SNIFF_IDENTITY_CHARS = 56  // ibeacon:<36>-65535-65535
};

// An address or an iBeacon, told apart by `length`. Most significant byte first.
typedef struct {
    uint8_t length;
    uint8_t bytes[SNIFF_BEACON_BYTES];
} sniff_identity_t;

// Stands for an identity in a table. With 64 bits, a stranger matches a full list once in 10^16.
typedef uint64_t sniff_digest_t;

void sniff_put_identity(sniff_text_t *text, const sniff_identity_t *identity);
sniff_digest_t sniff_digest_of_spelling(const char *spelling, size_t length);
sniff_digest_t sniff_digest(const sniff_identity_t *identity);
