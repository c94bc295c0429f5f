import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from situ3d import InputError, procedural_room
from situ3d import dataset_builder as builder
from situ3d.dataset_builder import derived_questions
from situ3d.eval import BENCHMARKS, evaluate
from situ3d.eval import situation_checks as checks
from situ3d.eval.intervals import Resampler, Tally
from situ3d.scans import load_scenes
from situ3d_cli.arguments import BENCHMARKS as COMMAND_LINE_BENCHMARKS


@pytest.fixture(autouse=True)
def without_java(monkeypatch, tmp_path):
    """METEOR takes seconds to start each time, and has its own tests."""
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.fixture(scope="module")
def derived(tmp_path_factory):
    folder, scenes = tmp_path_factory.mktemp("derived"), {f"room{seed}": procedural_room(seed) for seed in range(4)}
    for name, scene in scenes.items():
        scene.save(folder / f"{name}.json")
    builder.write_derived_benchmarks(scenes, folder, views=3)
    return folder


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_the_command_line_offers_every_benchmark():
    assert tuple(BENCHMARKS) == COMMAND_LINE_BENCHMARKS


def test_a_published_models_answers_need_no_scenes_and_meteor_is_never_replaced(data, cli):
    code, out, _ = cli(
        "evaluate",
        "scanqa",
        "--data",
        data / "scanqa",
        "--predictions",
        data / "predictions/scanqa_dspnet.jsonl",
        "--json",
    )
    report = json.loads(out)
    match = report["scores"]["model"]["exact_match"]
    assert (code, report["protocol"], report["examples"], round(match["value"], 2)) == (0, "official", 4675, 23.47)
    assert match["low"] < match["value"] < match["high"]
    assert "meteor" not in report["scores"]["model"] and "Java" in report["unavailable"]["meteor"]


@pytest.mark.parametrize("name", [name for name in BENCHMARKS if name != "situation-checks"])
def test_the_bundled_checkpoint_runs_and_its_saved_predictions_score_the_same(name, pipe, derived, tmp_path, request):
    places = {"data": derived, "scenes": derived}
    if not name.startswith("view"):
        data = request.getfixturevalue("data")
        places = {"data": data, "scenes": data / "layouts/detected"}
    report = evaluate(name, model=pipe, limit=5, out=tmp_path / "run", **places)
    assert set(report.scores) == {"model", "baseline", "wrong_room", "gain_over_wrong_room"}
    assert json.loads((tmp_path / "run/report.json").read_text()) == report.to_dict()
    assert all(part in str(report) for part in ("A sample of 5", "objects: ", "pose: ", "baseline: ", "paper"))
    assert (
        evaluate(name, predictions=tmp_path / "run/predictions.jsonl", limit=5, **places).scores["model"]
        == report.scores["model"]
    )


def test_the_bundled_checkpoint_locates_far_better_than_its_baselines(pipe, data, tmp_path):
    scores = evaluate(
        "sqa3d-localization", data=data, scenes=data / "layouts/detected", model=pipe, limit=80, out=tmp_path
    ).scores
    assert scores["model"]["acc@1m"].low > max(scores[other]["acc@1m"].high for other in ("baseline", "wrong_room"))


def test_a_run_that_was_cut_short_resumes_without_repeating_a_room(pipe, derived, tmp_path, monkeypatch):
    options = {"data": derived, "scenes": derived, "model": pipe, "wrong_room": False, "out": tmp_path / "run"}
    report, saved = evaluate("viewqa", **options), tmp_path / "run/predictions.jsonl"
    whole, calls, ask = saved.read_bytes(), [], pipe.ask
    saved.write_bytes(whole[:-20])
    monkeypatch.setattr(pipe, "ask", lambda *args, **kwargs: calls.append(args) or ask(*args, **kwargs))
    assert evaluate("viewqa", **options) == report
    assert (len(calls), saved.read_bytes()) == (1, whole)
    with pytest.raises(InputError, match="another model, data or options"):
        evaluate("viewqa", answer_from="true", **options)


def test_bad_predictions_stop_the_run_and_an_empty_answer_is_wrong(derived, tmp_path):
    rows = [{"id": one.id, "prediction": one.answers[0]} for one in builder.read_examples(derived / "viewqa_val.jsonl")]

    def run(rows):
        return evaluate("viewqa", data=derived, predictions=write(tmp_path / "saved.jsonl", rows)).scores["model"]

    assert run(rows[::-1])["exact_match"].value == 100
    for empty in ("", None):
        assert run([rows[0] | {"prediction": empty}, *rows[1:]])["refined_exact_match"].value == pytest.approx(
            100 - 100 / len(rows)
        )
    for bad, cause in [
        (rows[2:], f"2 examples with no prediction .{rows[0]['id']}"),
        ([*rows, rows[3]], f"more than once: {rows[3]['id']}"),
        ([*rows, {"id": "stray", "prediction": "yes"}], "1 unknown ids .stray"),
        ([{"id": row["id"], "output": "yes"} for row in rows], "rows with no prediction"),
    ]:
        with pytest.raises(InputError, match=cause):
            run(bad)


def test_a_missing_scan_stops_the_run(derived, tmp_path):
    shutil.copyfile(derived / "room0.json", tmp_path / "room0.json")
    with pytest.raises(InputError, match="lacks 3 of the 4 scans needed: room1, room2, room3"):
        evaluate("viewqa", data=derived, scenes=tmp_path)


def test_true_poses_and_true_boxes_score_100(data, tmp_path):
    folder = data / "layouts/annotated"
    situations, references = builder.read_sqa3d_situations(data, "val"), builder.read_scanrefer(data, "val")
    scenes = load_scenes(folder, {one.scene_id for one in situations + references})
    poses = [{"id": one.id, **one.pose.to_dict()} for one in builder.place_poses(situations, scenes)]
    targets = [(one.id, scenes[one.scene_id].object(one.object_id)) for one in references]
    for name, rows in (
        ("sqa3d-localization", poses),
        ("scanrefer", [{"id": key, "box": o.center + o.size} for key, o in targets]),
    ):
        report = evaluate(name, data=data, scenes=folder, predictions=write(tmp_path / "true.jsonl", rows))
        assert {figure.value for figure in report.scores["model"].values()} == {100}


def test_scan2cap_counts_a_missed_box_as_an_empty_caption(tmp_path):
    texts = ["the red chair is by a door.", "a lamp stands on one desk.", "this sofa faces two windows."]
    described = [
        {"scene_id": f"s{n}", "object_id": "1", "object_name": "a_b", "ann_id": "0", "description": text}
        for n, text in enumerate(texts)
    ]
    (tmp_path / "ScanRefer_filtered_val.json").write_text(json.dumps(described))
    saved = write(
        tmp_path / "saved.jsonl",
        [{"id": f"s{n}|1|a b", "prediction": texts[n], "iou": iou} for n, iou in enumerate((0.9, 0.5, 0.3))],
    )
    for protocol, found in (("official", 1), ("leo", 2), ("chat-scene", 2)):
        scores = evaluate("scan2cap", data=tmp_path, predictions=saved, protocol=protocol).scores["model"]
        assert (scores["cider@0.25"].value, scores["cider@0.5"].value) == pytest.approx((1000, 1000 * found / 3))


def test_intervals_resample_scans_and_not_examples():
    right = np.repeat(np.arange(100) % 2, 50)
    by_scan = Resampler([str(n // 50) for n in range(5000)], 0).figure(Tally.mean(right))
    assert by_scan == pytest.approx((50, 50 - 1.96 * 5, 50 + 1.96 * 5), abs=1)
    assert Resampler(["one"] * 5000, 0).figure(Tally.mean(right)) == (50, None, None)


def test_the_situation_checks_use_wording_that_training_lacks_and_score_a_model(data, pipe, tmp_path):
    templates = Path(derived_questions.__file__).read_text()
    assert not [text for text in (*checks.WHAT_IS_THERE, *checks.WHICH_WAY, *checks.IS_IT_THERE) if text in templates]
    options = {"scenes": data / "layouts/detected", "model": pipe, "limit": 1, "out": tmp_path}
    scores = evaluate("situation-checks", data=data / "sqa3d", **options).scores
    assert scores["model"]["turn_which_way"].value > scores["baseline"]["turn_which_way"].value
    assert {"absent_no", "calibration_error", "described_in_view"} < scores["model"].keys()
