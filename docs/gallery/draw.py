"""Run the bundled studies, and keep the leading figure of each for the gallery.

Results stay in outputs/gallery/, so a second run fits only what has changed.
"""

import sys
from pathlib import Path

from PIL import Image

import hdreg_sim
from hdreg_sim.config.groups import options
from hdreg_sim.report.figures.catalogue import StudyFigures
from hdreg_sim.report.figures.drawing import styled

PIXELS = 760  # across


def draw(name: str) -> None:
    results = hdreg_sim.run(name, ["report=false"], out=f"outputs/gallery/{name}")
    file = Path(__file__).with_name(f"{name}.png")
    with styled():
        figure = next(iter(StudyFigures(results.findings))).figure
        figure.savefig(file, dpi=PIXELS / figure.get_figwidth())
    Image.open(file).convert("RGB").quantize(128, dither=Image.Dither.NONE).save(
        file, optimize=True
    )


if __name__ == "__main__":
    for study in sys.argv[1:] or options("study"):
        draw(study)
        print(study, flush=True)
