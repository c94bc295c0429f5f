"""The commands and their options."""

import argparse
import json
import sys
from collections.abc import Sequence
from typing import NoReturn

BENCHMARKS = (
    "sqa3d",
    "sqa3d-localization",
    "scanqa",
    "scan2cap",
    "scanrefer",
    "view2cap",
    "viewqa",
    "situation-checks",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be a positive whole number, got {text!r}")
    return int(text)


def _frame_options(group: argparse._ActionsContainer) -> None:
    group.add_argument("--up", metavar="AXIS", help="such as y, -z or 0,0.9,0.4 (default: found)")
    group.add_argument("--scale", metavar="UNIT", help="m, cm, mm, in, ft or the metres in a unit (default: found)")


def _scan_options(sub: argparse.ArgumentParser) -> None:
    _frame_options(group := sub.add_argument_group("reading a scan"))
    group.add_argument("--instances", metavar="FILE", help="a detector's predictions in the ScanNet benchmark's layout")
    group.add_argument("--vocabulary", metavar="NAMES", help="names to choose among: a file of them, or with commas")
    group.add_argument("--segment", action="store_true", help="find the objects even if the scan has its own")


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    words = list(sys.argv[1:] if argv is None else argv)
    if "--up" in words[:-1]:  # argparse would take "-y" for an option.
        place = words.index("--up")
        words[place : place + 2] = [f"--up={words[place + 1]}"]
    return build_parser().parse_args(words)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="situ3d", description="Find your pose in a room from a sentence, and answer from there.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *, room: bool = True, model: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        sub.add_argument("--json", action="store_true", help="print one JSON value on stdout, and all else on stderr")
        if room:
            sub.add_argument(
                "room", metavar="ROOM", help="a layout, a mesh, a point cloud, a scan's folder or a capture"
            )
            _scan_options(sub)
            sub.add_argument("--plot", metavar="FILE", help="draw the room from above (.png, .jpg, .svg or .pdf)")
        if model:
            sub.add_argument("--model", help="a checkpoint's folder or Hub id (default: the bundled situ3d-135m)")
            sub.add_argument("--device", help="such as cpu or cuda (default: a CUDA GPU if there is one)")
        return sub

    def place(sub: argparse._ActionsContainer) -> None:
        sub.add_argument("--situation", metavar="TEXT", help="where you are, in words")
        sub.add_argument(
            "--pose", nargs=3, type=float, metavar=("X", "Y", "DEGREES"), help="where you are, in the room's frame"
        )

    def head(sub: argparse.ArgumentParser) -> None:
        sub.add_argument("--head", choices=("field", "anchor"), help="the pose field, or the paper's anchor head")

    demo = command("demo", "locate, ask and draw in a built-in room", room=False)
    demo.add_argument("--plot", metavar="FILE", default="situ3d-demo.png", help="the picture (default: %(default)s)")

    locate = command("locate", "find the pose that a sentence describes")
    locate.add_argument("text", metavar="TEXT")
    head(locate)

    ask = command("ask", "answer a question, from where you are")
    ask.add_argument("question", metavar="QUESTION")
    place(ask)

    describe = command("describe", "describe what is in view, or one object")
    subject = describe.add_mutually_exclusive_group()
    place(subject)
    subject.add_argument(
        "--object", "--object-id", dest="object_id", type=int, metavar="ID", help="the object to describe"
    )
    describe.add_argument("--detailed", action="store_true", help="add colours and distances to a view's description")

    find = command("find", "find the object that a phrase describes")
    find.add_argument("text", metavar="TEXT")
    find.add_argument("--top", type=_positive, default=5, metavar="N", help="how many to list (default: %(default)s)")

    command("objects", "list a room's objects; with --json, as a layout that can be edited and loaded", model=False)

    view = command("view", "open a room, a built data set or a saved evaluation in the browser", room=False)
    view.add_argument("room", nargs="?", metavar="ROOM", help="or such a folder (default: the demo room)")
    view.add_argument("--port", type=_positive, metavar="N", help="on 127.0.0.1 (default: 8080, or the next free one)")
    _scan_options(view)

    train = command("train", "run a recipe's stages, or resume them", room=False, model=False)
    train.add_argument("recipe", metavar="RECIPE", help="a YAML file, or a built-in recipe's name")
    train.add_argument("--data", default=".", metavar="DIR", help="the folder that the recipe's paths are relative to")
    train.add_argument("--out", metavar="DIR", help="where checkpoints go (default: runs/ and the recipe's name)")
    train.add_argument("--until", metavar="STAGE", help="stop after this stage")
    train.add_argument("--device", choices=("cpu", "cuda"), help="default: a CUDA GPU if there is one")
    train.add_argument("--workers", type=_positive, metavar="N", help="processes that prepare batches")

    build = command("build", "make View2Cap and ViewQA from RGB-D walks, or resume", room=False, model=False)
    build.add_argument("captures", nargs="+", metavar="CAPTURE", help="a capture, or a mesh to render a walk through")
    build.add_argument("--out", required=True, metavar="DIR")
    build.add_argument("--config", metavar="FILE", help="settings in YAML, or 'paper'")
    build.add_argument("--max-views", type=_positive, metavar="N", help="a capture (default: 80)")
    build.add_argument("--labels", metavar="PATH", help="a layout with the true objects, or a folder of them")
    build.add_argument("--prompts", metavar="DIR", help="text files that replace the built-in prompts")
    build.add_argument("--pictures", action="store_true", default=None, help="put the views' pictures in the data set")
    for prefix, role in (("", "writes"), ("judge-", "judges")):
        build.add_argument(f"--{prefix}model", metavar="NAME", help=f"the model that {role}")
        build.add_argument(f"--{prefix}endpoint", metavar="URL", help="the OpenAI-style server that runs it")
    build.add_argument("--workers", type=_positive, default=1, metavar="N", help="captures built at once")
    build.add_argument("--executor", choices=("local", "slurm", "ray"), default="local")
    build.add_argument("--executor-options", type=json.loads, metavar="JSON", help="for datatrove's executor")
    _frame_options(build)

    stats = command("stats", "report on a built data set, with plots and sample views", room=False, model=False)
    stats.add_argument("dataset", metavar="DIR")
    stats.add_argument("--out", metavar="FILE", help="the page to write (default: stats.html in DIR)")

    push = command("push", "publish a checkpoint, a data set or a metric, with its card", room=False, model=False)
    push.add_argument("source", metavar="DIR", help="its folder, or situ3d-135m, or a metric's name")
    push.add_argument("repo_id", metavar="REPO_ID")
    push.add_argument("--public", action="store_true", help="a new repository is private unless this is given")
    push.add_argument("--report", action="append", default=[], metavar="FILE", help="a report.json for the card")

    derive = command("derive", "write view2cap and viewqa examples from the geometry of rooms", room=False, model=False)
    derive.add_argument("--scenes", required=True, metavar="DIR", help="a folder of layouts or of ScanNet scans")
    derive.add_argument("--scans", required=True, metavar="FILE", help="the scans to use, one name a line")
    derive.add_argument("--out", required=True, metavar="DIR")
    derive.add_argument("--split", default="val", metavar="NAME", help="names the files (default: %(default)s)")
    derive.add_argument("--views", type=_positive, default=4, metavar="N", help="a room (default: %(default)s)")

    evaluate = command("evaluate", "score a model, or a file of predictions, on a benchmark", room=False)
    evaluate.add_argument("benchmark", choices=BENCHMARKS, metavar="BENCHMARK", help=", ".join(BENCHMARKS))
    evaluate.add_argument("--data", required=True, metavar="DIR", help="the benchmark's files, as downloaded")
    evaluate.add_argument("--split", default="val", metavar="NAME", help="default: %(default)s")
    evaluate.add_argument("--scenes", metavar="DIR", help="the model's rooms: a folder of layouts or of ScanNet scans")
    evaluate.add_argument("--instances", metavar="DIR", help="a detector's masks for those scans, such as Mask3D's")
    evaluate.add_argument(
        "--annotated", metavar="DIR", help="rooms with the true boxes, when --scenes holds detected ones"
    )
    evaluate.add_argument("--predictions", metavar="FILE", help="score this saved output in place of a model")
    evaluate.add_argument("--protocol", metavar="NAME", help="official, leo or chat-scene, where they differ")
    evaluate.add_argument("--scans", metavar="FILE", help="score only the scans that this file lists")
    evaluate.add_argument("--skip-scans", metavar="FILE", help="leave out the scans that this file lists")
    evaluate.add_argument("--limit", type=_positive, metavar="N", help="score a seeded sample of N examples")
    evaluate.add_argument("--seed", type=int, default=0, help="of the sample and the intervals (default: %(default)s)")
    evaluate.add_argument(
        "--answer-from",
        choices=("found", "true", "text", "nothing"),
        default="found",
        help="the found pose (default), the annotated one, the situation's text alone, or the room alone",
    )
    evaluate.add_argument("--no-wrong-room", action="store_true", help="skip the second run, with the wrong rooms")
    evaluate.add_argument("--out", metavar="DIR", help="where predictions and the report go (default: under runs/)")
    head(evaluate)
    return parser
