"""Files to scenes, scans and captures, and procedural rooms."""

from .captures import Capture, Frame, Picture
from .loading import load_capture, load_scan, load_scene, load_scenes
from .procedural import ROOM_TYPES, demo_room, procedural_room
from .scan import Scan

__all__ = [
    "ROOM_TYPES",
    "Capture",
    "Frame",
    "Picture",
    "Scan",
    "demo_room",
    "load_capture",
    "load_scan",
    "load_scene",
    "load_scenes",
    "procedural_room",
]
