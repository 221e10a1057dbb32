"""CIFTI parcel files, and NIfTI volumes averaged over the regions of an atlas, through nibabel."""

import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.cifti2 import Cifti2Image, ParcelsAxis, SeriesAxis

from neural_vault.data.contents import Contents, Options, require_size
from neural_vault.data.names import listing
from neural_vault.errors import BadInput


def _parcels(image: Any) -> Contents:
    rows, columns = (image.header.get_axis(axis) for axis in (0, 1))
    if not isinstance(columns, ParcelsAxis) or not isinstance(rows, ParcelsAxis | SeriesAxis):
        raise BadInput("a CIFTI file must be a .ptseries.nii or .pconn.nii; make one with wb_command -cifti-parcellate")
    require_size(math.prod(image.shape))
    values, names = np.asarray(image.dataobj, np.float32), columns.name.tolist()
    if isinstance(rows, ParcelsAxis):
        return Contents(values, "connectome", channels=names, row_names=rows.name.tolist())
    return Contents(values, "fmri", 1 / float(rows.step) if rows.step > 0 else None, names, time_axis=0)


def _regions(path: Path, image: Any) -> tuple[np.ndarray, np.ndarray]:
    """The atlas's labels, and the label nearest to each voxel of the image (0 is the background)."""
    if not path.is_file():
        raise BadInput(f"there is no atlas {path}")
    atlas: Any = nibabel.load(path)
    require_size(math.prod(atlas.shape))
    labels = np.asarray(atlas.dataobj)
    if math.prod(labels.shape[3:]) > 1 or labels.ndim < 3 or (labels % 1 != 0).any() or not (labels > 0).any():
        raise BadInput(f"the atlas {path} must be one volume of whole numbers, with 0 as its background")
    labels = labels.reshape(labels.shape[:3]).astype(int)
    voxels = np.indices(image.shape[:3]).reshape(3, -1).T
    nearest = np.rint(nibabel.affines.apply_affine(np.linalg.inv(atlas.affine) @ image.affine, voxels)).astype(int)
    inside = ((nearest >= 0) & (nearest < labels.shape)).all(axis=1)
    found = np.zeros(len(voxels), int)
    found[inside] = labels[tuple(nearest[inside].T)]
    return np.unique(labels[labels > 0]), found


def read(path: Path, options: Options) -> Contents:
    image: Any = nibabel.load(path, keep_file_open=True)  # so that a .gz is unpacked once, not once a volume
    if isinstance(image, Cifti2Image):
        return _parcels(image)
    if len(image.shape) != 4:
        raise BadInput(f"it is no series of volumes: its shape is {image.shape}")
    if options.atlas is None:
        raise BadInput("NIfTI volumes need --atlas, a label image in the same space")
    require_size(16 * math.prod(image.shape[:3]))  # mapping a voxel onto the atlas takes about 16 values
    regions, found = _regions(Path(options.atlas), image)
    require_size(image.shape[3] * len(regions))
    if len(missing := np.setdiff1d(regions, found)):
        raise BadInput(f"it has no voxel in atlas region {listing(missing)}; are both in the same space?")
    used = found > 0
    region = np.searchsorted(regions, found[used])
    sums = [np.bincount(region, np.ravel(image.dataobj[..., step])[used]) for step in range(image.shape[3])]
    seconds = float(image.header.get_zooms()[3]) * {"sec": 1, "msec": 1e-3}.get(image.header.get_xyzt_units()[1], 0)
    values = (np.array(sums) / np.bincount(region)).astype(np.float32)
    return Contents(values, "fmri", 1 / seconds if seconds > 0 else None, regions.astype(str).tolist(), time_axis=0)
