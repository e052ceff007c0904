"""Gathers the health of a running gateway."""

import math

from wideep.edge.gateway import Gateway
from wideep.edge.health.findings import findings
from wideep.edge.health.records import DeviceHealth, Health, ModelHealth, SnifferHealth


def health(gateway: Gateway) -> Health:
    localizer, model = gateway.localizer, None
    if localizer and gateway.model_id:
        cells, sources = len(localizer.cells), len(localizer.sources)
        model = ModelHealth(gateway.model_id, localizer.model.kind, cells, sources, localizer.kernel)
    return Health(
        gateway.config.site,
        round(gateway.clock.now() - gateway.started_s, 1),
        gateway.link.connected,
        model,
        _sniffers(gateway),
        _devices(gateway),
        {name: gateway.counts[name] for name in ("messages", "readings", "fixes")},
        gateway.drops.counts(),
        findings(gateway),
    )


def _sniffers(gateway: Gateway) -> list[SnifferHealth]:
    drifts = {drift.source: drift for drift in gateway.tracker.drift()} if gateway.tracker else {}
    listed = []
    for one in sorted(gateway.sniffers, key=lambda one: one.name):
        drift = drifts.get(one.source) if one.enabled else None
        masked = one.in_model and gateway.sniffers.masked[one.column]
        listed.append(
            SnifferHealth(
                *(one.name, one.source, one.enabled, bool(one.online), one.in_model),
                *(one.kind, one.firmware, one.channel, one.messages, round(one.rate_hz, 2)),
                silent_s=_tenths(gateway.clock.now() - one.last_heard_s),
                drift_db=_tenths(drift.residual_db) if drift else None,
                drifted=bool(drift and drift.drifted),
                masked=bool(masked or (drift and drift.masked)),
            )
        )
    return listed


def _devices(gateway: Gateway) -> list[DeviceHealth]:
    now_s, scanning, tracker = gateway.clock.now(), gateway.scanning, gateway.tracker
    return [
        DeviceHealth(
            device.name,
            device.position.state if device.position else None,
            _tenths(now_s - scanning.heard_s(device.slot)),
            _tenths(scanning.assembler.period_s(device.slot)) or None,
            _tenths(tracker.offset_db(device.slot)) if tracker and device.position else None,
        )
        for device in gateway.devices
    ]


def _tenths(value: float) -> float | None:
    return round(value, 1) if math.isfinite(value) else None
