"""Pydantic's errors, cut to one line."""

from pydantic import ValidationError


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = "/".join(map(str, problem["loc"]))
    cause = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
    cause = cause.removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause
