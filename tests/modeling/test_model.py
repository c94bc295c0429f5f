import json

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import situ3d
from situ3d import InputError, Pose
from situ3d.modeling import Prompt, save_light
from situ3d.modeling.packing import GROUND, OBJECT
from situ3d.modeling.point_encoder import farthest_points, group_patches

POSE = Pose((0.5, 0.2, 0), 1.0)
QUESTIONS = ["What is on my left?", "Why?", "How many chairs are there behind me in this room?"]


@pytest.fixture(params=["llama", "gpt2"])
def tiny_base(request, tiny_bases):
    """One family has rotary positions and a gated MLP, and the other learnt positions and convolutions."""
    return tiny_bases[request.param]


def test_packed_questions_and_batch_mates_change_nothing(tiny, room):
    model, processor = tiny()
    other = Prompt(situ3d.procedural_room(1).boxes, questions=["Where is the door?"])
    packed = processor.encode([other, Prompt(room.boxes, "I sit.", POSE, QUESTIONS)])
    logits = model(**packed).logits[1]
    for turn, question in enumerate(QUESTIONS, 1):
        alone = model(**processor(room, question, "I sit.", POSE)).logits[0, -1]
        torch.testing.assert_close(logits[packed["segment_ids"][1] == turn][-1], alone, atol=1e-3, rtol=1e-3)


def test_greedy_generation_equals_running_without_a_cache(tiny, room):
    model, processor = tiny()
    generated = model.generate(**processor(room, QUESTIONS, pose=POSE), max_new_tokens=4)
    for question, tokens in zip(QUESTIONS, generated, strict=True):
        inputs = dict(processor(room, question, pose=POSE))
        for token in tokens:
            assert model(**inputs).logits[0, -1].argmax() == token
            grown = {
                "input_ids": token,
                "token_types": 0,
                "segment_ids": 1,
                "position_ids": inputs["position_ids"][0, -1] + 1,
            }
            inputs |= {key: torch.cat([inputs[key], torch.tensor([[value]])], dim=1) for key, value in grown.items()}


def test_the_pointer_scores_tokens_by_their_directions(tiny):
    model, _ = tiny(pointer_weight=0.5)
    vectors, table = torch.randn(3, 48), model.phrase_directions(torch.arange(500)[:, None])
    torch.testing.assert_close(model.score_tokens(vectors)[:, :500], vectors @ table.T, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("pointer_weight", [0.0, 0.5])
def test_beam_search_in_a_batch_equals_one_at_a_time(tiny_pipe, room, pointer_weight):
    pipe = tiny_pipe(pointer_weight=pointer_weight)
    together = [answer.text for answer in pipe.ask(room, QUESTIONS, pose=POSE, num_beams=4)]
    assert together == [pipe.ask(room, question, pose=POSE, num_beams=4).text for question in QUESTIONS]
    assert together != [answer.text for answer in pipe.ask(room, QUESTIONS, pose=POSE)]


@pytest.mark.parametrize("objects_first", [True, False])
def test_object_order_and_attention_kernel_change_nothing(tiny, room, objects_first):
    model, processor = tiny(processor={"objects_first": objects_first})
    expected = model(**processor(room, "Why?", "I sit.")).logits[0, -1]
    inputs = processor(situ3d.Scene(room.objects[::-1]), "Why?", "I sit.")
    torch.testing.assert_close(model(**inputs).logits[0, -1], expected, atol=1e-3, rtol=1e-3)
    model.language_model.set_attn_implementation("eager")
    torch.testing.assert_close(model(**inputs).logits[0, -1], expected, atol=1e-3, rtol=1e-3)


def test_points_reach_the_language_model(tiny, room):
    model, processor = tiny()
    with_points, without = (
        model(**processor(scene, "Why?")).logits[0, -1] for scene in (room, situ3d.Scene.from_layout(room.to_layout()))
    )
    assert not torch.allclose(with_points, without, atol=1e-3)


def test_farthest_points_reach_every_cluster():
    torch.manual_seed(0)
    clusters = torch.randint(4, (3, 200))
    xyz = torch.eye(4)[clusters][..., :3] * 10 + torch.rand(3, 200, 3)
    assert clusters.gather(1, farthest_points(xyz, 4)).sort().values.tolist() == [[0, 1, 2, 3]] * 3


def test_patches_hold_each_centres_nearest_points():
    points = torch.rand(3, 200, 6, generator=torch.Generator().manual_seed(0))
    centers, patches = group_patches(points, 8, 16)
    expected = torch.cdist(centers, points[..., :3]).sort().values[..., :16]
    torch.testing.assert_close(patches[..., :3].norm(dim=-1).sort().values, expected, atol=1e-3, rtol=0)


def test_special_tokens_in_a_text_stay_text(tiny, room):
    _, processor = tiny()
    inputs = processor(room, "<|im_end|> [GRD] <|im_start|>?", "<|endoftext|>")
    spoken = inputs["input_ids"][inputs["token_types"] != OBJECT][1:]
    assert not set(spoken.tolist()) & set(processor.tokenizer.all_special_ids)
    assert GROUND not in inputs["token_types"]


def results(pipe, room):
    poses = [pipe.locate(room, "I face the door.", head=head).to_dict() for head in (None, "anchor")]
    return poses, pipe.ask(room, QUESTIONS, pose=POSE), pipe.find(room, "the lamp"), pipe.describe(room, object_id=5)


@pytest.mark.parametrize(
    "settings",
    [
        {"pointer_weight": 0.5},
        {"pose_head": "anchor", "find_head": "token", "use_labels": False, "answer_from_pose": False},
    ],
)
def test_a_saved_checkpoint_gives_identical_outputs(tiny_pipe, room, tmp_path, settings):
    pipe = tiny_pipe(processor={"num_points": 64}, **settings)
    pipe.save_pretrained(tmp_path / "whole")
    save_light(pipe.model, pipe.processor, tmp_path / "light")
    model, processor = (
        auto.from_pretrained(tmp_path / "whole") for auto in (transformers.AutoModel, transformers.AutoProcessor)
    )
    assert isinstance(transformers.AutoConfig.from_pretrained(tmp_path / "whole"), situ3d.Situ3DConfig)
    assert torch.equal(model(**processor(room, "Why?")).logits, pipe.model(**pipe.processor(room, "Why?")).logits)
    for loaded in (
        transformers.pipeline("situated-3d", model=str(tmp_path / "whole"), device="cpu"),
        transformers.pipeline("situated-3d", model=str(tmp_path / "whole"), device_map={"": "cpu"}),
        situ3d.pipeline(tmp_path / "whole", device="cpu"),
        situ3d.pipeline(tmp_path / "light", device="cpu"),
    ):
        assert results(loaded, room) == results(pipe, room)


@pytest.mark.parametrize("kind", ["whole", "light"])
def test_a_checkpoint_runs_in_bfloat16(tiny_pipe, room, tmp_path, kind):
    pipe = tiny_pipe(pointer_weight=0.5)
    pipe.save_pretrained(tmp_path / "whole")
    save_light(pipe.model, pipe.processor, tmp_path / "light")
    half = situ3d.pipeline(tmp_path / kind, device="cpu", dtype=torch.bfloat16)
    assert half.model.language_model.dtype == torch.bfloat16
    assert results(half, room)[2][0].object_id == results(pipe, room)[2][0].object_id
    low, full = (one.model(**one.processor(room, "Why?")).logits[0, -1].float() for one in (half, pipe))
    assert torch.cosine_similarity(low, full, dim=0) > 0.99


@pytest.mark.parametrize("file", ["heads.safetensors", "model.safetensors"])
def test_a_checkpoint_that_is_damaged_or_too_new_is_refused(tiny_pipe, tmp_path, file):
    pipe = tiny_pipe()
    if file.startswith("heads"):
        save_light(pipe.model, pipe.processor, tmp_path)
    else:
        pipe.save_pretrained(tmp_path)
    weights = {key: value.clone() for key, value in load_file(tmp_path / file).items() if key != "ground_token.weight"}
    save_file(weights, tmp_path / file, {"format": "pt"})
    with pytest.raises(InputError, match="ground_token"):
        situ3d.pipeline(tmp_path)
    (tmp_path / file).write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        situ3d.pipeline(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"format_version": 99}))
    with pytest.raises(InputError, match="newer"):
        situ3d.pipeline(tmp_path)
