// Finds who sent an 802.11 frame or a Bluetooth advert. Any bytes of any length are safe to pass.
#pragma once

#include <stdbool.h>

#include "identity.h"

typedef enum {
    SNIFF_FIXED,       // the device keeps it
    SNIFF_RESOLVABLE,  // it rotates, and whoever has the device's key can tell whose it is
    SNIFF_PRIVATE,     // made up by the device, which may keep it or not
} sniff_address_kind_t;

typedef struct {
    sniff_identity_t address;
    sniff_address_kind_t address_kind;
    sniff_identity_t beacon;  // of length 0 if there is none
} sniff_sender_t;

// Reads the MAC header and nothing after it. False for a frame with no usable transmitter address.
bool sniff_parse_frame(const uint8_t *frame, size_t length, sniff_sender_t *sender);

// `address` is most significant byte first; `data` is the advertising data.
void sniff_parse_advert(const uint8_t address[SNIFF_ADDRESS_BYTES], bool random_address, const uint8_t *data,
                        size_t length, sniff_sender_t *sender);
