"""Pictures of which parts of an image raised a score."""

from pathlib import Path

import numpy as np
from PIL import Image

from akic.features._pyramid import resized, to_grey, to_rgb
from akic.io.files import replacing
from akic.models.base import ImageModel
from akic.models.explanation import explain

_RAISED = np.array([1.0, 0.25, 0.0])


def draw_explanation(model: ImageModel, image: Path, column: int, target: Path) -> None:
    """Save the image beside a grey copy that is lit and tinted where it raised a class's score."""
    pixels, effects = explain(model, image, column)
    raised = (np.maximum(effects, 0) / max(effects.max(), 1e-12)).astype(np.float32)
    heat = resized(np.ascontiguousarray(raised), *pixels.shape[:2])[..., None]
    lit = to_rgb(to_grey(pixels)) * (0.35 + 0.65 * heat)
    both = np.hstack([to_rgb(pixels), lit * (1 - heat / 2) + _RAISED * heat / 2])
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as file:
        Image.fromarray((255 * both).round().astype(np.uint8)).save(file, "PNG")
