idf_component_register(
    SRC_DIRS .
    PRIV_REQUIRES bt esp_event esp_netif esp_timer esp_wifi mbedtls mqtt nvs_flash sniff)
