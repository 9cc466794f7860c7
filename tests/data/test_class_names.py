import pytest

from labelfix import InputError
from labelfix.data.class_names import class_words, read_class_names, worth_showing


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (["golden_retriever", "GoldenRetriever"], ["golden retriever"] * 2),
        (["001.Black_footed_Albatross", "002.Crow"], ["black footed albatross", "crow"]),
        (["n02089973", "n02085620-Chihuahua"], ["english foxhound", "chihuahua"]),
        (["1_star", "2_star"], ["1 star", "2 star"]),
        (["3", "0.5", "T-shirt", "USBCable"], ["3", "0.5", "t-shirt", "usb cable"]),
        (["n99999999", "_", "Éclair"], ["n99999999", "_", "éclair"]),
    ],
)
def test_labels_become_words(labels, words):
    assert list(class_words(labels, {}).values()) == words


def test_words_are_shown_only_where_they_add_something():
    words = class_words(["n02089973", "GoldenRetriever", "3"], {"3": "cat"})
    assert worth_showing(words) == {"n02089973": "english foxhound", "3": "cat"}


@pytest.mark.parametrize(
    "content",
    [
        b"label,name\n007,spy\nCat,a cat\n",
        b"\xef\xbb\xbfName;Label\r\nspy;7\r\n\r\na cat;cat\r\n",
        b"Our classes\n\nlabel\tname\tnotes\n007\tspy\t\nCat\t a cat \tx\n",
        b"007,spy\nCat,a cat\n",
        b"Cat,a cat\n007,spy",
        "label,name\n007,spy\nCat,a cat\n".encode("utf-16"),
    ],
)
def test_a_names_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "n.csv").write_bytes(content)
    assert read_class_names(tmp_path / "n.csv", ["007", "Cat"]) == {"007": "spy", "Cat": "a cat"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("label,name\na,ant\n", 'has no name for "b"'),
        ("label,name\na,ant\nb,\n", 'has no name for "b"'),
        ("label,name\na,ant\nb,bee\nc,cat\n", 'names "c", which the dataset does not have'),
        ("label,name\na,ant\nb,bee\na,ape\n", 'gives "a" two names'),
        ("ant\nbee\n", "needs the columns label and name"),
    ],
)
def test_a_bad_names_file_is_refused_by_its_cause(tmp_path, content, message):
    (tmp_path / "n.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_class_names(tmp_path / "n.csv", ["a", "b"])
