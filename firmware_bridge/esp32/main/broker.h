// Keeps the board's one connection to the broker. Call these from the main task.
#pragma once

#include "settings.h"
#include "text.h"

// Gets each piece of each watch list, on the MQTT task.
typedef void (*watch_handler_t)(const char *piece, size_t length, size_t offset, size_t total, bool retained);

// A sniffer passes a handler. A tag passes NULL: it has no status, and reads nothing.
void broker_prepare(const settings_t *settings, watch_handler_t on_watch);

// Call only while the network is up. Tries to connect, if it is time to. True while connected.
bool broker_tend(void);

// Sends readings, or a tag's scan. With no connection they are dropped: late ones would only mislead.
void broker_publish(const sniff_text_t *payload);
