#include "broker.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "backoff.h"
#include "clock.h"
#include "esp_crt_bundle.h"
#include "esp_log.h"
#include "esp_mac.h"
#include "esp_random.h"
#include "mqtt_client.h"

enum {
    KEEPALIVE_S = 15,
    TASK_STACK_BYTES = 8192,  // for the TLS handshake
    // The client's own, fixed interval. Ours is shorter, so this is only a backstop.
    LAST_RESORT_RETRY_MS = 120000,
};

static const char *const TAG = "broker";

static esp_mqtt_client_handle_t client;
static watch_handler_t watch_handler;
static const char *data_topic, *status_topic, *watch_topic;
static atomic_bool connected;

static const char *topic(const char *site, const char *kind, const char *id, const char *leaf) {
    char *text;
    const int length = asprintf(&text, "wideep/%s/%s%s/%s", site, kind, id, leaf);
    ESP_ERROR_CHECK(length < 0 ? ESP_ERR_NO_MEM : ESP_OK);
    return text;
}

// The client's lock is recursive and held here, so its calls are safe. Any of them may end the connection,
// which calls this again from within.
static void on_event(void *unused, esp_event_base_t base, int32_t id, void *data) {
    const esp_mqtt_event_t *event = data;
    if (id == MQTT_EVENT_CONNECTED) {
        ESP_LOGI(TAG, "connected");
        connected = true;
        if (watch_handler) {
            esp_mqtt_client_subscribe_single(client, watch_topic, 1);
            esp_mqtt_client_publish(client, status_topic, "online", 0, 1, true);
        }
    } else if (id == MQTT_EVENT_DISCONNECTED) {
        connected = false;
    } else if (id == MQTT_EVENT_DATA && watch_handler) {
        // Only the first piece names its topic, but there is only one subscription.
        watch_handler(event->data, event->data_len, event->current_data_offset, event->total_data_len,
                      event->retain);
    }
}

void broker_prepare(const settings_t *settings, watch_handler_t on_watch) {
    // Named after the chip and not the id, so that two boards under one id both stay on, and are noticed.
    uint8_t address[6];
    ESP_ERROR_CHECK(esp_read_mac(address, ESP_MAC_WIFI_STA));
    char client_id[sizeof "wideep-00:00:00:00:00:00"];
    snprintf(client_id, sizeof client_id, "wideep-" MACSTR, MAC2STR(address));

    // The client copies every string but the certificate.
    esp_mqtt_client_config_t config = {
        .broker.address.uri = settings->broker,
        .credentials.client_id = client_id,
        .credentials.username = settings->username,
        .credentials.authentication.password = settings->password,
        .session.keepalive = KEEPALIVE_S,
        .network.reconnect_timeout_ms = LAST_RESORT_RETRY_MS,
        .task.stack_size = TASK_STACK_BYTES,
    };
    if (settings->ca) {
        config.broker.verification.certificate = settings->ca;
    } else if (strncmp(settings->broker, "mqtts:", strlen("mqtts:")) == 0) {
        config.broker.verification.crt_bundle_attach = esp_crt_bundle_attach;
    }

    watch_handler = on_watch;
    if (on_watch) {
        data_topic = topic(settings->site, "sniffer/", settings->id, "rss");
        status_topic = topic(settings->site, "sniffer/", settings->id, "status");
        watch_topic = topic(settings->site, "sniffers", "", "watch");
        config.session.last_will.topic = status_topic;
        config.session.last_will.msg = "offline";
        config.session.last_will.qos = 1;
        config.session.last_will.retain = true;
    } else {
        data_topic = topic(settings->site, "tag/", settings->id, "scan");
    }

    client = esp_mqtt_client_init(&config);
    ESP_ERROR_CHECK(client ? esp_mqtt_client_register_event(client, MQTT_EVENT_ANY, on_event, NULL)
                           : ESP_FAIL);
}

bool broker_tend(void) {
    static bool started;
    static sniff_backoff_t backoff;
    if (connected) {
        backoff = (sniff_backoff_t){0};
        return true;
    }
    if (!started) {
        ESP_ERROR_CHECK(esp_mqtt_client_start(client));
        started = true;
    } else if (sniff_backoff_due(&backoff, now_ms()) && esp_mqtt_client_reconnect(client) == ESP_OK) {
        // It refuses while an attempt is under way, and that is not counted as another.
        sniff_backoff_tried(&backoff, now_ms(), esp_random());
    }
    return false;
}

void broker_publish(const sniff_text_t *payload) {
    // Written at once, with no copy kept. The client's queue would allocate, and sends one message a second.
    if (connected)
        esp_mqtt_client_publish(client, data_topic, payload->bytes, (int)payload->length, 0, false);
}
