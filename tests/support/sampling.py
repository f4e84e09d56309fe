"""Long runs belong to `test-all`, which passes `--hypothesis-profile thorough`."""

import random

from hypothesis import settings


def sample(cases):
    """All cases in a thorough run, and otherwise the same fifth of them each time."""
    cases = list(cases)
    if settings.get_current_profile_name() == "thorough":
        return cases
    return random.Random(0).sample(cases, len(cases) // 5 + 1)
