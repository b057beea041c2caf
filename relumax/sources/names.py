"""When two names were probably meant as one."""

import re


def bare(name: str) -> str:
    """Without letter case, underscores, and whatever follows the first word: Speed (rpm), speed:0
    and speed are alike, and so are x_1 and x1."""
    return re.split(r"\W", name)[0].replace("_", "").casefold()
