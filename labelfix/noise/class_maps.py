"""Which class is mistaken for which, under asymmetric noise."""

from collections.abc import Sequence
from pathlib import Path

from labelfix.data.names import as_label, some
from labelfix.data.sheets import column_key, read_sheet
from labelfix.errors import InputError

_CIFAR10 = "airplane automobile bird cat deer dog frog horse ship truck"
_CIFAR10_MAP = {
    "truck": "automobile",
    "bird": "airplane",
    "deer": "horse",
    "cat": "dog",
    "dog": "cat",
}
_CIFAR100_SUPERCLASSES = (
    "beaver dolphin otter seal whale",
    "aquarium_fish flatfish ray shark trout",
    "orchid poppy rose sunflower tulip",
    "bottle bowl can cup plate",
    "apple mushroom orange pear sweet_pepper",
    "clock keyboard lamp telephone television",
    "bed chair couch table wardrobe",
    "bee beetle butterfly caterpillar cockroach",
    "bear leopard lion tiger wolf",
    "bridge castle house road skyscraper",
    "cloud forest mountain plain sea",
    "camel cattle chimpanzee elephant kangaroo",
    "fox porcupine possum raccoon skunk",
    "crab lobster snail spider worm",
    "baby boy girl man woman",
    "crocodile dinosaur lizard snake turtle",
    "hamster mouse rabbit shrew squirrel",
    "maple_tree oak_tree palm_tree pine_tree willow_tree",
    "bicycle bus motorcycle pickup_truck train",
    "lawn_mower rocket streetcar tank tractor",
)


def class_map(name: str, classes: Sequence[str]) -> dict[int, int]:
    """Return the target of each class that has one, as indices into `classes`."""
    if name.lower() == "next":
        pairs = _each_to_next(classes)
    elif name.lower() == "cifar10":
        pairs = _respelled(_CIFAR10_MAP, _CIFAR10.split(), classes)
    elif name.lower() == "cifar100":
        rings = [_each_to_next(members.split()) for members in _CIFAR100_SUPERCLASSES]
        pairs = {source: target for ring in rings for source, target in ring.items()}
        pairs = _respelled(pairs, sorted(pairs), classes)
    else:
        pairs = _read(Path(name).expanduser(), classes)
    index = {label: number for number, label in enumerate(classes)}
    if unknown := sorted({*pairs, *pairs.values()} - index.keys()):
        raise InputError(
            f"The class map {name} names {some(unknown)}, and the classes are {some(classes, 10)}."
        )
    return {index[source]: index[target] for source, target in pairs.items()}


def _each_to_next(names: Sequence[str]) -> dict[str, str]:
    return dict(zip(names, [*names[1:], names[0]], strict=True))


def _respelled(pairs: dict[str, str], order: list[str], classes: Sequence[str]) -> dict[str, str]:
    """A dataset may spell a CIFAR class in another case, with spaces, or as its number."""
    own = {str(int(label)) if label.isdecimal() else column_key(label): label for label in classes}
    spelled = {
        name: own.get(column_key(name)) or own.get(str(number), name)
        for number, name in enumerate(order)
    }
    return {spelled[source]: spelled[target] for source, target in pairs.items()}


def _read(file: Path, classes: Sequence[str]) -> dict[str, str]:
    if not file.exists():
        raise InputError(f'--class-map must be next, cifar10, cifar100 or a file, not "{file}".')
    sheet = read_sheet(file, ["from", "to"])
    source, target = sheet.find(["from", "to"]) if len(sheet.find(["from", "to"])) == 2 else (0, 1)
    if sheet.width <= target:
        raise InputError(f"{file} needs two columns: a class, and the class it is mistaken for.")
    rows = list(zip(sheet.column(source), sheet.column(target), strict=True))
    if sheet.header and {as_label(sheet.names[source]), as_label(sheet.names[target])} & {*classes}:
        rows.insert(0, (sheet.names[source], sheet.names[target]))  # there was no header after all
    pairs: dict[str, str] = {}
    for old, new in rows:
        if pairs.setdefault(as_label(old), as_label(new)) != as_label(new):
            raise InputError(f"{file} maps {some([old])} to two classes. Keep one.")
    if not pairs:
        raise InputError(f"{file} has no rows. Write one for each class to flip: cat,dog")
    return pairs
