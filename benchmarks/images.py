"""Full-size images, from their files to the picture and its proof."""

import tempfile
from pathlib import Path

from benchmarks.plumbing import Rows, run_python

_SIZE = 1436, 994  # that of a half-size Middlebury 2014 pair
_LABELS = 145


def full_size() -> Rows:
    """The views are the Motorcycle pair, enlarged. Each step runs in a new process."""
    from PIL import Image
    from skimage.data import stereo_motorcycle

    with tempfile.TemporaryDirectory() as folder:
        left, right, out, proof = (str(Path(folder, name)) for name in ("l.png", "r.png", "out.pfm", "proof.npz"))
        for view, path in zip(stereo_motorcycle()[:2], (left, right), strict=True):
            Image.fromarray(view).resize(_SIZE).save(path)
        pair = f"from rangelab.images import StereoPair; pair = StereoPair({left!r}, {right!r})\n"
        stereo = "-m", "rangelab", "stereo", left, right, "--labels", str(_LABELS), "--weight", "12", "--out", out
        run_python(*stereo, "--scale", "0.2")  # to compile
        steps = {
            "read the views": ("-c", pair),
            "and find the disparities": ("-c", pair + "pair.disparities('auto')"),
            f"or build the model, with {_LABELS} labels": ("-c", pair + f"pair.model(range({_LABELS}))"),
            "stereo with its default solver and limit, and a proof": (*stereo, "--proof", proof),
            "check that proof": ("-m", "rangelab", "check", proof),
        }
        for name, arguments in steps.items():
            seconds, memory = run_python(*arguments)
            yield {"step": name, "seconds": f"{seconds:.1f}", "MB": f"{memory:.0f}"}
