#!/usr/bin/env python3
"""Counts the IFEval prompts that each way of answering passes, and the tokens that it takes.

Needs a running service whose OPENAI_BASE_URL is the same as --base-url.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from arms import Arms
from ifeval import read_prompts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", type=Path, help="IFEval's JSON Lines file")
    parser.add_argument("folder", type=Path, help="keeps the replies; name it again to go on")
    parser.add_argument("--service", default="http://127.0.0.1:8080")
    parser.add_argument("--base-url", default="http://127.0.0.1:8081/v1")
    parser.add_argument("--model", default="smollm2")
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--parallel", type=int, default=4)
    settings = parser.parse_args()

    prompts = read_prompts(settings.prompts)[settings.skip :][: settings.count]
    settings.folder.mkdir(parents=True, exist_ok=True)
    arms = Arms(settings.service, settings.base_url, settings.model, settings.folder)
    print(f"| | Passed, of {len(prompts)} | Tokens | Tokens a pass |\n|---|---|---|---|")
    for name, arm in [
        ("One attempt", arms.sample),
        ("Plain writer and reviewer", arms.plain_loop),
        ("Blind resampling", arms.resample),
        ("`self-refine` with checks", arms.self_refine),
    ]:
        with ThreadPoolExecutor(settings.parallel) as pool:
            answers = list(pool.map(arm, prompts))
        passed = sum(map(arms.passes, prompts, (answer.text for answer in answers)))
        tokens = sum(answer.tokens for answer in answers)
        each = f"{tokens / passed:,.0f}" if passed else "none"
        print(f"| {name} | {passed} | {tokens:,} | {each} |", flush=True)


if __name__ == "__main__":
    main()
