from dataclasses import fields
from zipfile import ZipFile

import pytest

from aptabm.scenario import Scenario, load
from aptabm.scenario.distributions import Distributions


@pytest.fixture
def write(tmp_path):
    def write_file(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content.encode(encoding))
        return path

    return write_file


@pytest.fixture
def write_workbook(tmp_path):
    """An .xlsx file with the least that the format asks for, from each sheet's rows."""

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    def write_sheets(**sheets):
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

        def related(what, targets):
            each = (f'<Relationship Id="{t}" Type="{kind}/{what}" Target="{t}"/>' for t in targets)
            return f"<Relationships>{''.join(each)}</Relationships>"

        parts = {name: f"worksheets/{name}.xml" for name in sheets}
        listed = "".join(f'<sheet name="{name}" r:id="{part}"/>' for name, part in parts.items())
        with ZipFile(tmp_path / "book.xlsx", "w") as book:
            book.writestr("_rels/.rels", related("officeDocument", ["xl/workbook.xml"]))
            book.writestr("xl/_rels/workbook.xml.rels", related("worksheet", parts.values()))
            book.writestr(
                "xl/workbook.xml",
                f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>',
            )
            for name, rows in sheets.items():
                data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
                book.writestr(
                    f"xl/{parts[name]}", f"<worksheet><sheetData>{data}</sheetData></worksheet>"
                )
        return tmp_path / "book.xlsx"

    return write_sheets


@pytest.fixture
def load_text(write):
    return lambda text, name="s.yaml": load(write(name, text))


@pytest.fixture(scope="session")
def make():
    """A scenario with a default attack duration, beside whatever else is given."""

    def make_scenario(defaults=(), **keys):
        return Scenario(defaults={"attack_duration": 0.3, **dict(defaults)}, **keys)

    return make_scenario


@pytest.fixture(scope="session")
def contents():
    """A scenario's fleet, links and script as plain values that compare with ==."""

    def plain(column):
        if isinstance(column, Distributions):
            return [column[row] for row in range(len(column))]
        if isinstance(column, dict):
            return {key: plain(cells) for key, cells in column.items()}
        return column.tolist() if hasattr(column, "tolist") else column

    def of(scenario):
        parts = [scenario.fleet, scenario.links]
        steps = [(s.at, s.devices.tolist(), s.set, s.do) for s in scenario.script]
        return [
            {f.name: plain(getattr(part, f.name)) for f in fields(part)} for part in parts
        ], steps

    return of
