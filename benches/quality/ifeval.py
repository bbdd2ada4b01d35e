"""Turns IFEval's rules into checks."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# A longer answer cannot fit the tokens that one attempt gets.
MOST_WORDS = 140


@dataclass
class Prompt:
    key: int
    task: str
    checks: list[Json]


def has(pattern: str, message: str) -> Json:
    return {"type": "matches", "value": pattern, "message": message}


def lacks(pattern: str, message: str) -> Json:
    return {"type": "not_matches", "value": pattern, "message": message}


def text(kind: str, value: str) -> Json:
    return {"type": kind, "value": value.strip(), "ignoreCase": True}


def times(pattern: str, relation: str, count: int, what: str) -> Json:
    repeated = f"(?is)(?:{pattern}.*?){{{count}}}"
    if relation == "at least":
        return has(repeated, f"Use {what} at least {count} times.")
    return lacks(repeated, f"Use {what} fewer than {count} times.")


def words(relation: str, num_words: int) -> list[Json]:
    if relation == "at least":
        return [{"type": "min_words", "value": num_words}]
    return [{"type": "max_words", "value": num_words - 1}]


def bullets(num_bullets: int) -> list[Json]:
    bullet = r"(?m:^[ \t]*(?:\*[^*]|-))"
    message = f"Write exactly {num_bullets} bullet points."
    return [
        has(f"(?s)(?:{bullet}.*?){{{num_bullets}}}", message),
        lacks(f"(?s)(?:{bullet}.*?){{{num_bullets + 1}}}", message),
    ]


RULES: dict[str, Callable[..., list[Json]]] = {
    "change_case:english_capital": lambda: [lacks(r"\p{Ll}", "Use capital letters only.")],
    "change_case:english_lowercase": lambda: [lacks(r"\p{Lu}", "Use lowercase letters only.")],
    "combination:repeat_prompt": lambda prompt_to_repeat: [text("starts_with", prompt_to_repeat)],
    "detectable_content:number_placeholders": lambda num_placeholders: [
        times(r"\[[^\]\n]*\]", "at least", num_placeholders, "a [placeholder]")
    ],
    "detectable_content:postscript": lambda postscript_marker: [
        text("contains", postscript_marker)
    ],
    "detectable_format:json_format": lambda: [{"type": "json_schema", "value": {}}],
    "detectable_format:number_bullet_lists": bullets,
    "detectable_format:number_highlighted_sections": lambda num_highlights: [
        times(r"\*[^\n*]+\*", "at least", num_highlights, "*highlighting*")
    ],
    "detectable_format:title": lambda: [has(r"<<[^\n]+>>", "Include a title like <<title>>.")],
    "keywords:existence": lambda keywords: [text("contains", word) for word in keywords],
    "keywords:forbidden_words": lambda forbidden_words: [
        lacks(rf"(?i)\b{re.escape(word)}\b", f'Never write "{word}".') for word in forbidden_words
    ],
    "keywords:frequency": lambda keyword, relation, frequency: [
        times(re.escape(keyword.strip()), relation, frequency, f'"{keyword}"')
    ],
    "keywords:letter_frequency": lambda letter, let_relation, let_frequency: [
        times(re.escape(letter), let_relation, let_frequency, f'the letter "{letter}"')
    ],
    "length_constraints:number_words": words,
    "punctuation:no_comma": lambda: [{"type": "not_contains", "value": ","}],
    "startend:end_checker": lambda end_phrase: [text("ends_with", end_phrase)],
    "startend:quotation": lambda: [
        has(r'(?s)^".*"$', "Wrap the whole answer in double quotation marks.")
    ],
}


def read_prompts(path: Path) -> list[Prompt]:
    """The prompts, in the file's order, whose every rule is a check that an attempt could pass."""
    prompts = []
    for line in path.read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        if not all(rule in RULES for rule in row["instruction_id_list"]):
            continue
        rules = zip(row["instruction_id_list"], row["kwargs"], strict=True)
        checks = [check for rule, arguments in rules for check in RULES[rule](**arguments)]
        if all(check["value"] <= MOST_WORDS for check in checks if check["type"] == "min_words"):
            prompts.append(Prompt(row["key"], row["prompt"], checks))
    return prompts
