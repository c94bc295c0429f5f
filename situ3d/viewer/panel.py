"""Text on the page, which is always shown as text; and what every tab's actions go through."""

import html
import logging
from collections.abc import Callable
from typing import Any

from ..modeling import InputError

_STYLE = "padding:2px 12px 6px;font-size:14px;line-height:1.4;overflow-wrap:anywhere"


class Note:
    def __init__(self, gui: Any, name: str) -> None:
        self._handle, self._name = gui.add_html(""), name

    def show(self, *lines: str | tuple[str, str], color: str = "inherit") -> None:
        """Each line is a text, or a heading and a text."""
        pairs = (("", line) if isinstance(line, str) else line for line in lines)
        body = "".join(
            f'<p style="margin:4px 0"><b>{html.escape(head)}</b> {html.escape(text)}</p>' for head, text in pairs
        )
        self._handle.content = f'<div id="{self._name}" style="{_STYLE};color:{color}">{body}</div>' if lines else ""


class Tab:
    def __init__(self, client: Any) -> None:
        self.client, self.gui = client, client.gui
        self._progress = client.gui.add_progress_bar(0, animated=True)  # Always there, so that no button moves.
        self._error = Note(self.gui, "error")

    def action(self, work: Callable[[Any], object]) -> Callable[[Any], None]:
        """A callback that shows progress while it works, and an error in place of raising it."""

        def run(event: Any) -> None:
            self._progress.value = 100
            self._error.show()
            try:
                work(event)
            except Exception as error:
                if not isinstance(error, InputError):
                    logging.getLogger(__name__).exception("an action failed")
                self._error.show(str(error) or type(error).__name__, color="#c92a2a")
            finally:
                self._progress.value = 0

        return run

    def add_stepper(self, name: str, count: int, show: Callable[[int], None]) -> None:
        """Previous, next and a slider over `count` things, showing the first."""
        slider = self.gui.add_slider(name, 1, max(count, 2), 1, 1, disabled=count == 1)
        slider.on_update(self.action(lambda _: show(int(slider.value) - 1)))

        def step(event: Any) -> None:
            slider.value = (slider.value - 1 + (1 if event.target.value == "Next" else -1)) % count + 1

        self.gui.add_button_group("", ("Previous", "Next")).on_click(step)
