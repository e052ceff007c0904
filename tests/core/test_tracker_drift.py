"""Sniffers that no longer agree with the survey."""

from dataclasses import replace

import numpy as np
import pytest

from tests.fixtures.hall import SNIFFERS, hall, laps, scans_at, standing
from wideep.core.localizer import Localizer
from wideep.core.tracker import Tracker

HALL = hall()
WALK = laps(300, 0.5)
FOURTH = np.arange(12) == 4


def watched(rss, tracker=None, start_s=0):
    tracker = tracker or Tracker(HALL)
    return tracker, tracker.update(0, start_s + np.arange(len(rss)), rss)


def named(tracker):
    return {drift.source for drift in tracker.drift() if drift.drifted}


@pytest.mark.parametrize("shift_db", [-12, 12])
def test_a_shifted_sniffer_is_named_and_masked(shift_db):
    tracker, fixes = watched(scans_at(WALK) + shift_db * FOURTH)
    [drift] = [one for one in tracker.drift() if one.drifted]
    assert (drift.source, drift.masked, fixes.sources[-1]) == ("s4", True, 11)
    assert drift.residual_db == pytest.approx(shift_db, abs=2)
    healthy_m, masked_m = (
        np.linalg.norm(one.xy - WALK, axis=1)[150:].mean() for one in (watched(scans_at(WALK))[1], fixes)
    )
    assert masked_m < 1.15 * healthy_m


def test_a_sniffer_that_was_carried_across_the_hall_is_named():
    moved = SNIFFERS.copy()
    moved[1] = (22, 4)
    assert named(watched(scans_at(WALK, sniffers=moved))[0]) == {"s1"}


def test_two_sniffers_that_changed_places_are_both_named():
    assert named(watched(scans_at(WALK)[:, [0, 10, *range(2, 10), 1, 11]])[0]) == {"s1", "s10"}


def stand_ins(tracker):
    return {drift.source: drift.in_place_of for drift in tracker.drift() if drift.in_place_of}


def exchanged(*pair):
    rss = scans_at(WALK)
    rss[:, pair] = rss[:, pair[::-1]]
    return rss


@pytest.mark.parametrize(("other", "start_s"), [(1, 300), (3, 300), (4, 4000)])
def test_two_sniffers_that_change_places_are_read_as_one_another(other, start_s):
    tracker, healthy = (watched(scans_at(WALK, seed=1))[0] for _ in range(2))
    _, fixes = watched(exchanged(0, other), tracker, start_s)
    expected = {"s0": f"s{other}", f"s{other}": "s0"}
    assert (stand_ins(tracker), named(tracker), fixes.sources[-1]) == (expected, set(expected), 12)
    assert np.abs(fixes.xy - watched(scans_at(WALK), healthy, start_s)[1].xy)[-30:].mean() < 0.1
    tracker.clear_drift("s0")
    assert named(tracker) == set()


def test_an_exchanged_sniffer_that_goes_offline_is_the_one_left_out():
    (tracker, _), (healthy, _) = watched(exchanged(0, 1)), watched(scans_at(WALK))
    fix = tracker.update(1, 300, exchanged(0, 1)[0], np.arange(12) == 1)
    assert np.array_equal(fix.xy, healthy.update(1, 300, scans_at(WALK)[0], np.arange(12) == 0).xy)


def test_sniffers_that_are_changed_back_are_read_as_themselves():
    tracker, _ = watched(exchanged(0, 1))
    watched(scans_at(WALK, seed=1), tracker, start_s=300)
    assert named(tracker) == set()


def test_a_deaf_sniffer_is_named_and_an_offline_one_is_not():
    rss = np.where(FOURTH, np.nan, scans_at(WALK))
    assert named(watched(rss)[0]) == {"s4"}
    tracker = Tracker(HALL)
    tracker.update(0, np.arange(len(rss)), rss, FOURTH)
    assert named(tracker) == set()


def test_lost_packets_a_weak_tag_and_one_bad_spot_raise_no_alarm():
    lost = np.random.default_rng(1).random((len(WALK), 12)) < 0.2
    bad_spot = scans_at(standing((10, 5), 1000)) - 16 * FOURTH
    for rss in np.where(lost, np.nan, scans_at(WALK)), scans_at(WALK) - 12, bad_spot:
        tracker, fixes = watched(rss)
        assert len(tracker.drift()) == 12
        assert named(tracker) == set()
        assert np.array_equal(fixes.sources, np.isfinite(rss).sum(axis=1))


def test_a_crowd_of_standing_tags_is_evidence_too():
    xy, tracker = np.random.default_rng(0).uniform((0, 0), (24, 12), (200, 2)), Tracker(HALL)
    for second in range(30):
        tracker.update(np.arange(200), second, scans_at(xy, seed=second) - 12 * FOURTH)
    assert named(tracker) == {"s4"}


def test_a_crowd_finds_an_exchange_and_follows_a_tag_into_a_bag():
    xy, tracker = np.random.default_rng(0).uniform((0, 0), (24, 12), (300, 2)), Tracker(HALL)
    for second in range(120):
        rss = scans_at(xy, seed=second)[:, [4, 1, 2, 3, 0, *range(5, 12)]]
        rss[:10] -= 12 * (second >= 90)
        tracker.update(np.arange(300), second, rss)
    assert stand_ins(tracker) == {"s0": "s4", "s4": "s0"}
    assert np.median([tracker.offset_db(slot) for slot in range(10)]) == pytest.approx(-12, abs=2)


def test_a_sniffer_that_is_put_back_is_trusted_again():
    tracker, _ = watched(scans_at(WALK) - 12 * FOURTH)
    _, fixes = watched(scans_at(WALK, seed=1), tracker, start_s=300)
    assert (named(tracker), fixes.sources[0], fixes.sources[-1]) == (set(), 11, 12)


def test_a_device_that_only_a_masked_sniffer_hears_is_still_present():
    tracker, _ = watched(scans_at(WALK) - 12 * FOURTH)
    assert tracker.update(1, 300, np.where(FOURTH, -70, np.nan)).sources == 1


def test_findings_outlast_a_redrawn_zone_but_not_a_new_survey_or_a_clearing():
    for change, left in (
        (lambda one: one.swap(Localizer(replace(HALL.model, cells=hall(wall_x=4).cells))), {"s4"}),
        (lambda one: one.swap(hall()), set()),
        (lambda one: one.clear_drift("S4"), set()),
    ):
        tracker, _ = watched(scans_at(WALK) - 12 * FOURTH)
        change(tracker)
        assert named(tracker) == left
        assert tracker.update(0, 300, scans_at(WALK[-1])).sources == 12 - len(left)
