// Starts the provisioned job, then once a window mends the connections and reports.
//
// Callbacks only note what happened. Everything that retries, blocks or publishes readings runs in this
// loop, under the task watchdog.
#include <string.h>

#include "broker.h"
#include "clock.h"
#include "esp_log.h"
#include "esp_system.h"
#include "esp_task_wdt.h"
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"
#include "job.h"
#include "network.h"
#include "reporter.h"

// A board on a ceiling has nobody to press its button, so it restarts itself after this long offline.
enum { RESTART_AFTER_MS = 15 * 60 * 1000 };

static const char *const TAG = "wideep";

static const job_t *job_named(const char *name) {
    static const job_t *const jobs[] = {&WIFI_JOB, &BLE_JOB, &TAG_JOB};
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        if (strcmp(jobs[i]->name, name) == 0) return jobs[i];
    }
    return NULL;
}

static void run(const job_t *job, uint32_t window_ms) {
    ESP_ERROR_CHECK(esp_task_wdt_add(NULL));
    uint32_t last_online_ms = now_ms();
    TickType_t window_start = xTaskGetTickCount();
    for (;;) {
        esp_task_wdt_reset();
        const bool online = network_tend() && broker_tend();
        if (online) last_online_ms = now_ms();
        if (now_ms() - last_online_ms > RESTART_AFTER_MS) esp_restart();
        job->report(online);
        // A window that overran is not made up for with short ones.
        if (!xTaskDelayUntil(&window_start, pdMS_TO_TICKS(window_ms))) window_start = xTaskGetTickCount();
    }
}

void app_main(void) {
    static settings_t settings;
    const job_t *job = settings_read(&settings) ? job_named(settings.job) : NULL;
    while (!job) {
        ESP_LOGE(TAG, "this board has no usable settings: run `wideep provision`");
        vTaskDelay(pdMS_TO_TICKS(10000));
    }
    ESP_LOGI(TAG, "%s: job %s, site %s, broker %s", settings.id, job->name, settings.site, settings.broker);

    if (job->is_sniffer) reporter_start(job->name);
    network_start(&settings);
    broker_prepare(&settings, job->is_sniffer ? reporter_watch : NULL);
    job->start();
    run(job, settings.window_ms);
}
