"""All that leans on pytest-bdd's internals, in one place."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

import pytest
import pytest_bdd
from pytest_bdd.exceptions import GherkinParseError, StepError
from pytest_bdd.feature import get_feature
from pytest_bdd.gherkin_parser import Child, get_gherkin_document
from pytest_bdd.parser import Scenario as Rendered
from pytest_bdd.parser import ScenarioTemplate, Step
from pytest_bdd.scenario import find_fixturedefs_for_step, scenario_wrapper_template_registry

import ragcanary.features
from ragcanary.errors import UsageError
from ragcanary.runner.scenario import Scenario, StepLine, scenario_id
from ragcanary.steps.vocabulary import closest_wording, find_step

CATALOGUE = Path(ragcanary.features.__file__).parent
_ENCODING = "utf-8-sig"


def read_features(paths: Iterable[Path]) -> list[ScenarioTemplate]:
    templates: dict[str, ScenarioTemplate] = {}
    for template in (each for file in _files(paths) for each in _read(file)):
        first = templates.setdefault(id_of(template), template)
        if first is not template:
            raise UsageError(f"{_place(template)}: {id_of(template)} is taken by {_place(first)}")
    return list(templates.values())


def id_of(template: ScenarioTemplate) -> str:
    return scenario_id(template.tags, template.name)


def as_test_module(templates: Iterable[ScenarioTemplate], config: pytest.Config) -> ModuleType:
    module = ModuleType("ragcanary_scenarios")
    module.__file__ = __file__
    for template in templates:
        id, feature = id_of(template), Path(template.feature.filename)
        group = id.rpartition("-")[0] or id
        for tag in {group, *_tags(template)}.union(*(table.tags for table in template.examples)):
            config.addinivalue_line("markers", f"{tag}: a ragcanary tag")
        bind = pytest_bdd.scenario(feature.name, template.name, _ENCODING, str(feature.parent))
        setattr(module, f"test_{id}", getattr(pytest.mark, group)(bind(lambda: None)))
    return module


def scenario_of(item: pytest.Item, examples: Counter[str]) -> Scenario | None:
    """None unless the item is a scenario with a step of our vocabulary, or one that we added."""
    function = getattr(item, "obj", None)
    template = scenario_wrapper_template_registry.get(function) if callable(function) else None
    if template is None:
        return None
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    row = parameters.get("_pytest_bdd_example", {})
    scenario = _scenario(template, row, examples[id_of(template)])
    if not (item.nodeid.startswith("ragcanary::") or any(line.step for line in scenario.lines)):
        return None
    _check(item, template, template.render(row))
    examples[scenario.id] += 1
    return scenario


def catalogue_scenarios() -> list[Scenario]:
    """An outline's first example stands for it."""
    return [_scenario(it, _first_example(it)) for it in read_features([CATALOGUE])]


def _first_example(template: ScenarioTemplate) -> dict[str, str]:
    return next((row for table in template.examples for row in table.as_contexts()), {})


def _scenario(template: ScenarioTemplate, row: dict[str, str], example: int = 0) -> Scenario:
    lines = tuple(_line(template, step) for step in template.render(row).steps)
    tags = _tags(template).union(*(it.tags for it in template.examples if row in it.as_contexts()))
    feature = template.feature.name or ""
    return Scenario(id_of(template), template.name, feature, tags, lines, example)


def _line(template: ScenarioTemplate, step: Step) -> StepLine:
    try:
        return StepLine(step.keyword, step.name, find_step(step.name), is_check=step.type == "then")
    except ValueError as error:
        raise UsageError(f"{template.feature.filename}:{step.line_number}: {error}") from None


def _check(item: pytest.Item, template: ScenarioTemplate, rendered: Rendered) -> None:
    if not any(step.type == "then" for step in rendered.steps):
        raise UsageError(f"{_place(template)}: this scenario has no Then, so it checks nothing")
    for step in rendered.steps:
        if find_step(step.name):
            continue
        if not any(find_fixturedefs_for_step(step, item.session._fixturemanager, item)):
            guess = closest_wording(step.name)
            raise UsageError(
                f"{template.feature.filename}:{step.line_number}: no step matches {step.name!r}."
                + (f" Did you mean `{guess}`?" if guess else "")
            )


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in dict.fromkeys(path.resolve() for path in paths):
        files = sorted(path.rglob("*.feature")) if path.is_dir() else [path]
        if not files or not files[0].exists():
            raise UsageError(f"There is no feature file at {path}")
        yield from files


def _read(file: Path) -> list[ScenarioTemplate]:
    try:
        templates = list(get_feature(str(file.parent), file.name, _ENCODING).scenarios.values())
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8. Save it as that.") from None
    except (GherkinParseError, StepError) as error:
        raise UsageError(f"{file}:{error.line}: {error.message}") from None
    except (KeyError, TypeError):  # nothing but comments
        templates = []
    if not templates:
        raise UsageError(f"{file} has no scenario")
    for template in templates:
        if template.templated and not any(each.examples for each in template.examples):
            raise UsageError(f"{_place(template)}: this outline has no examples. Add a row.")
    kept = {template.line_number for template in templates}
    for line in _scenario_lines(get_gherkin_document(str(file), _ENCODING).feature.children):
        if line not in kept:  # pytest-bdd keeps only the last scenario of each title
            raise UsageError(f"{file}:{line}: a later scenario has the same title. Change one.")
    return templates


def _scenario_lines(children: Iterable[Child]) -> Iterator[int]:
    for child in children:
        if child.scenario:
            yield child.scenario.location.line
        if child.rule:
            yield from _scenario_lines(child.rule.children)


def _tags(template: ScenarioTemplate) -> frozenset[str]:
    rule = template.rule.tags if template.rule else set()
    return frozenset(template.tags | template.feature.tags | rule)


def _place(template: ScenarioTemplate) -> str:
    return f"{template.feature.filename}:{template.line_number}"
