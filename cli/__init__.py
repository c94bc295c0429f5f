"""The `situ3d` command. It parses its arguments before anything heavy is imported."""

import contextlib
import gc
import json
import os
import sys
import warnings
from collections.abc import Sequence

from .arguments import parse_arguments


def main(argv: Sequence[str] | None = None) -> int:
    args = parse_arguments(argv)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
    try:
        # Stdout is for the result alone, whatever a library prints.
        with contextlib.redirect_stdout(sys.stderr), warnings.catch_warnings():
            gc.disable()  # The imports make a million objects that live to the end, and walking them takes a second.
            from situ3d import InputError

            from . import commands

            gc.freeze()
            gc.enable()
            warnings.showwarning = lambda message, *_, **__: print(f"situ3d: note: {message}", file=sys.stderr)
            try:
                value, text = getattr(commands, args.command)(args)
            except (InputError, OSError) as error:
                print(f"situ3d: {' '.join(str(error).split())}", file=sys.stderr)
                return 2
    except KeyboardInterrupt:
        return 130
    try:
        print(json.dumps(value) if args.json else text, flush=True)
    except BrokenPipeError:  # Whatever read it, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
