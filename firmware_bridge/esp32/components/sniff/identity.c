#include "identity.h"

void sniff_put_identity(sniff_text_t *text, const sniff_identity_t *identity) {
    const uint8_t *next = identity->bytes;
    if (identity->length != SNIFF_BEACON_BYTES) {
        sniff_put_hex(text, next, identity->length);
        return;
    }
    static const uint8_t uuid_groups[] = {4, 2, 2, 2, 6};
    sniff_put(text, "ibeacon:");
    for (size_t i = 0; i < sizeof uuid_groups; next += uuid_groups[i++]) {
        sniff_put_hex(text, next, uuid_groups[i]);
        sniff_put(text, "-");
    }
    sniff_put_number(text, next[0] * 256u + next[1]);
    sniff_put(text, "-");
    sniff_put_number(text, next[2] * 256u + next[3]);
}

// FNV-1a.
sniff_digest_t sniff_digest_of_spelling(const char *spelling, size_t length) {
    uint64_t digest = 0xcbf29ce484222325u;
    for (size_t i = 0; i < length; i++) digest = (digest ^ (uint8_t)spelling[i]) * 0x100000001b3u;
    return digest;
}

sniff_digest_t sniff_digest(const sniff_identity_t *identity) {
    char spelling[SNIFF_IDENTITY_CHARS];
    sniff_text_t text = {spelling, sizeof spelling, 0};
    sniff_put_identity(&text, identity);
    return sniff_digest_of_spelling(spelling, text.length);
}
