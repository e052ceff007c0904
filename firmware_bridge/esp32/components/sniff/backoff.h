// Spaces attempts to reconnect: 1 s at first, doubling up to 32 s.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Zeroed, it allows an attempt at once. Zero it again after a success.
typedef struct {
    uint32_t tried_ms;
    uint32_t wait_ms;
    uint32_t ceiling_ms;
} sniff_backoff_t;

bool sniff_backoff_due(const sniff_backoff_t *backoff, uint32_t now_ms);

// `random` spreads the wait over its upper half, so that sixty boards do not all return at once.
void sniff_backoff_tried(sniff_backoff_t *backoff, uint32_t now_ms, uint32_t random);
