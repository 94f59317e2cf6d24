"""For the Python package's tests, which put many cases into one process."""

import sys

import traces


def run_cases():
    """Calls each function of the main script whose name starts with `case_`, in order."""
    names = vars(sys.modules["__main__"])
    cases = [case for name, case in names.items() if name.startswith("case_")]
    assert cases
    for case in cases:
        case()


def raises(kind, words, function):
    try:
        function()
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__} with {words!r}")


def tree(path):
    """The names in a trace, row by row, indented by their depth."""

    def lines(slices, indent):
        for found in slices:
            yield indent + found.name
            yield from lines(found.children, indent + "  ")

    return [line for row in traces.load(path).rows for line in lines(row.roots, "")]
