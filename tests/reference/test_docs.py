import ast
import re
from pathlib import Path

from ragcanary.reference_impl.settings import Settings

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/keeping-the-guarantees.md").read_text(encoding="utf-8")


def test_every_scenario_has_a_row_with_code_under_its_groups_heading():
    features = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("features/*.feature"))
    explained = {
        scenario
        for group, rows in re.findall(r"^## (\w+)\n([^#]*)", GUIDE, re.MULTILINE)
        for scenario in re.findall(rf"^\| ({group}-\d+) .*\]\(\.\./", rows, re.MULTILINE)
    }
    assert explained == set(re.findall(r"@([A-Z]+-\d+)", features))


def test_the_code_that_the_guide_names_exists():
    links = re.findall(r"\[`(\w+)\.(\w+)`\]\(\.\./(.*?)\)", GUIDE)
    assert len(links) == GUIDE.count("](../") > 0
    for owner, method, path in links:
        module = ast.parse((ROOT / path).read_text(encoding="utf-8"))
        [found] = (it for it in module.body if getattr(it, "name", None) == owner)
        assert method in [getattr(it, "name", None) for it in found.body], (owner, method)


def test_every_setting_is_documented():
    page = (ROOT / "docs/reference-stack.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []
