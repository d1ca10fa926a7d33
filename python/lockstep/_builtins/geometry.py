"""Decompositions and quaternions, in Python that a kernel inlines.

They avoid `@` and `np.dot`, whose order under CPython is that of its BLAS, so both give the same bits.
A quaternion is a vector `(x, y, z, w)`, with the real part last.
"""

from typing import Any

import numpy as np

from .._values import HostArray
from .maths import cos, sin
from .small import mat, vec

_MOST_SWEEPS = 12


def _dot(a: HostArray, b: HostArray) -> Any:
    return (a * b).sum()


def _orthogonalized(a: HostArray, b: HostArray, va: HostArray, vb: HostArray) -> tuple[Any, ...]:
    """One-sided Jacobi rotation: turns two columns, and those of V, until they are orthogonal."""
    aa, bb, ab = _dot(a, a), _dot(b, b), _dot(a, b)
    epsilon = np.finfo(a.dtype).eps
    # The matrix is scaled to 1, so the second term only ends the work on columns that are rounding errors.
    if ab * ab <= (epsilon * epsilon) * (aa * bb + epsilon**2 * epsilon**2):
        return a, b, va, vb, False
    half = (bb - aa) / 2
    tangent = (ab if half >= 0 else -ab) / (abs(half) + np.sqrt(half * half + ab * ab))
    c = 1 / np.sqrt(1 + tangent * tangent)
    s = c * tangent
    return c * a - s * b, s * a + c * b, c * va - s * vb, s * va + c * vb, True


def _longer_first(a: HostArray, b: HostArray, va: HostArray, vb: HostArray) -> tuple[Any, ...]:
    """A swap with a change of sign keeps V a rotation."""
    return (b, -a, vb, -va) if _dot(a, a) < _dot(b, b) else (a, b, va, vb)


def _unit(a: HostArray, otherwise: HostArray) -> Any:
    square, epsilon = _dot(a, a), np.finfo(a.dtype).eps
    return a / np.sqrt(square) if square > epsilon**2 * epsilon**2 else otherwise


def _svd2(columns: HostArray, axes: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    a, b, va, vb = columns[0], columns[1], axes[0], axes[1]
    for _ in range(2):
        a, b, va, vb, _turned = _orthogonalized(a, b, va, vb)
    a, b, va, vb = _longer_first(a, b, va, vb)
    ua = _unit(a, axes[0])
    ub = vec(-ua[1], ua[0])
    return mat(ua, ub).T, vec(_dot(ua, a), _dot(ub, b)), mat(va, vb).T


def _svd3(columns: HostArray, axes: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    a, b, c = columns
    va, vb, vc = axes
    for _ in range(_MOST_SWEEPS):
        a, b, va, vb, first = _orthogonalized(a, b, va, vb)
        a, c, va, vc, second = _orthogonalized(a, c, va, vc)
        b, c, vb, vc, third = _orthogonalized(b, c, vb, vc)
        if not (first or second or third):
            break
    a, b, va, vb = _longer_first(a, b, va, vb)
    a, c, va, vc = _longer_first(a, c, va, vc)
    b, c, vb, vc = _longer_first(b, c, vb, vc)
    ua = _unit(a, axes[0])
    across = _unit(np.cross(ua, axes[0] if abs(ua[0]) < 0.5 else axes[1]), axes[1])
    ub = _unit(b - _dot(b, ua) * ua, across)
    ub = _unit(ub - _dot(ub, ua) * ua, across)
    uc = np.cross(ua, ub)
    return mat(ua, ub, uc).T, vec(_dot(ua, a), _dot(ub, b), _dot(uc, c)), mat(va, vb, vc).T


def svd(m: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    """`U`, `s` and `V` with `m = U @ np.diag(s) @ V.T`, for a 2 x 2 or 3 x 3 matrix.

    `U` and `V` are rotations, so the last of the descending values `s` has the sign of the determinant.
    """
    columns = np.array(m.T) * 1.0
    size = len(columns)
    assert size in (2, 3) and columns.ndim == 2 and columns.shape[1] == size, (
        "`svd` and `polar` take a 2 x 2 or 3 x 3 matrix"
    )
    scale = np.abs(columns).max()
    scaled, axes = columns / (scale if scale > 0 else 1), np.eye(size, dtype=columns.dtype)
    u, s, v = _svd2(scaled, axes) if size == 2 else _svd3(scaled, axes)
    return u, s * scale, v


def polar(m: HostArray) -> tuple[HostArray, HostArray]:
    """The rotation `R` and the symmetric `S` with `m = R @ S`, for a 2 x 2 or 3 x 3 matrix."""
    u, s, v = svd(m)
    rotation, stretch = np.outer(u[:, 0], v[:, 0]), s[0] * np.outer(v[:, 0], v[:, 0])
    for k in (1, 2)[: len(s) - 1]:
        rotation = rotation + np.outer(u[:, k], v[:, k])
        stretch = stretch + s[k] * np.outer(v[:, k], v[:, k])
    return rotation, stretch


def quat_from_axis_angle(axis: HostArray, angle: Any) -> HostArray:
    """The turn by `angle` radians about an axis of length 1."""
    x, y, z = axis * sin(angle / 2)
    return vec(x, y, z, cos(angle / 2))


def quat_multiply(p: HostArray, q: HostArray) -> HostArray:
    """The turn by `q` and then by `p`."""
    x, y, z = p[3] * q[:3] + q[3] * p[:3] + np.cross(p[:3], q[:3])
    return vec(x, y, z, p[3] * q[3] - _dot(p[:3], q[:3]))


def quat_conjugate(q: HostArray) -> HostArray:
    """The opposite turn."""
    return vec(-q[0], -q[1], -q[2], q[3])


def quat_rotate(q: HostArray, v: HostArray) -> HostArray:
    """The vector `v`, turned by a quaternion of length 1."""
    twice = 2 * np.cross(q[:3], v)
    turned: HostArray = v + q[3] * twice + np.cross(q[:3], twice)
    return turned


def quat_to_matrix(q: HostArray) -> HostArray:
    """The matrix of a quaternion of length 1."""
    x, y, z, w = q
    return mat(
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    )
