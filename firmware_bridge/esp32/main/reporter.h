// Shares the one sniffer between the radio's task, the MQTT task and the main task.
#pragma once

#include "packet.h"

// Before any of the others.
void reporter_start(const char *kind);

// A `watch_handler_t`.
void reporter_watch(const char *piece, size_t length, size_t offset, size_t total, bool retained);

// For the radio's callback: it allocates nothing, and waits for nothing longer than a copy in memory.
void reporter_hear(const sniff_sender_t *sender, int rssi_dbm);

// Ends the window and publishes it. `channel` is 0 for Bluetooth.
void reporter_publish(uint8_t channel);
