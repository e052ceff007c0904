// Keeps the board on its Wi-Fi network. Call these from the main task.
#pragma once

#include "settings.h"

void network_start(const settings_t *settings);

// Tries to join, if it is time to. True while the board has an IP address.
bool network_tend(void);
