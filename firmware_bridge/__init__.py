"""The link to sniffers: the broker, wire formats, provisioning, the simulator and replay."""
