"""Files to scenes, and procedural rooms."""

from .loading import load_scene, load_scenes
from .procedural import ROOM_TYPES, demo_room, procedural_room

__all__ = ["ROOM_TYPES", "demo_room", "load_scene", "load_scenes", "procedural_room"]
