# The gateway with its Mosquitto. This file has not been run.
# GATEWAY is the folder that `wideep init --gateway HOST` made, and OWNER is its owner:
#   GATEWAY=$HOME/my-site/gateway OWNER=$(id -u):$(id -g) docker compose -f deploy/compose.yaml up -d
# With the same variables, `docker compose -f deploy/compose.yaml` and then:
#   exec gateway wideep page --token --state /var/lib/wideep/state    prints the web page's token
#   restart                                                           takes in new boards' accounts

services:
  mosquitto:
    image: eclipse-mosquitto:2
    user: ${OWNER:?}
    restart: unless-stopped
    ports:
      - 8883:8883
      - 127.0.0.1:8471:8471 # the gateway's page
    volumes:
      - ./mosquitto/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - ./mosquitto/acl:/etc/mosquitto/wideep/acl:ro
      - ${GATEWAY:?}/passwords:/etc/mosquitto/wideep/passwords:ro
      - ${GATEWAY}/ca.crt:/etc/mosquitto/wideep/ca.crt:ro
      - ${GATEWAY}/broker.crt:/etc/mosquitto/wideep/broker.crt:ro
      - ${GATEWAY}/broker.key:/etc/mosquitto/wideep/broker.key:ro

  gateway:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    user: ${OWNER}
    restart: unless-stopped
    network_mode: service:mosquitto # so it reaches the broker on loopback, as its config says
    read_only: true
    cap_drop: [ALL]
    tmpfs: [/tmp]
    volumes:
      - ${GATEWAY}/wideep.toml:/etc/wideep/wideep.toml:ro
      - ${GATEWAY}/gateway.password:/etc/wideep/gateway.password:ro
      - state:/var/lib/wideep

volumes:
  state:
