// Builds text in a fixed buffer. Unlike printf it needs next to no stack, so a radio's callback may use it.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Not terminated by a zero. What does not fit is left out.
typedef struct {
    char *bytes;
    size_t capacity;
    size_t length;
} sniff_text_t;

void sniff_put(sniff_text_t *text, const char *string);
void sniff_put_hex(sniff_text_t *text, const uint8_t *bytes, size_t count);
void sniff_put_number(sniff_text_t *text, uint32_t number);
