#include "backoff.h"

enum { FIRST_MS = 1000, LONGEST_MS = 32000 };

bool sniff_backoff_due(const sniff_backoff_t *backoff, uint32_t now_ms) {
    return now_ms - backoff->tried_ms >= backoff->wait_ms;
}

void sniff_backoff_tried(sniff_backoff_t *backoff, uint32_t now_ms, uint32_t random) {
    if (backoff->ceiling_ms == 0) {
        backoff->ceiling_ms = FIRST_MS;
    } else if (backoff->ceiling_ms < LONGEST_MS) {
        backoff->ceiling_ms *= 2;
    }
    backoff->tried_ms = now_ms;
    backoff->wait_ms = backoff->ceiling_ms - random % (backoff->ceiling_ms / 2);
}
