"""Poses and intrinsics from the numbers that capture formats store."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from situ3d.modeling import InputError

LOST = np.full((4, 4), np.nan)


def pose_matrix(values: Any) -> np.ndarray:
    """From 16 or 12 numbers, row by row. Any other count is a lost pose."""
    values = np.ravel(np.asarray(values, float))
    return np.vstack([values[:12].reshape(3, 4), (0, 0, 0, 1)]) if len(values) in (12, 16) else LOST


def pose_from_quaternion(position: Sequence[float], xyzw: Sequence[float]) -> np.ndarray:
    if not 0.5 < np.linalg.norm(xyzw) < 1.5:
        return LOST
    return pose_matrix(np.column_stack([Rotation.from_quat(xyzw).as_matrix(), position]))


def camera_matrix(values: Any, name: str) -> np.ndarray:
    """From a 3x3 or 4x4 matrix, by rows or by columns, or from fx, fy, cx and cy."""
    values = np.ravel(np.asarray(values, float))
    if len(values) == 4:
        values = np.array([values[0], 0, values[2], 0, values[1], values[3], 0, 0, 1])
    if len(values) in (9, 16):
        matrix = values.reshape(int(len(values) ** 0.5), -1)[:3, :3]
        matrix = matrix.T if matrix[2, 0] else matrix
        if np.isfinite(matrix).all() and (matrix[[0, 0, 1, 1], [0, 2, 1, 2]] > 1).all():
            return matrix
    raise InputError(f"{name} should hold a camera's 3x3 matrix in pixels, or its fx, fy, cx and cy")
