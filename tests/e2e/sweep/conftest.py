"""The fixture `begin`, and the table of trials at the end of a sweep."""

import collections

import pytest

from sweep.trial import Trial


@pytest.fixture
def begin(bed, build_dir, monkeypatch):
    return lambda scenario: Trial.begun(scenario, bed, build_dir / "prefix", monkeypatch)


def pytest_terminal_summary(terminalreporter):
    rows = collections.defaultdict(collections.Counter)
    for outcome in ("passed", "failed"):
        for report in terminalreporter.getreports(outcome):
            for key, value in report.user_properties:
                if key == "sweep":
                    family, counts = value
                    for row in (family, "total"):
                        rows[row].update(counts)
    if rows:
        terminalreporter.section("the sweep")
    for name in sorted(rows, key=lambda name: (name == "total", name)):
        cells = (f"{count} {what}" for what, count in sorted(rows[name].items()))
        terminalreporter.line(f"{name:14} {', '.join(cells)}")
