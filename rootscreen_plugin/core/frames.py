"""Data frames of libraries other than pandas."""

from typing import Any

import numpy as np
import pandas as pd


def convert_foreign_frame(data: Any) -> Any:
    """Convert a frame of polars, pyarrow, Dask or the like to pandas. Return other `data` as is."""
    if isinstance(data, pd.DataFrame | np.ndarray):
        return data
    import narwhals

    frame = narwhals.from_native(data, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        return data
    converted = frame.to_pandas()
    # Dask numbers the rows of each partition from 0.
    is_numbered = converted.index.name is None and converted.index.dtype.kind in "iu"
    return converted.reset_index(drop=True) if is_numbered else converted
