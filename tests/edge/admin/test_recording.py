"""When a recording ends, what it keeps, and where the next should be."""

import numpy as np
import pytest

from wideep.core.site import Site, Zone
from wideep.edge.admin.messages import Coverage, StartRecording
from wideep.edge.admin.survey.coverage import REACH_M, coverage
from wideep.edge.admin.survey.recording import Recording
from wideep.edge.state.records import Place, Point


def play(periods_s, place=Place(1, 2), smoothing_s=0):  # noqa: B008
    """The point that devices with these rhythms give. Until second 2 they are somewhere louder."""
    recording = Recording(StartRecording(place, list(periods_s)), 0, 1.8e9, {"hall", "deaf"}, smoothing_s)
    tenth = 0
    while recording.share(tenth / 10) < 1:
        tenth += 1
        for name in ("stranger", *periods_s):
            if tenth % round(10 * periods_s.get(name, 1)) == 0:
                recording.add(tenth / 10, name, "hall", -60 if tenth >= 20 else -30, 1, "ble")
    return recording.result(1, tenth / 10)[0], tenth / 10


@pytest.mark.parametrize(
    ("periods_s", "options", "ends_s", "devices"),
    [
        ({"tag": 1}, {}, 10, ["tag"]),
        ({"tag": 1, "slow": 10}, {}, 30, ["slow", "tag"]),
        ({"tag": 1, "flat": 999}, {}, 62, ["tag"]),
        ({"tag": 5}, {"smoothing_s": 15}, 30, ["tag"]),
        ({"tag": 1}, {"place": Place(zone="kitchen")}, 32, ["tag"]),
    ],
)
def test_a_recording_skips_the_settling_and_ends_by_itself(periods_s, options, ends_s, devices):
    point, ended_s = play(periods_s, **options)
    assert (ended_s, point.devices) == (ends_s, devices)
    assert (point.heard, point.online, point.kind) == ({"hall": -60}, ["deaf", "hall"], "ble")


def test_a_forgotten_walk_ends_by_itself_and_keeps_nothing_after_its_last_corner():
    recording = Recording(StartRecording(Place(0, 0), ["tag"], walk=True), 0, 0, set())
    for second in range(200):
        recording.add(second, "tag", "hall", -60, 1, None)
    recording.turn(10, 5, 0)
    assert (recording.share(100), recording.share(200)) == (0, 1)
    assert [one.time_s for one in recording.result(1, 200)[1]] == list(range(11))


def point_at(place):
    return Point(1, place, None, 1, [], 1, {}, [])


def test_following_the_suggestions_covers_every_drawn_storey_in_few_points():
    outline = ((0, 0), (12, 0), (12, 5), (5, 5), (5, 10), (0, 10))
    site, points = Site(zones=(Zone("flat", outline, "1"), Zone("loft", outline[:3], "2"))), []
    while suggestion := coverage(points, site)[1]:
        points.append(point_at(suggestion))
    assert [one.share >= 0.95 for one in coverage(points, site)[0]] == [True, True]
    assert not any(one.place.x > 5.1 and one.place.y > 5.1 for one in points)
    assert len(points) < 2 * (85 + 30) / (np.pi * REACH_M**2)


def test_without_zones_the_suggestion_is_a_hole_among_the_points_and_not_the_notch_of_an_l():
    spots = [(x, y) for x in range(0, 21, 2) for y in range(0, 21, 2) if x <= 10 or y <= 10]
    points = [point_at(Place(x, y)) for x, y in spots]
    assert coverage(points, Site())[1] is None
    holed = [one for one in points if np.hypot(one.place.x - 4, one.place.y - 4) > 4.5]
    (share,), suggestion = coverage(holed, Site())
    assert 0.8 < share.share < 0.9
    assert np.hypot(suggestion.x - 4, suggestion.y - 4) < 2.5


@pytest.mark.parametrize("floor", ["", "01"])
def test_points_cover_the_zones_that_would_be_laid_over_them(floor):
    site = Site(zones=(Zone("den", ((0, 0), (2, 0), (2, 2), (0, 2)), "1"),))
    assert coverage([point_at(Place(1, 1, floor))], site) == ([Coverage(floor, "", 1.0)], None)
