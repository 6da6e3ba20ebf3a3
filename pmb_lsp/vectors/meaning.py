"""A model's vectors, measured from the middle of ordinary talk about code.

Any two programming requests are close in a general model's eyes, and some models put every text close to
every other. Taking that shared part away leaves the subject, on a scale that differs less between models.
"""

from typing import NamedTuple

import numpy as np

from pmb_lsp.vectors.encoders import Encoder, Vector
from pmb_lsp.vectors.matrix import Cosines

_ORDINARY = (
    "Add a new feature to the application",
    "Fix the bug in this function",
    "Refactor this code to make it simpler",
    "Write tests for the module",
    "Explain how this works",
    "Update the documentation",
    "Rename the variable and remove the unused file",
    "Why does the script fail with an error?",
    "Change the button on the page",
    "Create a class that processes the data",
    "Always follow the project's conventions",
    "Do not use this method; use the other one instead",
    "Run the command and check the result",
    "Show a list of the items to the user",
    "The value must be set in the configuration",
    "Can you help me with this?",
)
_SMALL_TALK = ("ok", "thank you", "yes, please go ahead", "great, that looks good", "hello")
_SMALL_TALK_COSINE = 0.6


class Closeness(NamedTuple):
    """What the model makes of a query."""

    cosines: Cosines
    small_talk: bool = False
    model: str = ""  # its name


class Meaning:
    def __init__(self, encode: Encoder) -> None:
        self.encode = encode
        self._middle = np.mean([encode(text) for text in _ORDINARY], axis=0)
        self._small_talk = self.centred(np.array([encode(text) for text in _SMALL_TALK]))

    def centred(self, vectors: Vector) -> Vector:
        moved = vectors - self._middle
        return np.asarray(moved / np.linalg.norm(moved, axis=-1, keepdims=True), np.float32)

    def is_small_talk(self, centred: Vector) -> bool:
        return bool((self._small_talk @ centred).max() > _SMALL_TALK_COSINE)
