"""The stored survey: lists it, turns it into a readings file, and tries a model on it."""

import tempfile
from pathlib import Path

import numpy as np

from wideep.core import model_file
from wideep.core.errors import WideepError
from wideep.core.metrics import errors_m
from wideep.core.places import Places
from wideep.core.readings import OFFLINE, ONLINE, READING, Readings
from wideep.edge.admin.coverage import coverage
from wideep.edge.admin.messages import Check, File, Points, Request, Score, Selection, Survey
from wideep.edge.admin.models import ModelShelf
from wideep.edge.gateway import Gateway
from wideep.edge.state.records import Point, PointReading
from wideep.edge.state.store import Store

# In the file, points are set at least this far apart, so that each is a stretch of its own whatever the
# device's rhythm, and however the gateway's clock was set.
APART_S = 240.0


def find_points(store: Store, ids: list[int] | None) -> list[Point]:
    try:
        return [store.points[one] for one in (store.points if ids is None else sorted(set(ids)))]
    except KeyError as error:
        raise WideepError(f"the survey has no point {error}; `wideep survey list` shows them") from None


class StoredSurvey:
    def __init__(self, gateway: Gateway, store: Store, models: ModelShelf) -> None:
        self._gateway, self._store, self._models = gateway, store, models

    def overview(self, _: Request) -> Survey:
        points = find_points(self._store, None)
        usable = self._usable_sources(points)
        listening = self._gateway.call(lambda: {one.name for one in self._gateway.sniffers if one.online})
        known = listening.union(*usable.values(), self._store.moves) - self._store.disabled_sources()
        outdated = {
            point.id: missing
            for point in points
            if point.kind != "apscan" and (missing := sorted(known - usable[point.id]))
        }
        shares, suggestion = coverage(points, self._gateway.site)
        if suggestion is None and outdated:
            fresh = {point.place for point in points if point.id not in outdated}
            stale = (point.place for point in points if point.id in outdated and point.place not in fresh)
            suggestion = next(stale, None)
        return Survey(points, outdated, shares, suggestion)

    def drop(self, request: Points) -> Points:
        ids = [point.id for point in find_points(self._store, request.ids)]
        self._store.drop_points(ids)
        return Points(ids)

    def pull(self, request: Selection) -> File:
        from wideep.core.files import write_readings  # the CSV library is large, and seldom needed here

        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "survey.csv.gz")
            write_readings(path, self._readings(request.ids)[0])
            return File(path.read_bytes())

    def check(self, request: Check) -> dict[int, Score]:
        from wideep.core.windows import assemble

        model = self._models.model if request.model is None else model_file.loads(request.model)
        if model is None:
            raise WideepError("the gateway has no model; make one with `wideep retrain`")
        readings, starts_s = self._readings(request.ids)
        scans = assemble(readings, model.window)
        try:
            aligned = scans.aligned(model.sources)
        except WideepError:  # no source in common
            return dict.fromkeys(starts_s, Score(None, 1.0))
        fixes, truth = self._gateway.prepare(model).locate(aligned.rss_dbm, aligned.offline), scans.places
        error_m = errors_m(truth, fixes)
        missed = np.isnan(error_m) & np.isfinite(truth.xy[:, 0])
        for label in ("building", "floor", "zone"):
            missed |= (getattr(truth, label) != "") & (getattr(truth, label) != getattr(fixes, label))
        ends = np.searchsorted(np.sort(scans.time_s), list(starts_s.values())[1:])
        scores = {}
        for point_id, rows in zip(starts_s, np.split(np.argsort(scans.time_s), ends), strict=True):
            measured = error_m[rows][np.isfinite(error_m[rows])]
            if len(rows):
                mean_m = float(measured.mean()) if len(measured) else None
                scores[point_id] = Score(mean_m, float(missed[rows].mean()))
        return scores

    def _usable_sources(self, points: list[Point]) -> dict[int, set[str]]:
        """By point: the sources that listened then, and that still stand where they stood."""
        moves, disabled = dict(self._store.moves), self._store.disabled_sources()
        return {
            point.id: {one for one in (*point.online, *point.heard) if moves.get(one, 0) < point.id} - disabled
            for point in points
        }

    def _readings(self, ids: list[int] | None) -> tuple[Readings, dict[int, float]]:
        """The points' readings, and when each point starts in them."""
        points = find_points(self._store, ids)
        usable = self._usable_sources(points)
        points = [point for point in points if usable[point.id] & point.heard.keys()]
        if not points:
            raise WideepError("the survey has no usable point; record some with `wideep survey record`")
        kinds = {point.kind: point.id for point in points if point.kind}
        if len(kinds) > 1:
            mixed = " and ".join(f"point {point_id} is {kind}" for kind, point_id in kinds.items())
            raise WideepError(f"the survey mixes signals: {mixed}; drop the points of one kind")
        # An access point that a tag did not hear is unheard; only a sniffer can be offline.
        sources = [usable[point.id] for point in points]
        patchy = set() if "apscan" in kinds else set.union(*sources) - set.intersection(*sources)
        starts_s, free_s, columns = {}, -np.inf, []
        for point in points:
            starts_s[point.id] = start_s = max(point.time.timestamp(), free_s)
            free_s = start_s + point.duration_s + APART_S
            statuses = {source: ONLINE if source in usable[point.id] else OFFLINE for source in sorted(patchy)}
            rows = [one for one in self._store.readings[point.id] if one.source in usable[point.id]]
            columns.append(_columns(point, start_s, statuses, rows))
        time_s, device, source, rss_dbm, count, status, xy, *labels = map(np.concatenate, zip(*columns, strict=True))
        readings = Readings.of(
            time_s,
            device,
            source,
            rss_dbm,
            count=count,
            status=status,
            places=Places(xy, *labels),
            kind=next(iter(kinds), None),
        )
        return readings, starts_s


def _columns(point: Point, start_s: float, statuses: dict[str, int], heard: list[PointReading]) -> list[np.ndarray]:
    """A point's rows: first whether each sniffer was there, and then what they heard."""
    first = heard[0]
    rows = [PointReading(first.time_s, first.device, source, np.nan, 1) for source in statuses] + heard
    time_s, place = np.array([row.time_s for row in rows]), point.place
    xy = np.full((len(rows), 2), [place.x, place.y], np.float64)
    if point.path:
        corners = np.array([(corner.time_s, corner.x, corner.y) for corner in point.path]).T
        xy = np.column_stack([np.interp(time_s, corners[0], axis) for axis in corners[1:]]).round(3)
    return [
        (start_s + time_s).round(3),
        *(np.array([getattr(row, name) for row in rows]) for name in ("device", "source", "rss_dbm", "count")),
        np.array([*statuses.values(), *[READING] * len(heard)]),
        xy,
        *(np.full(len(rows), label) for label in (place.floor, place.building, place.zone)),
    ]
