"""A virtual X screen: its keyboard, its mouse, and its text by OCR."""

import csv
import os
import re
import subprocess
import time

PATIENCE = 360
_ZOOM = 2  # tesseract wants letters larger than a screen's


def _letters(text):
    """OCR is unsure of spaces and punctuation."""
    return re.sub("[^a-z0-9]", "", text.lower())


class Screen:
    def __init__(self, folder):
        self._folder = folder
        # With Composite, photographs are black.
        options = ["-screen", "0", "1000x620x24", "-noreset", "-nolisten", "tcp", "-extension", "Composite"]
        self._server = subprocess.Popen(["Xvfb", "-displayfd", "1", *options], stdout=subprocess.PIPE)
        self.display = f":{int(self._server.stdout.readline())}"
        self._env = os.environ | {"DISPLAY": self.display, "OMP_THREAD_LIMIT": "1"}
        self._last = (None, [])

    def press(self, *keys):
        self._run("xdotool", "key", *keys)

    def type(self, text):
        self._run("xdotool", "type", "--", text)

    def enter(self, text=""):
        self.type(text)
        self.press("Return")

    def point_at(self, text):
        self._move(*self.wait_for(text))

    def click(self, text):
        self.wait_for(text)
        self.click_if_shown(text)

    def click_if_shown(self, text):
        for place in self._places(text)[-1:]:
            self._move(*place)
            self._run("xdotool", "click", "1")

    def wait_for(self, text):
        """Where its last occurrence begins."""
        self.wait_until(lambda: self.find(text), f"{text!r} never showed")
        return self._places(text)[-1]

    def wait_until_gone(self, text):
        self.wait_until(lambda: not self.find(text), f"{text!r} stayed")

    def find(self, text):
        picture = self._run("import", "-silent", "-window", "root", "-depth", "8", "pgm:-")
        if picture != self._last[0]:
            self._last = (picture, self._read(picture))
        return self._places(text)

    def photograph(self, name):
        self._run("import", "-silent", "-window", "root", path := self._folder / f"{name}.png")
        return path

    def close(self):
        self._server.terminate()
        self._server.communicate()

    def wait_until(self, condition, failure):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            words = " ".join(word for word, _ in self._last[1])
            assert time.monotonic() < deadline, f"{failure}; see {self.photograph('failure')}: {words}"
            time.sleep(0.3)

    def _move(self, x, y):
        self._run("xdotool", "mousemove", str(round(x / _ZOOM)), str(round(y / _ZOOM)))

    def _places(self, text):
        letters = [
            (letter, (left + (index + 0.5) * width / len(word), middle))
            for word, (left, width, middle) in self._last[1]
            for index, character in enumerate(word)
            for letter in _letters(character)
        ]
        page = "".join(letter for letter, _ in letters)
        return [letters[match.start()][1] for match in re.finditer(_letters(text), page)]

    def _read(self, picture):
        # A threshold that adapts finds grey text on grey as well as black on white.
        clear = self._run(
            "convert", "-", "-resize", f"{_ZOOM}00%", "-lat", "25x25-8%", "pgm:-", given=picture
        )
        table = self._run(
            "tesseract", "-", "-", "--psm", "11", "-c", "tessedit_do_invert=0", "tsv", given=clear
        )
        rows = csv.DictReader(table.decode().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
        return [(row["text"], _box(row)) for row in rows]

    def _run(self, *command, given=None):
        return subprocess.run(command, env=self._env, input=given, capture_output=True, check=True).stdout


def _box(row):
    return int(row["left"]), int(row["width"]), int(row["top"]) + int(row["height"]) / 2
