"""What raters are asked, in our words."""

from typing import NamedTuple


class Scale(NamedTuple):
    aspects: tuple[str, ...]  # A column of ratings for each.
    grouped: bool  # Whether a source's paraphrases stand together, to be compared.
    size: int  # The sources that its paper drew.
    guide: str


SCALES = {
    # NADIA's Appendix B.2 and Table 5.
    "quality": Scale(
        ("quality",),
        grouped=False,
        size=50,
        guide="""\
quality
5  Excellent. Accurate and fluent, and says it in a new and inventive way.
4  Good. Accurate and fluent, like what a person would write in a few seconds.
3  Fair. Mostly the same meaning, but less fluent or original. It may drop a small detail, or add
   something that everyone knows.
2  Poor. It adds or loses important information, keeps too many of the source's words, or is badly
   written.
1  Very poor. Nearly a copy of the source, or far from its meaning, or hard to understand.
""",
    ),
    # Section 5 of Qian et al., which names the aspects and does not describe the points.
    "fluency_consistency": Scale(
        ("fluency", "consistency"),
        grouped=True,
        size=100,
        guide="""\
fluency: is the paraphrase fluent and grammatical, whatever it means?
5  Entirely.   1  Not at all.

consistency: is its meaning that of the source, however it is written?
5  Entirely.   1  Not at all.
""",
    ),
}


def instructions(scale: Scale) -> str:
    return (
        "Each row has a source sentence and a paraphrase of it. Rate the paraphrase with a whole\n"
        "number from 1 to 5, on your own. Give an empty paraphrase 1. You may sort the rows and\n"
        f"add columns, but leave the column 'item' as it is.\n\n{scale.guide}"
    )
