import json

import pytest

from relumax import InputError, load_identity


def identity_file(folder, image=1, size=1):
    hinge = {"weight": "1/2", "of": [[0, 0, "1"], [1, 1, "-1"]], "size": size}
    linear = [[0, 0, "1/2"], [1, 1, "1/2"]]
    document = {"n": 2, "generators": [[image, 0]], "linear": linear, "hinges": [hinge]}
    path = folder / "max2.json"
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("one", [1, "1", 1.0])
def test_whole_numbers_are_read(tmp_path, one):
    identity = load_identity(identity_file(tmp_path, one, one))
    assert identity.generators == ((1, 0),)
    assert identity.orbits[0].size == 1


@pytest.mark.parametrize("image", [0.5, True, "one", None])
def test_a_generator_holds_whole_numbers(tmp_path, image):
    path = identity_file(tmp_path, image=image)
    with pytest.raises(InputError, match="a generator is"):
        load_identity(path)


@pytest.mark.parametrize("size", [1.5, True, None])
def test_a_size_is_a_whole_number(tmp_path, size):
    path = identity_file(tmp_path, size=size)
    with pytest.raises(InputError, match='a "size" is'):
        load_identity(path)
