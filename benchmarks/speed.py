"""The table of speeds, as ratios from one run on two cores. Each baseline is the stock route with the same weights.

python benchmarks/speed.py [LAYOUT]      By default a procedural room of about 50 objects.
"""

import resource
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from random import Random

import torch
import torch.nn.functional as F
from timing import median_seconds

import situ3d
from situ3d.dataset_builder import derive_examples, pack_examples
from situ3d.model_cards import BUNDLED_CHECKPOINT
from situ3d.modeling import load_model
from situ3d.modeling.point_encoder import group_patches
from situ3d.trainers import InstructionTrainer, Situ3DTrainingConfig
from situ3d.trainers.rows import Row

SITUATIONS = ["I am sitting on the couch.", "I face the door, with a window on my left.", "I am working at the desk."]
NAMES = ("chair", "door", "lamp", "table", "window", "bed", "plant", "desk")
FORMS = ("Which way is the {}?", "Is there a {} on my left?", "Can I see the {}?", "What is next to the {}?")
QUESTIONS = [form.format(name) for name in NAMES for form in FORMS]


def side_by_side(rooms: list[situ3d.Scene], step: float, across: int) -> situ3d.Scene:
    parts = [room.moved(0, (step * (n % across), step * (n // across), 0)) for n, room in enumerate(rooms)]
    return situ3d.Scene([replace(item, id=n) for n, item in enumerate(item for part in parts for item in part.objects)])


def row(work: str, ours: float, baseline: float, target: str) -> None:
    print(f"| {work} | {ours:.3f} s | {baseline:.3f} s | {baseline / ours:.2f} | {target} |", flush=True)


@torch.no_grad()
def stock_answer(pipe: situ3d.Situ3DPipeline, room: situ3d.Scene, question: str, pose: situ3d.Pose) -> None:
    """One full prompt and transformers' own `generate`, which any setting beyond plain greedy decoding takes."""
    pipe.model.point_encoder._known.clear()
    pipe.model.generate(**pipe.processor(room, question, SITUATIONS[0], pose), use_cache=True)


def answering(pipe: situ3d.Situ3DPipeline, room: situ3d.Scene) -> None:
    poses = [situ3d.Pose(room.boxes.room_frame[0].position, yaw / 3) for yaw in range(12)]

    def ask(question: str | list[str], pose: situ3d.Pose) -> None:
        pipe.ask(room, question, situation=SITUATIONS[0], pose=pose)

    start = time.perf_counter()
    for question in QUESTIONS:
        stock_answer(pipe, room, question, poses[0])
    stock = time.perf_counter() - start
    row("32 questions about one room", median_seconds(lambda pose: ask(QUESTIONS, pose), poses[:3]), stock, "8")
    row(
        "One question, from the last pose",
        median_seconds(lambda text: ask(text, poses[0]), QUESTIONS[:12]),
        stock / 32,
        "2",
    )
    row(
        "One question, from a new pose",
        median_seconds(lambda n: ask(QUESTIONS[n], poses[n]), range(1, 12)),
        stock / 32,
        "2",
    )


class StockTrainer(InstructionTrainer):
    def compute_loss(self, model, inputs, **_):
        labels = inputs.pop("labels")
        model.point_encoder._known.clear()
        return F.cross_entropy(model(**inputs).logits[:, :-1].flatten(0, 1), labels[:, 1:].flatten())


def training(room: situ3d.Scene) -> None:
    rng, seconds = Random(0), []
    examples = [one for _ in range(12) for one in derive_examples(room.boxes, "ask", rng, questions=12)]
    for kind, packed, batch in ((InstructionTrainer, 12, 1), (StockTrainer, 1, 4)):
        rows = [Row(room.boxes, group) for group in pack_examples(examples, packed)][: 4 * batch]
        model, processor = load_model(BUNDLED_CHECKPOINT)
        with tempfile.TemporaryDirectory() as folder:
            quiet = {"save_strategy": "no", "disable_tqdm": True, "use_cpu": True, "train_pointer": False}
            trainer = kind(
                model, Situ3DTrainingConfig(folder, per_device_train_batch_size=batch, **quiet), rows, processor
            )
            trainer.pop_callback(type(trainer.callback_handler.callbacks[-1]))
            seconds.append(trainer.train().metrics["train_runtime"] / sum(len(one.examples) for one in rows))
    row("Training, an example", *seconds, "4")


def grouping() -> None:
    clouds = torch.rand(60, 1024, 6)
    together = median_seconds(lambda _: group_patches(clouds, 512, 64), range(3))
    apart = median_seconds(lambda _: [group_patches(cloud[None], 512, 64) for cloud in clouds], range(2))
    row("Sampling and grouping 60 objects of 1,024 points", together, apart, "3")


def main() -> None:
    torch.set_num_threads(2)
    warnings.simplefilter("ignore", situ3d.LargeRoomWarning)
    pipe = situ3d.pipeline(device="cpu")
    room = (
        situ3d.load_scene(sys.argv[1]) if sys.argv[1:] else side_by_side([*map(situ3d.procedural_room, (1, 2))], 6.5, 2)
    )
    pipe.ask(room, QUESTIONS[0], situation=SITUATIONS[0])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(f"{len(room.objects)} objects. Peak memory, loading and answering: {peak:.2f} GB\n")
    print("| Work | Ours | Baseline | Times as fast | Target |\n|---|---|---|---|---|")
    answering(pipe, room)
    flat = side_by_side([room] * 10, 2 * float(room.boxes.room_frame[1].max()), 4)
    alone, tenfold = (
        median_seconds(lambda text, at=at: pipe.locate(at, text), SITUATIONS * n) for at, n in ((room, 3), (flat, 1))
    )
    row("`locate`, against 50 ms", alone, 0.05, "1")
    row("`locate` in ten such rooms, against 15 times one", tenfold, 15 * alone, "1")
    grouping()
    training(room)

    def cold(*arguments: str) -> float:
        command = [sys.executable, *arguments]
        return median_seconds(lambda _: subprocess.run(command, check=True, capture_output=True), range(3))

    row("`situ3d --help`, against 0.3 s", cold("-m", "situ3d_cli", "--help"), 0.3, "1")
    with tempfile.TemporaryDirectory() as folder:
        room.save(f"{folder}/room.json")
        locate = cold("-m", "situ3d_cli", "locate", f"{folder}/room.json", SITUATIONS[0])
    row(
        "`situ3d locate` from cold, against an import of transformers' model classes",
        locate,
        cold("-c", "from transformers import LlamaForCausalLM"),
        "0.77",
    )


if __name__ == "__main__":
    main()
