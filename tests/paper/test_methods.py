import numpy as np
import pytest

from prnuloc.errors import SettingsError
from prnuloc.evaluation.scores import region_f1
from prnuloc.noise.residual import analyse
from prnuloc.paper.fitting import fit_predictor, measure
from prnuloc.paper.methods import PaperMethods
from prnuloc.settings import PAPER_METHODS, Settings, WindowSettings

SHAPE = (363, 477)
FINGERPRINT = np.random.default_rng(100).normal(0, 1, SHAPE).astype(np.float32)
EDIT = np.hypot(*(np.indices(SHAPE) - np.array([170, 280])[:, None, None])) < 100


def shoot(seed, edit=False):
    rng = np.random.default_rng(seed)
    scene = np.where((EDIT & edit)[..., None], (190, 120, 110), np.linspace(110, 190, SHAPE[1])[:, None])
    gain = 1 + 0.002 * FINGERPRINT * ~(EDIT & edit)
    return (scene * gain[..., None] + rng.normal(0, 2.5, (*SHAPE, 1))).round().astype(np.uint8)


@pytest.fixture(scope="module")
def predictor():
    return fit_predictor(measure(analyse(shoot(seed)), FINGERPRINT) for seed in range(1, 7))


@pytest.fixture(scope="module")
def forged(predictor):
    return PaperMethods(analyse(shoot(0, edit=True)), FINGERPRINT, predictor, Settings())


@pytest.fixture(scope="module")
def pristine(predictor):
    return PaperMethods(analyse(shoot(0)), FINGERPRINT, predictor, Settings())


@pytest.mark.parametrize("method", PAPER_METHODS)
def test_each_method_finds_an_edit_and_only_that(forged, pristine, method):
    decision = forged.decide(method)
    assert decision.probability.shape == SHAPE
    assert 0 <= decision.probability.min() <= decision.probability.max() <= 1
    assert region_f1(EDIT, decision.mask_at(0.5)) > 0.8
    assert not pristine.decide(method).mask_at(0.5).any()


def test_methods_have_the_papers_scales_and_share_their_maps(forged):
    assert [len(forged.maps(regions)) for regions in ("so", "slic", "etps+mo")] == [7, 5, 5]
    assert forged.maps("etps+mo") is forged.maps("etps+mo")


def test_window_settings_are_followed(predictor, forged):
    windows = WindowSettings(square_scales=(48, 80), superpixel_scales=(32,), xi=2)
    changed = PaperMethods(analyse(shoot(0, edit=True)), FINGERPRINT, predictor, Settings(windows=windows))
    np.testing.assert_array_equal(changed.maps("so")[0], forged.maps("so")[1])
    np.testing.assert_array_equal(changed.maps("etps"), forged.maps("etps")[:1])
    assert not np.array_equal(changed.maps("etps+mo"), forged.maps("etps+mo")[:1])


@pytest.mark.parametrize("method", ["so+ms", "sg", "eg-etps+mo+ms"])
def test_the_thread_count_changes_nothing(predictor, monkeypatch, method):
    grids = []
    for threads in "13":
        monkeypatch.setenv("PRNULOC_THREADS", threads)
        grids.append(
            PaperMethods(analyse(shoot(0, edit=True)), FINGERPRINT, predictor, Settings()).decide(method).grid
        )
    np.testing.assert_array_equal(*grids)


@pytest.mark.parametrize("method", PAPER_METHODS[:4] + PAPER_METHODS[4::2])
def test_a_small_black_grey_photo_is_undecided(predictor, method):
    analysis = analyse(np.zeros((33, 41, 1), np.uint8))
    decision = PaperMethods(analysis, FINGERPRINT[:33, :41], predictor, Settings()).decide(method)
    np.testing.assert_allclose(decision.probability, 0.5, atol=1e-6)


def test_other_names_are_refused(forged):
    with pytest.raises(SettingsError, match="learned"):
        forged.decide("learned")
