import csv
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from akic import Dataset, InputError

PETS = {"a.jpg": "cat", "b.jpg": "sea lion", "c.png": "émeu", "d.jpg": "cat"}
PLAIN = "file,label\nb.jpg,sea lion\nc.png,émeu\na.jpg,cat\nd.jpg,cat\n"
TAGS = {"a.jpg": "x y", "b.jpg": "y", "c.png": "x", "d.jpg": ""}


def make(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def labelled(root, table, names=PETS, **options):
    make(root, names)
    (root / "labels.csv").write_bytes(table.encode() if isinstance(table, str) else table)
    return Dataset.open(root, root / "labels.csv", **options)


def described(dataset):
    """Each file's classes; a question mark stands before one that is left out."""
    return {
        path.name: " ".join(
            "?" * int(f == 0) + c for c, f in zip(dataset.classes, row, strict=True) if f >= 0
        )
        for path, row in zip(dataset.paths, dataset.labels, strict=True)
    }


@pytest.mark.parametrize(
    "table",
    [
        *(PLAIN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")),
        *(PLAIN.replace(",", delimiter) for delimiter in (";", "\t", " , ", "|")),
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",,\n,,,\n")),
        unicodedata.normalize("NFD", PLAIN),
        "sep=;\n" + PLAIN.replace(",", ";"),
        PLAIN.replace("label\n", "label\n,-\n"),
        PLAIN + "file,label\n",
        "Animals, seen in May\n\n" + PLAIN,
        PLAIN.partition("\n")[2],
        "My animals\n" + PLAIN.partition("\n")[2],
        PLAIN.replace(".jpg", "").replace(".png", ""),
        PLAIN.replace("b.jpg", "C:\\Users\\me\\B.JPG").replace("a.jpg", "./a.jpg"),
        ",Species,Photo\n0,cat,a.jpg\n1,sea lion,b.jpg\n2,émeu,c.png\n3,cat,d.jpg\n",
        'Notes,FILE,Class,checked\n"wet, big",b.jpg,sea lion,1\n'
        ",c.png,émeu,0\n,a.jpg,cat,1\n,d.jpg,cat,1\n",
        "id,cat,sea lion,émeu\n,-,-,-\na,TRUE,FALSE,FALSE\nb,FALSE,TRUE,FALSE\n"
        "c,FALSE,FALSE,TRUE\nd,TRUE,FALSE,FALSE\n",
    ],
)
def test_a_label_file_reads_the_same_however_it_was_saved(tmp_path, table):
    dataset = labelled(tmp_path, table)
    assert described(dataset) == PETS and not dataset.multilabel and not dataset.notes


@pytest.mark.parametrize(
    "table",
    [
        "file,labels\na.jpg,x|y\nb.jpg,y\nc.png,x\nd.jpg,\n",
        'file,labels\na.jpg,"y, x"\nb.jpg,y\nc.png,x\nd.jpg\n',
        'file,labels\na.jpg,"y\nx"\nb.jpg,y\nc.png,x\nd.jpg\n',
        "file,tags\na.jpg,x y\nb.jpg,y\nc.png,x\nd.jpg,\n",
        "file,x,y\na.jpg,1,1\nb.jpg,0,1\nc.png,1,0\nd.jpg,0,0\n",
        "file,x,y\na.jpg,1,1\nb.jpg,,1\nc.png,1,\nd.jpg,,\n",
        "file,label\na.jpg,x\nb.jpg,y\nc.png,x\na.jpg,y\nd.jpg,\n",
        "file,label,present\na.jpg,x,1\nb.jpg,y,1\nb.jpg,x,0\nc.png,x,1\na.jpg,y,1\nd.jpg,x,0\n",
    ],
)
def test_each_form_of_several_labels(tmp_path, table):
    dataset = labelled(tmp_path, table)
    assert described(dataset) == TAGS and dataset.multilabel


def test_imageclef_rows_take_their_names_from_the_concept_list(tmp_path):
    (tmp_path / "concepts_2011.txt").write_text("Number\tConcept\n0\ty\n1\tx\n")
    assert described(labelled(tmp_path, "a.jpg 1 1\nb.jpg 1 0 \nc.png  0 1\nd.jpg 0 0\n")) == TAGS


def test_zero_is_left_out_beside_minus_one_and_a_blank_beside_zero(tmp_path):
    expected = {"a.jpg": "x ?y", "b.jpg": "y", "c.png": ""}
    assert described(labelled(tmp_path, "f,x,y\na,1,0\nb,-1,1\nc,-1,-1\n")) == expected
    assert described(labelled(tmp_path, "f,x,y\na,1,\nb,0,1\nc,0,0\n")) == expected


def test_numeric_ids_labels_and_row_numbers_are_told_apart(tmp_path):
    names = {"0.jpg": "1", "1.jpg": "0", "2.jpg": "0", "3.jpg": "1"}
    assert described(labelled(tmp_path, ",id,label\n0,2,0\n1,0,1\n2,1,0\n3,3,1\n", names)) == names


@given(
    st.lists(
        st.text("abéñ0 =<'\"", min_size=1, max_size=6).map(lambda t: f"k{' '.join(t.split())}k"),
        min_size=2,
        max_size=9,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_what_a_csv_writer_wrote_is_read_back(
    tmp_path_factory, labels, delimiter, encoding, quoting
):
    truth, text = {f"{i:06d}.jpg": label for i, label in enumerate(labels)}, io.StringIO()
    rows = [("Photo", "Kind"), *((name[:6], label) for name, label in reversed(truth.items()))]
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
    assert (
        described(
            labelled(tmp_path_factory.mktemp("table"), text.getvalue().encode(encoding), truth)
        )
        == truth
    )


def test_split_and_group_columns(tmp_path):
    table = "file,kind,set,Patient ID\na,x,Train,p1\nb,y,validation,p2\nc,y,train,p1\nd,z,test,p3\n"
    train = labelled(tmp_path, table, split="train")
    assert (described(train), train.classes, train.groups) == (
        {"a.jpg": "x", "c.png": "y"},
        ["x", "y", "z"],
        ["p1"] * 2,
    )
    assert len(labelled(tmp_path, table, split="trainval")) == 3
    assert described(labelled(tmp_path, "f,k,is_valid\na,x,False\nb,y,True\n", split="val")) == {
        "b.jpg": "y"
    }


def test_what_is_left_out_is_noted(tmp_path):
    dataset = labelled(tmp_path, "file,label\na.jpg,x\nb.jpg,y\nc.png,\n")
    assert len(dataset) == 2 and "c.png" in dataset.notes[0] and "d.jpg" in dataset.notes[1]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (PLAIN + "gone.jpg,cat\n", "gone.jpg"),
        ("gone.jpg,cat\na.jpg,dog\n", "gone.jpg"),
        ("file,label\ntwin,cat\na.jpg,dog\n", "twin.jpg.*twin.png"),
        ("file,label\nother/deep.jpg,cat\na.jpg,dog\n", "other/deep.jpg"),
        ("file,kind,place\na.jpg,cat,home\nb.jpg,dog,park\n", "--label-column"),
        ("file,label,split\na.jpg,cat,train\na.jpg,dog,test\n", "test and train"),
        ("file,label\nx.jpg,cat\n", "no column"),
        ("file,x,y,z\na.jpg,1,0,#N/A\nb.jpg,0,1,1\nd.jpg,0,1,0\n", "'z' has '#N/A' for a.jpg"),
        ("file,split\na.jpg,train\nb.jpg,test\n", "no column of labels"),
        ("", "is empty"),
        (b"PK\x03\x04\0\0\0\x81\x8d\xff", "not text"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_cause(tmp_path, table, cause):
    with pytest.raises(InputError, match=cause):
        labelled(tmp_path, table, [*PETS, "twin.jpg", "twin.png", "sub/deep.jpg"])


def test_flags_in_any_number_format_and_a_column_of_remarks(tmp_path):
    dataset = labelled(tmp_path, "file;x;y;remark\na.jpg;1,00;0.0;dark\nb.jpg;0E+00;1e0;\n")
    assert described(dataset) == {"a.jpg": "x", "b.jpg": "y"} and "'remark'" in dataset.notes[0]


def test_the_label_column_can_be_named(tmp_path):
    dataset = labelled(
        tmp_path, "file,kind,place\na.jpg,cat,home\nb.jpg,dog,park\n", label_column="Place"
    )
    assert dataset.classes == ["home", "park"]


def test_class_folders_without_the_clutter(tmp_path):
    make(
        tmp_path,
        [
            "bus/1.JPG",
            "train/2.png",
            "bus/._1.JPG",
            "bus/Thumbs.db",
            "__MACOSX/bus/3.jpg",
            ".git/4.jpg",
        ],
    )
    (tmp_path / "bus/loop").symlink_to(tmp_path / "bus")
    assert described(Dataset.open(tmp_path)) == {"1.JPG": "bus", "2.png": "train"}


def test_split_folders_keep_the_whole_class_list(tmp_path):
    make(tmp_path, ["train/a/1.jpg", "train/b/2.jpg", "valid/b/3.jpg", "test/4.jpg"])
    dataset = Dataset.open(tmp_path, split="val")
    assert (dataset.classes, dataset.labels.tolist()) == (["a", "b"], [[-1, 1]])
    assert "4.jpg" in dataset.notes[0]
    with pytest.raises(InputError, match="train, val"):
        Dataset.open(tmp_path, split="test")


def test_the_voc_layout(tmp_path):
    make(tmp_path, ["JPEGImages/000005.jpg", "JPEGImages/000007.jpg", "ImageSets/Main/train.txt"])
    for name, lines in {
        "tv_set_train": "000005  1\n000007 0",
        "cat_train": "000005 -1\r\n000007 1\r\n",
    }.items():
        (tmp_path / f"ImageSets/Main/{name}.txt").write_text(lines)
    dataset = Dataset.open(tmp_path, split="train")
    assert described(dataset) == {"000005.jpg": "tv_set", "000007.jpg": "cat ?tv_set"}
    assert dataset.multilabel and dataset.eleven_point


def test_folders_without_images_or_labels_are_refused(tmp_path):
    with pytest.raises(InputError, match="no images"):
        Dataset.open(tmp_path)
    make(tmp_path, ["a.jpg"])
    with pytest.raises(InputError, match="--labels"):
        Dataset.open(tmp_path)
