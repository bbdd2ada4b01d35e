"""Runs every example in the pages for other clients, as it stands there."""

import re
import subprocess
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
INTERPRETERS = {
    "sh": ["bash", "-euo", "pipefail", "-c"],
    "python": ["python", "-c"],
    "js": ["node", "--input-type=module", "-e"],
}
EXAMPLES = [
    pytest.param(language, code, id=f"{page}-{language}")
    for page in ["clients.md", "openai-front.md"]
    for language, code in re.findall(
        r"```(sh|python|js)\n(.*?)```", (DOCS / page).read_text(), re.S
    )
]


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_an_example_prints_the_answer(language, code):
    done = subprocess.run([*INTERPRETERS[language], code], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "It ships on Monday." in done.stdout
