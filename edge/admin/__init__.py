"""Administration: the operations that signed MQTT requests and the web page share, and their client."""
