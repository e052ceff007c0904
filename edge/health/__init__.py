"""How the gateway is doing: what `wideep doctor`, the web page and the metrics show."""
