#include "settings.h"

#include <stdlib.h>

#include "nvs.h"
#include "nvs_flash.h"

enum { VERSION = 1 };

static const char *read_string(nvs_handle_t store, const char *key) {
    size_t size;
    if (nvs_get_str(store, key, NULL, &size) != ESP_OK) return NULL;
    char *value = malloc(size);
    ESP_ERROR_CHECK(value ? nvs_get_str(store, key, value, &size) : ESP_ERR_NO_MEM);
    return value;
}

bool settings_read(settings_t *settings) {
    // The usual cure for a failure here is to erase the partition, which would erase the settings.
    nvs_handle_t store;
    if (nvs_flash_init() != ESP_OK || nvs_open("wideep", NVS_READONLY, &store) != ESP_OK) return false;

    *settings = (settings_t){
        .id = read_string(store, "id"),
        .job = read_string(store, "job"),
        .site = read_string(store, "site"),
        .wifi = read_string(store, "wifi"),
        .wifi_password = read_string(store, "wifi_password"),
        .broker = read_string(store, "broker"),
        .username = read_string(store, "username"),
        .password = read_string(store, "password"),
        .ca = read_string(store, "ca"),
    };
    size_t size = sizeof settings->bssid;
    settings->has_bssid = nvs_get_blob(store, "bssid", settings->bssid, &size) == ESP_OK;
    uint32_t version = 0;
    nvs_get_u32(store, "v", &version);
    nvs_get_u32(store, "window_ms", &settings->window_ms);
    nvs_close(store);

    return version == VERSION && settings->id && settings->job && settings->site && settings->wifi &&
           settings->broker && settings->window_ms > 0;
}
