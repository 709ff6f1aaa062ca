"""Small workbooks, some with XML that openpyxl itself would not write."""

import re
import zipfile

import openpyxl


def save_workbook(path, rows, *edits):
    """Write the rows. Each edit is a pattern and its replacement, which must apply to some part."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    for pattern, replacement in edits:
        assert any(re.search(pattern, part) for part in parts.values()), pattern
        parts = {name: re.sub(pattern, replacement, part) for name, part in parts.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return path
