"""The gateway that one would write first: paho, json, and ONNX Runtime on a batch each second.

It does less than wideep's: no tracking, no zones, no checks. Run as: plain_gateway GRAPH.onnx PORT SOURCE...
"""

import json
import math
import sys
import time
from datetime import datetime, timezone

import numpy as np
import onnxruntime
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion


def main(graph: str, port: str, *sources: str) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    columns = {source: column for column, source in enumerate(sources)}
    latest: dict[str, list[float]] = {}

    def on_message(_client: Client, _data: object, message: MQTTMessage) -> None:
        column = columns[message.topic.split("/")[3]]
        for reading in json.loads(message.payload)["readings"]:
            if reading["device"] not in latest:
                latest[reading["device"]] = [math.nan] * len(sources)
            latest[reading["device"]][column] = reading["rssi"]

    def publish() -> None:
        rss = np.array(list(latest.values()), np.float32)
        # Batches of 64 keep its intermediate arrays in the cache, which is ONNX Runtime at its fastest.
        batches = np.split(rss, range(64, len(rss), 64))
        xy = [session.run(["xy"], {"rss": one, "offline": np.zeros(one.shape, bool)})[0] for one in batches]
        now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        for device, (x, y) in zip(latest, np.concatenate(xy).tolist(), strict=True):
            position = {"v": 1, "device": device, "time": now, "x": x, "y": y, "state": "live"}
            client.publish(f"wideep/home/device/{device}/position", json.dumps(position))
        latest.clear()

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = on_message
    client.on_subscribe = lambda *_: print("online at", port, flush=True)
    client.connect("127.0.0.1", int(port))
    client.subscribe("wideep/home/sniffer/+/rss")
    due_s = time.monotonic()
    while True:
        client.loop(0.05)
        if time.monotonic() >= due_s:
            due_s += 1
            if latest:
                publish()


if __name__ == "__main__":
    main(*sys.argv[1:])
