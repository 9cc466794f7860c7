"""What a notebook expects of a result: a drawing, and a data frame."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from labelfix.errors import InputError

if TYPE_CHECKING:
    import pandas

MOST_PICTURES = 24
PICTURE_SIDE = 128


class Drawn:
    """Jupyter looks for the method on the result itself, so this one call goes up the layers."""

    def _repr_html_(self) -> str:
        from labelfix.report.notebook import draw

        return draw(self)


def data_frame(columns: Mapping[str, Any], index: Any = None) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError as error:
        raise InputError("to_pandas needs pandas. Run: pip install pandas") from error
    return pandas.DataFrame(columns, index)
