#include "packet.h"

#include <string.h>

// IEEE 802.11, clause 9.2.
enum { HEADER_BYTES = 24, TRANSMITTER_AT = 10 };
enum { VERSION_AND_TYPE = 0x0f, MANAGEMENT = 0x00, DATA = 0x08 };
enum { GROUP_BIT = 0x01, LOCAL_BIT = 0x02 };

// Manufacturer data, from Apple, of subtype 2 and 21 bytes: the identity, then the calibrated power.
static const uint8_t BEACON_PREFIX[] = {0xff, 0x4c, 0x00, 0x02, 0x15};

static sniff_identity_t identity_of(const uint8_t *bytes, uint8_t length) {
    sniff_identity_t identity = {.length = length};
    memcpy(identity.bytes, bytes, length);
    return identity;
}

bool sniff_parse_frame(const uint8_t *frame, size_t length, sniff_sender_t *sender) {
    if (length < HEADER_BYTES) return false;
    const int type = frame[0] & VERSION_AND_TYPE;
    const uint8_t *transmitter = frame + TRANSMITTER_AT;
    if ((type != MANAGEMENT && type != DATA) || (transmitter[0] & GROUP_BIT)) return false;
    *sender = (sniff_sender_t){
        .address = identity_of(transmitter, SNIFF_ADDRESS_BYTES),
        .address_kind = transmitter[0] & LOCAL_BIT ? SNIFF_PRIVATE : SNIFF_FIXED,
    };
    return true;
}

// Bluetooth Core Specification, Vol 6, Part B, 1.3.2: the top two bits give the sub-type.
static sniff_address_kind_t kind_of_random(const uint8_t *address) {
    const int top = address[0] >> 6;
    return top == 3 ? SNIFF_FIXED : top == 1 ? SNIFF_RESOLVABLE : SNIFF_PRIVATE;
}

void sniff_parse_advert(const uint8_t address[SNIFF_ADDRESS_BYTES], bool random_address, const uint8_t *data,
                        size_t length, sniff_sender_t *sender) {
    *sender = (sniff_sender_t){
        .address = identity_of(address, SNIFF_ADDRESS_BYTES),
        .address_kind = random_address ? kind_of_random(address) : SNIFF_FIXED,
    };
    // Each field is a length, then that many bytes. A length of 0 ends the data.
    for (size_t at = 0; at < length && data[at] != 0 && data[at] < length - at; at += 1u + data[at]) {
        const uint8_t *field = data + at + 1;
        if (data[at] > sizeof BEACON_PREFIX + SNIFF_BEACON_BYTES &&
            memcmp(field, BEACON_PREFIX, sizeof BEACON_PREFIX) == 0) {
            sender->beacon = identity_of(field + sizeof BEACON_PREFIX, SNIFF_BEACON_BYTES);
            return;
        }
    }
}
