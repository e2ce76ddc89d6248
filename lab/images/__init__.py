"""Images in, models out; labellings in, pictures out."""

from rangelab.images.pictures import disparity_picture, save_picture
from rangelab.images.pixels import Crop, Source
from rangelab.images.restore import grey_levels, restore_model
from rangelab.images.stereo import stereo_model
from rangelab.images.truth import bad_pixels, find_truth_scale, true_disparities

__all__ = [
    "Crop",
    "Source",
    "bad_pixels",
    "disparity_picture",
    "find_truth_scale",
    "grey_levels",
    "restore_model",
    "save_picture",
    "stereo_model",
    "true_disparities",
]
