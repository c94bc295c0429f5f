from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from situ3d import InputError
from situ3d.modeling import create_model


@pytest.mark.parametrize("size", "blg")
def test_imported_blocks_give_what_timms_gave(tiny_base, tmp_path, size):
    fixture = load_file(Path(__file__).parent / "fixtures/uni3d.safetensors")
    state = {key[2:]: value for key, value in fixture.items() if key[0] == size}
    tokens, expected = state.pop("tokens"), state.pop("expected")
    released = {f"module.point_encoder.{key}": value for key, value in state.items()} | {"logit_scale": torch.ones(1)}
    torch.save({"module": released}, tmp_path / "model.pt")
    encoder = create_model(tiny_base, point_encoder=tmp_path / "model.pt")[0].point_encoder.eval()
    torch.testing.assert_close(encoder.norm(encoder.blocks(tokens)[:, 0]), expected)
    assert encoder(torch.rand(1, 1024, 6)).shape == (1, 4)


def test_a_file_that_holds_code_is_not_loaded(tiny_base, tmp_path):
    torch.save({"module": {}, "hook": Path("anything")}, tmp_path / "model.pt")
    with pytest.raises(InputError, match="more than weights"):
        create_model(tiny_base, point_encoder=tmp_path / "model.pt")


def test_a_frozen_encoder_reads_each_object_once_until_its_weights_change(tiny_pipe, room):
    from situ3d import Pose

    pipe, calls = tiny_pipe(), []
    pipe.model.point_encoder.register_forward_hook(lambda _, inputs, __: calls.append(len(inputs[0])))
    for yaw in (0, 1, 2.5):
        pipe.ask(room, "Why?", pose=Pose((0, yaw, 0), yaw))
    assert calls[0] == 20 and sum(calls) <= 24  # Rounding may give an object a second key.
    with torch.no_grad():
        pipe.model.point_encoder.cls.weight += 1
    pipe.ask(room, "Why?")
    assert calls[-1] == 20
