"""What Qualtrics, jsPsych and PsychoPy put in their files besides the data."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa

from doxa.tables.arrays import as_text, from_values
from doxa.tables.columns import header_key
from doxa.tables.distinct import distinct, repeated
from doxa.tables.grid import Grid

# Qualtrics' own columns. A wide layout never takes them for answers unless told to.
QUALTRICS = frozenset(
    header_key(name)
    for name in (
        *("StartDate", "EndDate", "Status", "IPAddress", "Progress", "Duration (in seconds)"),
        *("Finished", "RecordedDate", "ResponseId", "RecipientLastName", "RecipientFirstName"),
        *("RecipientEmail", "ExternalReference", "LocationLatitude", "LocationLongitude"),
        *("DistributionChannel", "UserLanguage"),
    )
)
_SCREEN_LOGS = ({"trialtype", "trialindex"}, {"psychopyversion"}, {"expname", "framerate"})
_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")


def is_qualtrics(header: Iterable[str]) -> bool:
    return len(QUALTRICS.intersection(map(header_key, header))) > 2


def logs_every_screen(header: Iterable[str]) -> bool:
    """jsPsych and PsychoPy write a row for instructions and fixation crosses as well as trials."""
    keys = set(map(header_key, header))
    return any(signature <= keys for signature in _SCREEN_LOGS)


def without_export_quirks(grid: Grid) -> Grid:
    if not grid.header or not len(grid.rows):
        return grid
    keys = [header_key(name) for name in grid.header]
    if _SCREEN_LOGS[0] <= set(keys):
        answers = {place for place, name in enumerate(keys) if name in ("response", "responses")}
        return replace(
            grid, column=lambda i: _unwrapped(grid.column(i)) if i in answers else grid.column(i)
        )
    place = next((i for i, name in enumerate(keys) if name in QUALTRICS), 0)
    cells = [cell or "" for cell in as_text(grid.column(place)[:2]).to_pylist()]
    # Under its header Qualtrics has the questions' wording and, in CSV, a row of import ids.
    count = next((count for count, cell in enumerate(cells, 1) if _IMPORT_ID.match(cell)), 0)
    if not count and keys[place] in QUALTRICS and header_key(cells[0]) == keys[place]:
        count = 1
    if not count:
        return grid
    return replace(grid.skip(count), labels=lambda i: as_text(grid.column(i)[:1])[0].as_py() or "")


def _unwrapped(array: pa.Array) -> pa.Array:
    """jsPsych's survey screens give one answer as {"Q0": "375"}."""
    codes, values = distinct(array)
    texts = as_text(values).to_pylist()
    if not any(text and text.startswith('{"') for text in texts):
        return array
    return repeated(from_values([_only_answer(text) for text in texts]), codes)


def _only_answer(text: str | None) -> object:
    try:
        (answer,) = json.loads(text or "").values()
    except (ValueError, AttributeError, RecursionError):
        return text
    return answer
