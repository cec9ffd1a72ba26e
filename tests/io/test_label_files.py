"""Label files as tools export them, and the cases in which akic must not guess."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

from akic import Dataset, InputError
from akic.io.graded import looks_continuous
from akic.io.sources import BandFiles
from tests.io.test_dataset import PETS, PLAIN, TAGS, described, labelled, make


def as_csv(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def with_labels(root, cells, header="labels", **options):
    names = [f"p{i:03}.png" for i in range(len(cells))]
    return labelled(
        root, as_csv(("image", header), *zip(names, cells, strict=True)), names, **options
    )


def by_path(dataset, root):
    return {
        path.relative_to(root).as_posix(): (label, *splits)
        for path, label, splits in zip(dataset.paths, dataset.y, dataset.memberships, strict=True)
    }


@pytest.mark.parametrize(
    "names", [("\N{GREEK SMALL LETTER ALPHA}", "β"), ("猫", "狗"), ("é", "ü"), ("брак", "ok")]
)
def test_valid_utf8_is_never_taken_for_a_code_page(tmp_path, names):
    dataset = with_labels(tmp_path, names)
    assert list(dataset.y) == list(names) and not dataset.notes


@pytest.mark.parametrize("encoding", ["cp1252", "cp1251", "gbk", "utf-16-le"])
def test_a_file_that_is_not_unicode_names_the_option_that_reads_it(tmp_path, encoding):
    name = {"cp1251": "брак", "gbk": "划痕"}.get(encoding, "émeu")
    table = PLAIN.replace("émeu", name).encode(encoding)
    try:
        said = labelled(tmp_path, table).notes[0]
    except InputError as error:
        said = str(error)
    dataset = labelled(tmp_path, table, encoding=encoding)
    assert "--encoding" in said and name in dataset.classes and not dataset.notes


@pytest.mark.parametrize(
    "form",
    [
        "/data/upload/3/9f1c77aa-{upload}",
        "/data/local-files/?d=photos/{quoted}",
        "https://example.com/bucket/{quoted}?signature=a%2Fb",
        "s3://bucket/2024/{name}",
        "file:///C:/My%20Photos/{quoted}",
        "exported/{name}",
    ],
)
def test_paths_that_tools_have_prefixed_or_encoded(tmp_path, form):
    truth = {"my cat (1).jpg": "cat", "é.jpg": "dog"}
    spelt = [("my%20cat%20(1).jpg", "my_cat_1.jpg"), ("%C3%A9.jpg", "é.jpg")]
    rows = [
        (form.format(name=name, quoted=quoted, upload=upload), truth[name])
        for name, (quoted, upload) in zip(truth, spelt, strict=True)
    ]
    assert described(labelled(tmp_path, as_csv(*rows), [f"all/{name}" for name in truth])) == truth


def test_names_that_fit_no_file_in_another_code_page_point_to_the_encoding(tmp_path):
    with pytest.raises(InputError, match="--encoding"):
        labelled(tmp_path, "猫.jpg,a\n狗.jpg,b\n".encode("gbk"), ["猫.jpg", "狗.jpg"])


def test_a_label_studio_table_is_joined_by_image_and_not_by_task(tmp_path):
    header = "annotation_id", "annotator", "choice", "created_at", "id", "image", "lead_time"
    answers = [(3, "a, b"), (1, '{"choices": ["a, b", "c"]}'), (2, "c"), (4, "c"), (4, "a, b")]
    rows = [
        (i, 1, cell, "2024-05-01T10:00:00Z", i, f"/data/upload/1/0c{i}f77aa-{n}.jpg", 2.5)
        for i, (n, cell) in enumerate(answers, 1)
    ]
    dataset = labelled(tmp_path, as_csv(header, *rows), [f"{n}.jpg" for n in range(1, 5)])
    assert described(dataset) == {"1.jpg": "a, b c", "2.jpg": "c", "3.jpg": "a, b"}
    assert "disagree" in dataset.notes[0]


def test_json_and_xml_exports(tmp_path):
    def task(name, labels):
        result = [{"from_name": "kind", "value": {"choices": labels}}]
        return {"id": 1, "data": {"image": f"/x/{name}"}, "annotations": [{"result": result}]}

    def image(name, labels):
        tags = "".join(f'<tag label="{label}"/>' for label in labels)
        return f'<image name="{name}" subset="default">{tags}<box label="other"/></image>'

    lists = {name: labels.split() for name, labels in TAGS.items()}
    make(tmp_path, [*TAGS, "synsets.txt"])
    (tmp_path / "synsets.txt").write_text("y\nx\n")
    for name, text in {
        "studio.json": json.dumps([task(*item) for item in lists.items()]),
        "plain.json": json.dumps(lists),
        "a.jsonl": "\n".join(json.dumps({"file_name": n, "labels": v}) for n, v in lists.items()),
        "cvat.xml": f"<annotations>{''.join(image(*item) for item in lists.items())}</annotations>",
        "default.txt": "a.jpg 0 1\nb.jpg 0\nc.png 1\nd.jpg\n",
    }.items():
        (tmp_path / name).write_text(text)
        assert described(Dataset.open(tmp_path, tmp_path / name)) == TAGS, name


@pytest.mark.parametrize("kind", [list, tuple, set, np.array, json.dumps])
def test_pandas_with_a_shuffled_index_and_lists_in_its_cells(tmp_path, kind):
    cells = [kind(labels.split()) for labels in TAGS.values()]
    frame = pd.DataFrame({"photo": list(TAGS), "seen": cells}, index=[7, 0, 3, 1])
    assert described(labelled(tmp_path, frame.to_csv())) == TAGS


def test_a_list_of_0_and_1_is_a_class_for_each_position(tmp_path):
    assert list(with_labels(tmp_path, ["[0, 0, 1]", "[1, 0, 0]"]).y) == ["2", "0"]


def test_a_workbook_with_merged_cells_numbers_and_a_sheet_of_remarks(tmp_path):
    make(tmp_path, ["1.ome.tif", "2.ome.tif", "17.ome.tif"])
    with pd.ExcelWriter(tmp_path / "l.xlsx") as book:
        pd.DataFrame({"remarks": ["none"]}).to_excel(book, sheet_name="About")
        pd.DataFrame({"id": [17, 1, 2], "grade": [3, 3, 5]}).to_excel(book, startrow=2)
        book.sheets["Sheet1"].merge_cells("C4:C5")
    dataset = Dataset.open(tmp_path, tmp_path / "l.xlsx")
    assert described(dataset) == {"1.ome.tif": "3", "2.ome.tif": "5", "17.ome.tif": "3"}
    (tmp_path / "l.xlsx").write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match="not a readable workbook"):
        Dataset.open(tmp_path, tmp_path / "l.xlsx")


@pytest.mark.parametrize(
    "table",
    [
        "id,image,label\n1,gone-3.jpg,a\n2,gone-1.jpg,b\n3,gone-2.jpg,a\n",
        "id,scan,label\n1,ab3,a\n2,cd1,b\n3,ef2,a\n",
        "first,second,label\n3,2,a\n1,1,b\n2,3,a\n",
    ],
)
def test_numbers_that_may_fit_files_by_chance_need_the_file_column(tmp_path, table):
    names = ["1.jpg", "2.jpg", "3.jpg"]
    with pytest.raises(InputError, match="--file-column"):
        labelled(tmp_path, table, names)
    assert len(labelled(tmp_path, table, names, file_column="1")) == 3


@pytest.mark.parametrize(
    "rows",
    [
        "train/cat/1.png,a\ntest/cat/1.png,b\n",
        "test/cat/1.png,a\ntest/cat/2.png,b\n",
        "train/cat/1.png,a\nspare/cat/2.png,b\n",
        "x/cat/1.png,a\ny/cat/1.png,b\n",
    ],
)
def test_a_row_for_another_folder_is_not_given_to_this_one(tmp_path, rows):
    with pytest.raises(InputError, match="not images in"):
        labelled(tmp_path / "train", rows, ["cat/1.png", "cat/2.png"])


@pytest.mark.parametrize(
    ("cells", "separator", "classes"),
    [
        (["scab", "rust", "scab rust"], "space", ["rust", "scab"]),
        (["sea", "lion", "sea lion"], "none", ["lion", "sea", "sea lion"]),
        (["Corn", "Pepper, bell", "Pepper, hot"], "|", ["Corn", "Pepper, bell", "Pepper, hot"]),
        (["a;b", "c;d"], ";", ["a", "b", "c", "d"]),
    ],
)
def test_a_doubtful_separator_must_be_named(tmp_path, cells, separator, classes):
    with pytest.raises(InputError, match="--separator"):
        with_labels(tmp_path, cells * 2)
    assert with_labels(tmp_path, cells * 2, separator=separator).classes == classes


def test_the_manual_s_lists_need_no_option(tmp_path):
    assert with_labels(tmp_path, ["sea lion", "beach, dog"]).classes == ["beach", "dog", "sea lion"]
    assert with_labels(tmp_path, ["3 17", "5"]).classes == ["17", "3", "5"]


@pytest.mark.parametrize(
    ("uncertain", "flags"),
    [("-1", [1, -1, 0, -1]), ("0", [1, 0, -1, 0]), ("-1,blank", [1, -1, 0, 0])],
)
def test_minus_one_beside_zero_and_blanks_must_be_explained(tmp_path, uncertain, flags):
    table = "f,x,y\na,1.0,0\nb,0.0,1\nc,-1.0,1\nd,,1\n"
    with pytest.raises(InputError, match="--uncertain"):
        labelled(tmp_path, table)
    assert labelled(tmp_path, table, uncertain=uncertain).labels[:, 0].tolist() == flags


def test_an_uncertain_label_leaves_the_image_out(tmp_path):
    dataset = with_labels(tmp_path, ["a", "Unsure", "b"], uncertain="unsure")
    assert list(dataset.y) == dataset.classes == ["a", "b"] and "p001" in dataset.notes[0]


def test_measurements_become_classes_only_when_asked(tmp_path):
    cells = ["0.5", "1e1", "NA", "-2", "0.25", ""]
    with pytest.raises(InputError, match=r"--task regression.*--task classification"):
        with_labels(tmp_path, cells)
    assert len(with_labels(tmp_path, cells, task="classification").classes) == 5
    dataset = with_labels(tmp_path, cells, task="regression")
    assert dataset.y.tolist() == [0.5, 10, -2, 0.25] and dataset.subset([1]).values == [10]
    assert (dataset.classes, dataset.labels.shape, dataset.multilabel) == ([], (4, 0), False)


def test_decimal_commas_and_folders_give_values(tmp_path):
    table = "file;site;mm\na;x;0,5\nb;y;1.012,25\nc;x;3\n"
    assert labelled(tmp_path, table, task="regression").y.tolist() == [0.5, 1012.25, 3]
    with pytest.raises(InputError, match="--task regression"):
        labelled(tmp_path, table, label_column="mm")
    make(tmp_path / "d", ["0.5/a.png", "2/a.png"])
    assert Dataset.open(tmp_path / "d", task="regression").y.tolist() == [0.5, 2]


@pytest.mark.parametrize(("cell", "cause"), [("3 mm", "p001.*'3 mm'"), ("1,200", "thousands")])
def test_what_is_not_plainly_a_number_is_named(tmp_path, cell, cause):
    with pytest.raises(InputError, match=cause):
        with_labels(tmp_path, ["7", cell], task="regression")


def test_whole_numbers_are_measurements_if_they_are_spread_like_them(rng):
    assert looks_continuous(rng.normal(50, 12, 3000).round()) and looks_continuous([0, 0.5, 1])
    assert looks_continuous(rng.integers(0, 200, 100))
    for labels in (np.repeat(np.arange(100), 3), rng.integers(1, 41, 900), [0.5, 1.5], ["1.5"]):
        assert not looks_continuous(labels)


def test_several_file_columns_are_bands_but_masks_are_not(tmp_path):
    names = [f"{i}_{kind}.tif" for i in "ab" for kind in ("w1", "w2", "m")]
    table = "DAPI,GFP,mask,label\na_w1.tif,a_w2.tif,a_m.tif,x\nb_w1.tif,b_w2.tif,b_m.tif,y\n"
    dataset = labelled(tmp_path, table, names)
    assert dataset.paths[1] == BandFiles([tmp_path / n for n in names[3:5]], ("DAPI", "GFP"))
    assert "'mask'" in dataset.notes[0] and "bands" in dataset.notes[1]
    assert labelled(tmp_path, table, names, file_column="gfp").paths[0] == tmp_path / "a_w2.tif"
    assert labelled(tmp_path, table, names, file_column="GFP,mask").paths[0].names == (
        "GFP",
        "mask",
    )
    with pytest.raises(InputError, match=r"used twice.*--file-column"):
        labelled(tmp_path, table.replace("b_w2", "a_w2"), names)


def test_plain_columns_are_not_mistaken_for_masks_names_or_lists(tmp_path):
    table = (
        "image,mask,label\nlabelled/a.png,m/a.png,(no dent)\nlabelled/b.png,m/b.png,(big dent)\n"
    )
    dataset = labelled(tmp_path, table, ["labelled/a.png", "labelled/b.png", "m/a.png", "m/b.png"])
    assert described(dataset) == {"a.png": "(no dent)", "b.png": "(big dent)"}
    table = "id,patient,label\n1,p1,a\n2,p2,b\n3,p3,a\n"
    assert labelled(tmp_path, table, ["1.png", "2.png", "3.png"]).groups == ["p1", "p2", "p3"]


def test_an_id_beside_its_path_is_one_file(tmp_path):
    table = "id,path,kind\n" + "".join(f"{n[0]},./{n},{kind}\n" for n, kind in PETS.items())
    dataset = labelled(tmp_path, table)
    assert described(dataset) == PETS and not dataset.notes


@pytest.mark.parametrize(
    "form",
    [
        "{split}_set/{label}",
        "{split} Images/{label}",
        "seg_{split}/seg_{split}/{label}",
        "{split}2017/{label}",
        "{label}/{split}",
        "unpacked/{split}/{label}",
    ],
)
def test_split_folders_are_never_classes_or_pooled(tmp_path, form):
    truth = {
        form.format(split=split, label=label) + "/1.png": (label, split)
        for split in ("train", "test")
        for label in ("cat", "train_station")
    }
    make(tmp_path, truth)
    assert by_path(Dataset.open(tmp_path), tmp_path) == truth
    rows = [(name, label) for name, (label, _) in truth.items()]
    assert by_path(labelled(tmp_path, as_csv(*rows), truth), tmp_path) == truth


def test_split_folders_with_no_classes_need_labels(tmp_path):
    make(tmp_path, ["train/1.png", "test/1.png"])
    with pytest.raises(InputError, match="--labels"):
        Dataset.open(tmp_path)


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("name", ["_classes.csv", "labels.csv"])
def test_a_label_file_in_each_split_folder(tmp_path, monkeypatch, name, given):
    monkeypatch.chdir(tmp_path)
    make(tmp_path, ["train/1.jpg", "train/2.jpg", "valid/1.jpg", "README.roboflow.txt"])
    (tmp_path / "train" / name).write_text("filename, cat, dog\n1.jpg, 1, 0\n2.jpg, 0, 1\n")
    (tmp_path / "valid" / name).write_text("filename, dog, cat\n1.jpg, 1, 0\n")
    assert by_path(Dataset.open(tmp_path, name if given else None), tmp_path) == {
        "train/1.jpg": ("cat", "train"),
        "train/2.jpg": ("dog", "train"),
        "valid/1.jpg": ("dog", "val"),
    }


def test_what_is_passed_over_is_counted_in_one_line_for_each_cause(tmp_path):
    make(tmp_path, ["a/1.png", "b/1.png", "b/Thumbs.db", *(f"scans/{i}.czi" for i in range(30))])
    (tmp_path / "empty").mkdir()
    folders, files = Dataset.open(tmp_path).notes
    assert "2 left out" in folders and "empty" in folders and "scans" in folders
    assert "30 .czi" in files and "25 more" in files


@pytest.mark.parametrize("rows", ["a.png,left,\nb.png,right,\n", "a.png,left\nb.png,right\n"])
def test_another_column_never_stands_in_for_empty_labels(tmp_path, rows):
    text, names = f"file,camera,label\n{rows}", ["a.png", "b.png"]
    with pytest.raises(InputError, match="the column 'label' is empty"):
        labelled(tmp_path, text, names)
    assert labelled(tmp_path, text, names, label_column="camera").classes == ["left", "right"]


def test_a_label_file_that_was_not_named_is_pointed_out(tmp_path):
    make(tmp_path, ["a.png", "b.png"])
    (tmp_path / "labels.csv").touch()
    with pytest.raises(InputError, match=r"read only with --labels: .*labels\.csv"):
        Dataset.open(tmp_path)
    with pytest.raises(InputError, match=r"labels\.csv is empty"):
        Dataset.open(tmp_path, tmp_path / "labels.csv")
    (tmp_path / "labels.csv").write_text("a.png,cat\nb.png,dog\n")
    assert Dataset.open(tmp_path, "labels.csv").classes == ["cat", "dog"]
