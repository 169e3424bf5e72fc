from dataclasses import replace

import pytest

from edgeretina.errors import InputError
from edgeretina.evaluation.data_sets import read_data_set
from edgeretina.evaluation.index import Row

PUBLISHED = {
    ("DRIVE", "train", "21"): {
        "image": "training/images/21_training.tif",
        "field": "training/mask/21_training_mask.gif",
        "vessels": "training/1st_manual/21_manual1.gif",
    },
    ("RITE", "test", "01"): {
        "image": "AV_groundTruth/test/images/01_test.tif",
        "vessels": "AV_groundTruth/test/vessel/01_test.png",
        "artery_vein": "AV_groundTruth/test/av/01_test.png",
    },
    ("CHASE_DB1", "test", "05"): {
        "image": "Image_05L.jpg",
        "vessels": "Image_05L_1stHO.png",
        "second_observer": "Image_05L_2ndHO.png",
    },
    ("STARE", "train", "im0139"): {
        "image": "stare-images/im0139.ppm.gz",
        "vessels": "labels-ah/im0139.ah.ppm",
        "second_observer": "labels-vk/im0139.vk.ppm.gz",
    },
    ("HRF", "test", "06_dr"): {
        "image": "images/06_dr.JPG",
        "field": "mask/06_dr_mask.tif",
        "vessels": "manual1/06_dr.tif",
    },
}


@pytest.mark.parametrize(("identity", "names"), PUBLISHED.items())
def test_a_set_is_read_as_published(tmp_path, identity, names):
    files = {column: tmp_path / "my [data]" / name for column, name in names.items()}
    for file in files.values():
        file.parent.mkdir(parents=True, exist_ok=True)
        for name in (file.name, f"._{file.name}", f"{file.name}.bak"):
            file.with_name(name).touch()
    assert read_data_set(tmp_path / "my [data]") == [Row(*identity, **files)]


def test_a_label_without_its_photograph_is_named(tmp_path):
    (tmp_path / "Image_01L_1stHO.png").touch()
    with pytest.raises(InputError, match=r"Image_01L_1stHO\.png has no photograph"):
        read_data_set(tmp_path)


def test_an_unknown_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="Write an index CSV"):
        read_data_set(tmp_path)


def test_folders_give_the_rows_and_splits_of_the_research_index(shared_data):
    listed = read_data_set(shared_data)
    drive = [row for row in listed if row.set == "DRIVE"]
    assert set(read_data_set(shared_data / "DRIVE")) == {replace(row, artery_vein=None, disc=None) for row in drive}
    rite = {(row.split, row.image.resolve(), row.artery_vein) for row in read_data_set(shared_data / "RITE")}
    assert rite == {(row.split, row.image.resolve(), row.artery_vein) for row in drive}
    for name in ("CHASE_DB1", "STARE", "HRF"):
        assert set(read_data_set(shared_data / name)) == {row for row in listed if row.set == name}
