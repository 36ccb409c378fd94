import cv2
import numpy as np
import pytest

from prnuloc import enroll, identify
from prnuloc.enrolment import passes
from prnuloc.errors import PhotoError


def warped(pixels, angle, zoom, shift=0):
    matrix = cv2.getRotationMatrix2D((160, 120), angle, zoom)
    matrix[:, 2] += shift
    return cv2.warpAffine(pixels, matrix, (320, 240), flags=cv2.INTER_CUBIC)


@pytest.mark.parametrize(
    "warps", [[(0.3, 1.01, 5), (-2, 1.06), (0, 1.004, -3)], [(0, 1.1)] * 3], ids=["stabilised", "one zoom"]
)
def test_warped_references_add_to_the_fingerprint(own, warps):
    straight = own.references[:5]
    moved = [warped(pixels, *warp) for pixels, warp in zip(own.references[5:], warps, strict=True)]
    camera = enroll([*straight, *moved])
    assert not camera.set_aside

    def truth(model):
        return np.corrcoef(model.fingerprint.ravel(), own.camera.pattern.ravel())[0, 1]

    assert truth(camera) > truth(enroll(straight)) + 0.02
    assert min(reference.pce for reference in camera.references) > 200
    for copy in (moved[0], moved[0][:, ::-1]):
        with pytest.raises(PhotoError, match="array 6"):
            identify(copy, camera)


def test_searches_in_vain_come_to_an_end(own, monkeypatch):
    searched = []
    monkeypatch.setattr(passes, "find_warp", lambda analysis, others: searched.append(analysis.grey.mean()))
    monkeypatch.setattr(passes, "find_faint", lambda checks: list(range(len(checks))))
    assert len(enroll(own.references).references) == len(own.references)
    assert len(set(searched)) == len(searched) == 3
