"""Phone frames and clips with known truth, made from table-top photographs."""

from edgeretina.simulate.clips import FRAME_RATE, demo_clip, handheld_scenes, sample_eye, sample_scene, scenes_at
from edgeretina.simulate.eye import Eye
from edgeretina.simulate.render import Shot, render
from edgeretina.simulate.rhythms import Rhythm, Rhythms, render_clip
from edgeretina.simulate.scene import Damage, Scene, View, random_close_up, random_framing, random_scene

__all__ = [
    "FRAME_RATE",
    "Damage",
    "Eye",
    "Rhythm",
    "Rhythms",
    "Scene",
    "Shot",
    "View",
    "demo_clip",
    "handheld_scenes",
    "random_close_up",
    "random_framing",
    "random_scene",
    "render",
    "render_clip",
    "sample_eye",
    "sample_scene",
    "scenes_at",
]
