"""Makes a small sample archive from scikit-image's openly licensed pictures: python -m momentsearch.sample FOLDER."""

import sys
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps
from skimage import data

from momentsearch.core.files import atomically

SIZE, RATE = (640, 360), 12

# Each file is a row of scenes: a picture's name in skimage.data, and the seconds for which it shows.
FILMS = {
    "garage/garage_2026-03-09_08-00-00.mp4": [("brick", 7), ("stereo_motorcycle", 9), ("gravel", 6), ("coffee", 8)],
    "garden/garden_2026-03-09_08-00-00.mp4": [("grass", 8), ("chelsea", 7), ("camera", 9), ("coins", 6)],
    "space/space_2026-03-09_21-30-00.mp4": [("astronaut", 8), ("rocket", 10), ("moon", 6), ("hubble_deep_field", 8)],
}


def make_sample(folder: Path) -> None:
    for name, scenes in FILMS.items():
        if (folder / name).exists():
            continue
        with atomically(folder / name) as scratch, av.open(scratch, "w") as output:
            options = {"preset": "veryfast", "g": str(2 * RATE)}
            stream = output.add_stream("libx264", RATE, options, width=SIZE[0], height=SIZE[1], pix_fmt="yuv420p")
            for picture, seconds in scenes:
                pixels = getattr(data, picture)()
                still = Image.fromarray(pixels[0] if isinstance(pixels, tuple) else pixels).convert("RGB")
                still = ImageOps.fit(still, SIZE, centering=(0.5, 0.3))
                for zoom in np.linspace(0, 0.06, seconds * RATE):
                    box = (SIZE[0] * zoom, SIZE[1] * zoom, SIZE[0] * (1 - zoom), SIZE[1] * (1 - zoom))
                    output.mux(stream.encode(av.VideoFrame.from_image(still.resize(SIZE, box=box))))
            output.mux(stream.encode())


if __name__ == "__main__":
    make_sample(Path(sys.argv[1]))
    print('The sample archive is ready. Try "a red motorcycle", "a cat" or "a rocket on its launch pad".')
