#include "text.h"

static void put_char(sniff_text_t *text, char character) {
    if (text->length < text->capacity) text->bytes[text->length++] = character;
}

void sniff_put(sniff_text_t *text, const char *string) {
    while (*string) put_char(text, *string++);
}

void sniff_put_hex(sniff_text_t *text, const uint8_t *bytes, size_t count) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < count; i++) {
        put_char(text, digits[bytes[i] >> 4]);
        put_char(text, digits[bytes[i] & 0xf]);
    }
}

void sniff_put_number(sniff_text_t *text, uint32_t number) {
    uint32_t unit = 1;
    while (number / unit >= 10) unit *= 10;
    for (; unit; unit /= 10) put_char(text, (char)('0' + number / unit % 10));
}
