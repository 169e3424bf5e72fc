import gzip

import numpy as np
import pytest
from PIL import Image

from edgeretina.errors import InputError
from edgeretina.evaluation.index import Row, check_rows, read_artery_vein, read_image, read_index, read_mask

MASK = np.tri(6, 8, dtype=bool)
CLEAN = (
    "set,split,subject,image,vessels,disc_x,disc_y\n"
    "clinic,train,Zoë,images/a.png,masks/a.png,1.5,2\n"
    "clinic,test,Bo,images/b.png,,,\n"
)


@pytest.fixture
def read(tmp_path):
    for name in ("images/a.png", "images/b.png", "masks/a.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(MASK).save(tmp_path / name)

    def read(text):
        (tmp_path / "index.csv").write_bytes(text.encode())
        return read_index(tmp_path / "index.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Our images\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("images/a.png", "Images/A.PNG").replace("train", "Training").replace("disc_x", "Disc X"),
        CLEAN.replace("clinic,test", "Clinic,TEST").replace("1.5", "1.5E+00"),
        CLEAN.replace(",,,\n", "\n"),
        CLEAN.replace("disc_y\n", "disc_y,age,sex,notes\n"),
    ],
)
def test_an_index_reads_the_same_however_it_was_saved(read, tmp_path, text):
    assert read(text) == [
        Row("clinic", "train", "Zoë", tmp_path / "images/a.png", vessels=tmp_path / "masks/a.png", disc_xy=(1.5, 2)),
        Row("clinic", "test", "Bo", tmp_path / "images/b.png"),
    ]


def test_only_the_image_column_is_needed(read, tmp_path):
    assert read("image\nimages/a.png\n") == [Row(tmp_path.name, "train", "images/a.png", tmp_path / "images/a.png")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("b.png", "c.png", "line 3: there is no file .*c.png"),
        ("test", "tset", "line 3: unknown split 'tset'"),
        ("test", "", "line 3: unknown split ''"),
        ("vessels", "vesels", "line 1: unknown column 'vesels'. Did you mean 'vessels'"),
        ("subject", "vessels", "line 1: the column 'vessels' appears twice"),
        ("image,", "photo,", "line 1: there is no column 'image'"),
        ("Bo", "ZOË", "line 3: the subject 'ZOË' of clinic is in test here and in train on line 2"),
        ("b.png", "a.png", "line 3: the image .* is in test here and in train on line 2"),
        ("images/b.png", "", "line 3: the image cell is empty"),
        ("1.5", '"1,500"', "line 2: disc_x is '1,500'"),
        (",2\n", ",\n", "line 2: disc_y is ''"),
        ("1.5", "1,5", "line 2: more cells than columns"),
        ("Zoë", '"Zoë', "not valid CSV"),
        (CLEAN, "", "has no header"),
        (CLEAN, "image\n", "lists no images"),
    ],
)
def test_a_fault_is_named_with_its_line(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN.replace(old, new))


def test_many_faults_are_counted(read):
    with pytest.raises(InputError, match=r"line 11: .* And 5 more"):
        read("image\n" + "gone.png\n" * 15)


def test_another_encoding_is_refused(tmp_path):
    (tmp_path / "index.csv").write_text(CLEAN, "cp1252")
    with pytest.raises(InputError, match="Save it as 'CSV UTF-8'"):
        read_index(tmp_path / "index.csv")


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("bits.png", MASK),
        ("ones.png", MASK * np.uint8(1)),
        ("white.gif", MASK * np.uint8(255)),
        ("noisy.png", np.where(MASK, 240, 9).astype(np.uint8)),
        ("ones.tif", MASK * np.uint16(1)),
        ("deep.png", MASK * np.uint16(65535)),
        ("float.tif", MASK * np.float32(1)),
        ("red.png", MASK[..., None] * np.uint8([255, 0, 0])),
    ],
)
def test_a_mask_reads_the_same_however_it_was_stored(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    assert np.array_equal(read_mask(tmp_path / name), MASK)


@pytest.mark.parametrize(("reader", "message"), [(read_mask, "not a mask"), (read_artery_vein, "no red or blue")])
def test_class_numbers_are_not_read_as_an_empty_label(tmp_path, reader, message):
    Image.fromarray(np.uint8([[0, 1, 2]])).save(tmp_path / "classes.png")
    with pytest.raises(InputError, match=message):
        reader(tmp_path / "classes.png")


def test_artery_vein_colours(tmp_path):
    Image.fromarray(np.uint8([[[0, 0, 0], [1, 0, 0], [0, 0, 1], [0, 1, 0], [1, 1, 1]]]) * 255).save(tmp_path / "a.png")
    masks = read_artery_vein(tmp_path / "a.png")
    assert [np.flatnonzero(mask).tolist() for mask in masks] == [[1, 3], [2, 3], [4]]


def test_gzipped_files_are_read_up_to_a_limit(tmp_path, monkeypatch):
    Image.fromarray(MASK).convert("RGB").save(tmp_path / "a.ppm")
    (tmp_path / "a.ppm.gz").write_bytes(gzip.compress((tmp_path / "a.ppm").read_bytes()))
    assert np.array_equal(read_mask(tmp_path / "a.ppm.gz"), MASK)
    assert np.array_equal(read_image(tmp_path / "a.ppm.gz"), np.dstack([MASK * 255] * 3))
    monkeypatch.setattr("edgeretina.evaluation.index.MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="unpack it first"):
        read_mask(tmp_path / "a.ppm.gz")


@pytest.mark.parametrize("name", ["turned.jpg", "turned.png", "turned.tif"])
def test_labels_must_fit_the_upright_image(tmp_path, name):
    exif = Image.Exif()
    exif[274] = 6
    Image.new("RGB", (6, 8)).save(tmp_path / name, exif=exif)
    Image.fromarray(MASK).save(tmp_path / "upright.png")
    Image.fromarray(MASK.T).save(tmp_path / "stored.png")
    with pytest.raises(InputError, match=r"^\S*stored.png is 6×8, but its image .* is 8×6") as caught:
        check_rows([Row("", "", "", tmp_path / name, vessels=tmp_path / "upright.png", disc=tmp_path / "stored.png")])
    assert "upright.png" not in str(caught.value)


def test_rows_are_checked_from_headers_alone(tmp_path, retina):
    cut, empty = tmp_path / "cut.png", tmp_path / "empty.png"
    Image.fromarray(retina[:64]).save(cut)
    cut.write_bytes(cut.read_bytes()[:200])
    empty.touch()
    check_rows([Row("", "", "", cut, vessels=cut)])
    with pytest.raises(InputError, match=r"cut\.png cannot be read: .*truncated"):
        read_mask(cut)
    with pytest.raises(InputError, match=r"empty\.png is empty.* its disc cannot be at"):
        check_rows([Row("", "", "", empty), Row("", "", "", cut, disc_xy=(5, 65))])


def test_accents_match_however_they_are_composed(tmp_path):
    (tmp_path / "re\u0301tine.png").touch()
    (tmp_path / "index.csv").write_text("image\nr\u00e9tine.png", "utf-8")
    assert read_index(tmp_path / "index.csv")[0].image.is_file()
