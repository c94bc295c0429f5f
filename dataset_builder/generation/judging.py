"""A judge's scores for captions and questions, and the test of whether its scores mean anything."""

import re
from collections.abc import Sequence

from scipy.stats import binomtest

from ..view_dataset import CRITERIA
from .settings import BuildSettings
from .texts import STYLES, Texts, checked, fill
from .writers import Request, Writer

_MIN_WIN_RATE, _MAX_CHANCE = 0.75, 0.05


class Judge:
    def __init__(self, writer: Writer, prompts: dict[str, str], settings: BuildSettings) -> None:
        self.writer, self.prompts, self.settings = writer, prompts, settings

    def _prompt(self, name: str, texts: Texts, **values: str) -> str:
        return fill(self.prompts[name], labels=", ".join(texts.view.names) or "only walls and floor", **values)

    def _scores(self, prompts: Sequence[str]) -> list[float | None]:
        """None for a reply that holds no score."""
        replies = self.writer.write([Request(prompt, 12, score=True) for prompt in prompts], None)
        found = (re.search(r"(?<![\d.])[0-5](?:\.\d+)?(?!\d)", reply) for reply in replies)
        return [min(float(one[0]), 5) if one else None for one in found]

    def score_captions(self, own: Texts, views: Sequence[Texts]) -> list[float]:
        """Scores them, and says for each whether it beat that of the least alike view: 1, 0, or a half for a tie."""
        other = min(
            views, key=lambda one: (one is own, len({*one.view.names} & {*own.view.names}) / (len(one.view.names) + 1))
        )
        outcomes = []
        pairs = [(own.captions[style], other.captions[style].checked) for style in STYLES]
        texts = [text for caption, wrong in pairs for text in (caption.checked, wrong)]
        scores = self._scores([self._prompt("judge_caption", own, caption=text) for text in texts])
        for (caption, wrong), true, false in zip(pairs, scores[::2], scores[1::2], strict=True):
            caption.score = true
            if caption.checked and wrong and {*other.view.names} != {*own.view.names}:
                outcomes.append(0.5 if true is None or false is None or true == false else float(true > false))
        return outcomes

    def trusted(self, outcomes: Sequence[float]) -> bool:
        if self.settings.trust_judge != "if-able":
            return self.settings.trust_judge == "always"
        wins, losses = outcomes.count(1), outcomes.count(0)
        clear = wins and binomtest(wins, wins + losses, alternative="greater").pvalue < _MAX_CHANCE
        return bool(clear and sum(outcomes) / len(outcomes) >= _MIN_WIN_RATE)

    def refine(self, texts: Texts) -> None:
        captions = {style: caption for style, caption in texts.captions.items() if caption.checked}
        requests = [
            Request(self._prompt("refine", texts, caption=caption.checked), STYLES[style] + 30)
            for style, caption in captions.items()
        ]
        for caption, reply in zip(captions.values(), self.writer.write(requests, None), strict=True):
            caption.refined = checked(reply, texts.view.things) or None
        refined = [caption for caption in captions.values() if caption.refined]
        scores = self._scores([self._prompt("judge_caption", texts, caption=one.refined or "") for one in refined])
        for caption, score in zip(refined, scores, strict=True):
            caption.refined_score = score

    def rank_questions(self, texts: Texts) -> None:
        questions = [one for one in texts.questions if not one.dropped]
        prompts = [
            self._prompt("judge_question", texts, question=one.question, answer=one.answer, criterion=criterion)
            for one in questions
            for criterion in CRITERIA
        ]
        scores = iter(self._scores(prompts))
        for one in questions:
            one.scores = {criterion: next(scores) for criterion in CRITERIA}
            known = [score for score in one.scores.values() if score is not None]
            if known and sum(known) / len(known) < self.settings.min_question_score:
                one.dropped = "low score"
