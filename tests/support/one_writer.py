"""Fails any statement that writes people from outside their store. It watches every test that has a shop."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
_TABLES = "recipient|membership|supply|optout|event|erasure|write|logentry|consententry|hold|liftedoptout|ownvalue"
_TABLES += "|alias|addressrecord|merge|waitingrecord|waitingstatement|erasedkey|deletedperson|deletedrow|removal"
_WRITE = re.compile(rf'(?:INSERT INTO|UPDATE|DELETE FROM)\s+"?recipients_(?:{_TABLES})\b', re.IGNORECASE)
_ONLY_PASSES_IT_ON = ("datasources/staging/scratch.py", "tests/support/one_writer.py", ".venv/")
# Support staff delete a whole workspace in admin, and its people go with it.
_MAY_WRITE = ("recipients/store/", "recipients/migrations/", "tests/", "workspaces/admin.py")


def _caller():
    frame = sys._getframe()
    while frame := frame.f_back:
        file = frame.f_code.co_filename
        if "contrib/admin" in file:
            return "workspaces/admin.py"
        inside = file.removeprefix(f"{ROOT}/")
        if inside != file and not inside.startswith(_ONLY_PASSES_IT_ON):
            return inside
    return ""


def only_the_store_writes_people(execute, sql, *arguments):
    if _WRITE.search(sql):
        assert _caller().startswith(_MAY_WRITE), f"{_caller()} writes people, which only the store may: {sql[:80]}"
    return execute(sql, *arguments)
