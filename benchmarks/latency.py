"""Times the bundled checkpoint on two cores, beside the stock route through transformers with the same weights.

Run `python benchmarks/latency.py [ROOM ...]`. With no room it takes the demo room and a flat of six rooms.
"""

import resource
import subprocess
import sys
import tempfile
import warnings
from dataclasses import replace

import torch
from timing import median_seconds

import situ3d

SITUATIONS = ["I am sitting on the couch.", "I face the door, with a window on my left.", "I am working at the desk."]
QUESTIONS = [
    template.format(name)
    for name in ("chair", "door", "lamp", "table", "window", "bed", "plant", "desk")
    for template in (
        "Which way is the {}?",
        "Is there a {} on my left?",
        "Can I see the {}?",
        "What is next to the {}?",
    )
]


def flat(rooms: int) -> situ3d.Scene:
    parts = [situ3d.procedural_room(n).moved(0, (6.5 * (n % 3), 6.5 * (n // 3), 0)) for n in range(rooms)]
    return situ3d.Scene([replace(o, id=n) for n, o in enumerate(o for part in parts for o in part.objects)], "flat")


def stock_answer(pipe: situ3d.Situ3DPipeline, room: situ3d.Scene, question: str, tokens: int) -> None:
    """The same language model, given the room as one full text prompt and made to write as many tokens."""
    listed = "; ".join(f"{o.label} {o.center[0]:.1f} {o.center[1]:.1f}" for o in room.objects)
    inputs = pipe.processor.tokenizer(f"{listed}\n{SITUATIONS[0]}\n{question}", return_tensors="pt")
    pipe.model.language_model.generate(**inputs, min_new_tokens=tokens, max_new_tokens=tokens, do_sample=False)


def report(pipe: situ3d.Situ3DPipeline, room: situ3d.Scene) -> None:
    def ask(question: str | list[str]) -> None:
        pipe.ask(room, question, situation=SITUATIONS[0])

    ask(QUESTIONS[0])
    locate = median_seconds(lambda text: pipe.locate(room, text), SITUATIONS * 3)
    anchor = median_seconds(lambda text: pipe.locate(room, text, head="anchor"), SITUATIONS)
    find = median_seconds(lambda text: pipe.find(room, text), ["the chair by the window"] * 5)
    one, many = median_seconds(ask, QUESTIONS[:8]), median_seconds(ask, [QUESTIONS] * 3)
    stock = median_seconds(lambda question: stock_answer(pipe, room, question, 2), QUESTIONS[:5])
    print(f"{room.id}, {len(room.objects)} objects")
    print(f"  locate        {locate:6.3f} s  {anchor / locate:5.1f} times as fast as the anchor head")
    print(f"  find          {find:6.3f} s")
    print(f"  1 question    {one:6.3f} s  {stock / one:5.1f} times as fast as a text prompt (ours includes locating)")
    print(f"  32 questions  {many:6.3f} s  {32 * stock / many:5.1f} times as fast as 32 text prompts")


def main() -> None:
    torch.set_num_threads(2)
    warnings.simplefilter("ignore", situ3d.LargeRoomWarning)
    pipe = situ3d.pipeline(device="cpu")
    rooms = [situ3d.load_scene(path) for path in sys.argv[1:]] or [situ3d.demo_room(), flat(6)]
    for room in rooms:
        pipe.ask(room, QUESTIONS[0], situation=SITUATIONS[0])
    unit = 1e9 if sys.platform == "darwin" else 1e9 / 1024
    print(f"peak memory, loading and answering: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit:.2f} GB")
    for room in rooms:
        report(pipe, room)

    def cold(*arguments: str) -> float:
        command = [sys.executable, *arguments]
        return median_seconds(lambda _: subprocess.run(command, check=True, capture_output=True), range(3))

    with tempfile.TemporaryDirectory() as folder:
        rooms[0].save(f"{folder}/room.json")
        locate = cold("-m", "situ3d_cli", "locate", f"{folder}/room.json", SITUATIONS[0])
    imported = cold("-c", "from transformers import LlamaForCausalLM")
    print(f"situ3d --help   {cold('-m', 'situ3d_cli', '--help'):6.3f} s")
    print(f"situ3d locate   {locate:6.3f} s  {locate / imported:5.1f} times the import of a transformers model")


if __name__ == "__main__":
    main()
