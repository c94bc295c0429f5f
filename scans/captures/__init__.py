"""Posed RGB-D frames: one reader a format, and their fusion into a mesh."""

from .capture import Capture, Frame, Picture
from .finding import find_capture
from .fusion import fuse

__all__ = ["Capture", "Frame", "Picture", "find_capture", "fuse"]
