// What `wideep provision` stored on this board. board_image.py writes these keys.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The strings live as long as the board runs. An optional one is NULL when it was not given.
typedef struct {
    const char *id;
    const char *job;
    const char *site;
    const char *wifi;
    const char *wifi_password;  // optional
    const char *broker;         // mqtt://host:port or mqtts://host:port
    const char *username;       // optional
    const char *password;       // optional
    const char *ca;             // optional; PEM
    bool has_bssid;
    uint8_t bssid[6];
    uint32_t window_ms;
} settings_t;

// False if the board has no settings, or has them in a version that this firmware does not know.
bool settings_read(settings_t *settings);
