// The Wi-Fi sniffer. It has one radio, so it hears the channel of the access point that it has joined.
#include "esp_wifi.h"
#include "job.h"
#include "reporter.h"

// Runs in the Wi-Fi driver's task.
static void on_frame(void *buffer, wifi_promiscuous_pkt_type_t type) {
    const wifi_promiscuous_pkt_t *packet = buffer;
    // For other types the driver gives a length but no bytes.
    if ((type != WIFI_PKT_MGMT && type != WIFI_PKT_DATA) || packet->rx_ctrl.rx_state != 0) return;
    sniff_sender_t sender;
    if (sniff_parse_frame(packet->payload, packet->rx_ctrl.sig_len, &sender)) {
        reporter_hear(&sender, packet->rx_ctrl.rssi);
    }
}

static void start(void) {
    const wifi_promiscuous_filter_t filter = {WIFI_PROMIS_FILTER_MASK_MGMT | WIFI_PROMIS_FILTER_MASK_DATA};
    ESP_ERROR_CHECK(esp_wifi_set_ps(WIFI_PS_NONE));  // a sleeping radio hears nothing
    ESP_ERROR_CHECK(esp_wifi_set_promiscuous_filter(&filter));
    ESP_ERROR_CHECK(esp_wifi_set_promiscuous_rx_cb(on_frame));
    ESP_ERROR_CHECK(esp_wifi_set_promiscuous(true));
}

static void report(bool online) {
    uint8_t channel = 0;
    wifi_second_chan_t second;
    if (online) esp_wifi_get_channel(&channel, &second);
    reporter_publish(channel);
}

const job_t WIFI_JOB = {.name = "wifi", .is_sniffer = true, .start = start, .report = report};
