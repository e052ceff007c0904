// The three things that a board can be. It is only one: Espressif rates sniffing beside Bluetooth unstable.
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name;  // as provisioned; for a sniffer, also its signal kind
    bool is_sniffer;
    void (*start)(void);          // once, after the network has been started
    void (*report)(bool online);  // once a window, connected to the broker or not
} job_t;

extern const job_t WIFI_JOB, BLE_JOB, TAG_JOB;
