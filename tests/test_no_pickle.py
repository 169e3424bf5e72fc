import pytest
import torch

from edgeretina import ModelError
from edgeretina.training.checkpoint import load_checkpoint


@pytest.mark.parametrize("name", ["weights.pt", "weights.safetensors"])
def test_a_pickled_checkpoint_is_refused_and_never_run(tmp_path, name):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"weights": Marker()}, tmp_path / name)
    with pytest.raises(ModelError, match=name):
        load_checkpoint(tmp_path / name)
    assert not (tmp_path / "ran").exists()
