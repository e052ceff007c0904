// The Bluetooth sniffer. Its scan is passive: it transmits nothing. Wi-Fi's modem sleep stays on, since the
// two take turns at the radio.
#include "esp_log.h"
#include "host/ble_hs.h"
#include "job.h"
#include "nimble/nimble_port.h"
#include "nimble/nimble_port_freertos.h"
#include "reporter.h"

enum { DWELL_MS = 80 };  // on each of the three advertising channels in turn

static const char *const TAG = "ble";

// Runs in NimBLE's host task.
static int on_event(struct ble_gap_event *event, void *unused) {
    if (event->type != BLE_GAP_EVENT_DISC) return 0;
    const struct ble_gap_disc_desc *advert = &event->disc;
    uint8_t address[SNIFF_ADDRESS_BYTES];  // NimBLE has the least significant byte first
    for (size_t i = 0; i < sizeof address; i++) address[i] = advert->addr.val[sizeof address - 1 - i];
    sniff_sender_t sender;
    sniff_parse_advert(address, advert->addr.type == BLE_ADDR_RANDOM, advert->data, advert->length_data,
                       &sender);
    reporter_hear(&sender, advert->rssi);
    return 0;
}

static void run_host(void *unused) {
    nimble_port_run();
    nimble_port_freertos_deinit();
}

static void start(void) {
    ESP_ERROR_CHECK(nimble_port_init());
    nimble_port_freertos_init(run_host);
}

static void scan(void) {
    const struct ble_gap_disc_params parameters = {
        .itvl = BLE_GAP_SCAN_ITVL_MS(DWELL_MS),
        .window = BLE_GAP_SCAN_WIN_MS(DWELL_MS),
        .passive = 1,
        .filter_duplicates = 0,  // every advert is a measurement
    };
    const int error = ble_gap_disc(BLE_OWN_ADDR_PUBLIC, BLE_HS_FOREVER, &parameters, on_event, NULL);
    if (error) ESP_LOGW(TAG, "cannot scan (error %d)", error);
}

// The scan also ends whenever the host resets its controller. A board that is not scanning keeps silent:
// an empty batch would tell the gateway that nobody is near.
static void report(bool online) {
    if (!ble_hs_synced()) return;
    if (ble_gap_disc_active()) {
        reporter_publish(0);
    } else {
        scan();
    }
}

const job_t BLE_JOB = {.name = "ble", .is_sniffer = true, .start = start, .report = report};
