"""Times CIDEr, BLEU-4 and ROUGE-L from raw text, beside pycocoevalcap (which needs Java).

Run `python benchmarks/caption_metrics.py [SCANREFER_FOLDER]`. With no folder the texts are derived descriptions.
"""

import sys
from random import Random

import evaluate
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer
from timing import median_seconds

import situ3d
from situ3d.dataset_builder import derive_examples, read_scanrefer
from situ3d.eval import metric_path

Texts = tuple[list[str], list[list[str]]]


def coco(texts: Texts) -> None:
    groups = (texts[1], [[text] for text in texts[0]])
    tokens = [
        PTBTokenizer().tokenize({i: [{"caption": t} for t in group] for i, group in enumerate(g)}) for g in groups
    ]
    Cider().compute_score(*tokens)
    Bleu().compute_score(*tokens, verbose=0)
    Rouge().compute_score(*tokens)


def main() -> None:
    rng, modules = Random(0), [evaluate.load(metric_path(name)) for name in ("cider", "bleu4", "rouge_l")]
    if sys.argv[1:]:
        pool = [example.text for example in read_scanrefer(sys.argv[1], "val")]
    else:
        rooms = [situ3d.procedural_room(seed).boxes for seed in range(100)]
        pool = [derive_examples(boxes, "find", rng)[0].text for boxes in rooms * 30]

    def text() -> str:
        """Halves of two texts, so that more rows bring new texts and not repeats."""
        first, second = (rng.choice(pool).split() for _ in range(2))
        return " ".join(first[: len(first) // 2] + second[len(second) // 2 :])

    def ours(texts: Texts) -> None:
        for module in modules:
            module.compute(predictions=texts[0], references=texts[1])

    seconds = []
    for rows in (1000, 10000):
        # Each repeat has texts of its own, so that nothing is left over from the one before.
        samples = [([text() for _ in range(rows)], [[text() for _ in range(5)] for _ in range(rows)]) for _ in range(3)]
        seconds.append(median_seconds(ours, samples))
        print(f"{rows} rows: {seconds[-1]:.2f} s, {median_seconds(coco, samples[:1]) / seconds[-1]:.1f} times as fast")
    print(f"ten times the rows cost {seconds[1] / seconds[0]:.1f} times the time")


if __name__ == "__main__":
    main()
