"""The times of AIS rows, however they are written. A time with no zone is UTC."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seaglint.errors import SeaglintError
from seaglint.readers.dates import day_comes_first

_YEAR_LAST = re.compile(r"\d\d?([-/.])\d\d?[-/.]\d\d")
_SPREADSHEET_DAYS, _SPREADSHEET_1970 = (20_000, 80_000), 25_569


@dataclass
class TimeReader:
    day_first: bool | None
    every_date: Callable[[], Any]
    """Gives all the file's distinct dates. It is called only if the order of day and month is in doubt."""

    def seconds(self, texts: Any) -> Any:
        """Since 1970, for a Series of text. NaN where a text is no time."""
        texts = texts.astype(str).str.strip()
        if not (
            examples := [text for text in texts[:50] if isinstance(text, str) and re.search(r"\d", text)]
        ):
            return np.full(len(texts), np.nan)
        if re.fullmatch(r"[\d.,]+([eE]\+?\d+)?", examples[0]) and not _YEAR_LAST.match(examples[0]):
            return _of_numbers(texts, examples[0])
        if not any(re.search(r"\d[:T]\d|\d[ _]\d{4}|\d \d\d?\.\d\d", text) for text in examples):
            raise SeaglintError(f'its times, such as "{examples[0][:40]}", lack the hour. Export them whole.')
        day_first = self._is_day_first(texts, examples[0])
        texts = (
            texts.str.replace(r"\s*(UTC|GMT)", "", regex=True) if re.search("UTC|GMT", examples[0]) else texts
        )
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            form = "ISO8601" if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.+Z-]+$", examples[0]) else None
            times = pd.to_datetime(texts, format=form, dayfirst=day_first, utc=True, errors="coerce")
            if (odd := times.isna() & texts.str.contains(r"\d", na=False)).any():
                mixed = pd.to_datetime(
                    texts[odd], format="mixed", dayfirst=day_first, utc=True, errors="coerce"
                )
                return np.where(odd, _seconds(mixed.reindex(texts.index)), _seconds(times))
        return _seconds(times)

    def _is_day_first(self, texts: Any, example: str) -> bool:
        if not (year_last := _YEAR_LAST.match(example)):
            return False
        if self.day_first is None:
            self.day_first = year_last[1] == "." or day_comes_first(texts.dropna().str[:10].unique())
        if self.day_first is None:
            dates = [date for date in self.every_date() if _YEAR_LAST.match(date)]
            same = all(len(set(map(int, re.findall(r"\d+", date)[:2]))) == 1 for date in dates)
            self.day_first = same or day_comes_first(dates)
        if self.day_first is None:
            raise SeaglintError(f'in "{example[:40]}" the day or the month could be first. Write 2024-06-01.')
        return self.day_first


def _of_numbers(texts: Any, example: str) -> Any:
    if re.fullmatch(r"(19|20)\d{12}", example):
        return _seconds(pd.to_datetime(texts, format="%Y%m%d%H%M%S", utc=True, errors="coerce"))
    if "e" in example.lower() and len(example) < 14:
        raise SeaglintError(
            f'its times, such as "{example}", were rounded by a spreadsheet. Use the original.'
        )
    numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce").to_numpy(float, na_value=np.nan)
    is_days = (numbers > _SPREADSHEET_DAYS[0]) & (numbers < _SPREADSHEET_DAYS[1])
    with np.errstate(all="ignore"):
        # Milliseconds, microseconds and nanoseconds are each a thousand times larger.
        seconds = numbers / 1000 ** np.floor(np.log10(numbers / 1e8) / 3).clip(0)
    return np.where(is_days, (numbers - _SPREADSHEET_1970) * 86400, np.where(seconds > 1e8, seconds, np.nan))


def _seconds(times: Any) -> Any:
    return (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
