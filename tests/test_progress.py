"""A task's progress lines survive whatever else is written to its log."""

import pytest

from privreg.progress import Event, find_event

EVENT = Event("error", 'a "quoted" cause\non two lines')


@pytest.mark.parametrize(("before", "after"), [("", ""), ("  50%|███  ", ""), ("", "UserWarning: from another thread")])
def test_an_event_is_found_among_other_output(before, after, capsys):
    EVENT.announce()
    (line,) = capsys.readouterr().out.splitlines()
    assert find_event(f"{before}{line}{after}\n") == EVENT


@pytest.mark.parametrize("line", ["", "privreg> ", 'privreg> {"kind": "pro', "privreg> [1]", 'privreg> {"loss": 1}'])
def test_other_lines_are_no_events(line):
    assert find_event(line) is None
