import numpy as np
import pytest

from prnuloc.evaluation.dataset import Case
from prnuloc.evaluation.hosts import find_hosts, thumbnail
from prnuloc.evaluation.statistics import Sample, estimate


def records(**curves):
    return {method: {"region": {"curve": curve, "mask": curve[0]}} for method, curve in curves.items()}


def test_the_three_statistics_and_no_interval_from_one_group():
    sample = Sample([records(a=[0.2, 0.8]), records(a=[0.6, 0.4])], [0, 0])
    for statistic, value in {"best_mean": 0.6, "mean_peak": 0.7, "mask": 0.4}.items():
        assert estimate(sample.draws("a", "region", statistic)) == {"value": value, "low": None, "high": None}


def test_copies_of_a_host_do_not_narrow_the_interval_and_differences_are_paired():
    values = np.random.default_rng(0).random(60)
    scores = [records(a=[value], b=[value + 0.01]) for value in values]
    once, tenfold = Sample(scores, range(60)), Sample(scores * 10, list(range(60)) * 10)
    spread = estimate(once.draws("a", "region"))
    assert spread == estimate(tenfold.draws("a", "region"))
    assert spread["high"] - spread["low"] == pytest.approx(2 * 1.96 * values.std() / np.sqrt(60), rel=0.1)
    assert set(estimate(once.draws("b", "region") - once.draws("a", "region")).values()) == {0.01}


def test_hosts_are_told_by_picture_or_name_within_a_camera(tmp_path):
    first, second, third = np.random.default_rng(0).integers(0, 256, (3, 48, 48, 3), np.uint8)
    edited = np.concatenate([first[:30], second[30:]])
    photos = [("a", "x", first), ("a", "y", edited), ("a", "z", second), ("a", "Z", third), ("b", "x", first)]
    cases = [Case(camera=camera, kind="forged", name=name, path=tmp_path) for camera, name, _ in photos]
    assert find_hosts(cases, [thumbnail(pixels) for *_, pixels in photos]) == [0, 0, 1, 1, 2]
