"""The papers' own figures, under our names for their rows and metrics."""

from typing import NamedTuple

from nadia_jax.errors import InputError

_METRICS = {
    "nadia": (
        *("rouge2_source", "bleu_source", "edit_distance", "syntax_distance"),
        *("bertscore", "sts"),
    ),
    "multi_generator": (
        *("bleu2_reference", "bleu3_reference", "bleu4_reference", "meteor"),
        *("self_bleu2", "self_bleu3", "self_bleu4"),
    ),
}
_TABLES: dict[tuple[str, str], tuple[str, dict[str, tuple[float, ...]]]] = {
    ("nadia", "paranmt_small"): (
        "NADIA's Table 2, on ParaNMT-small",
        {
            "reference": (0.201, 18.532, 0.586, 0.269, 0.510, 0.791),
            "seq2seq": (0.219, 19.727, 0.465, 0.246, 0.490, 0.767),
            "control": (0.168, 13.450, 0.607, 0.226, 0.439, 0.772),
            "post_scoring": (0.160, 14.012, 0.496, 0.203, 0.505, 0.774),
            "nadia": (0.102, 8.015, 0.558, 0.224, 0.436, 0.741),
            "nadia_no_calibration": (0.149, 11.819, 0.526, 0.214, 0.460, 0.750),
            "nadia_no_plan": (0.131, 12.025, 0.533, 0.218, 0.455, 0.750),
        },
    ),
    ("nadia", "diverse_quora"): (
        "NADIA's Table 2, on DiverseQuora",
        {
            "seq2seq": (0.396, 23.997, 0.498, 0.187, 0.643, 0.886),
            "control": (0.327, 18.274, 0.605, 0.200, 0.598, 0.861),
            "post_scoring": (0.307, 16.694, 0.563, 0.224, 0.619, 0.865),
            "nadia": (0.300, 17.146, 0.604, 0.209, 0.594, 0.854),
        },
    ),
    ("multi_generator", "quora"): (
        "Table 2 of Qian et al., on Quora",
        {
            "seq2seq_beam": (37.03, 27.53, 21.11, 27.78, 73.89, 66.51, 59.33),
            "vae_svg_eq": (34.78, 25.96, 19.97, 26.45, 89.82, 87.53, 85.43),
            "gan": (36.22, 27.27, 21.12, 26.63, 92.85, 91.22, 89.76),
            "dp_gan": (36.60, 26.92, 20.42, 28.17, 73.76, 66.37, 59.12),
            "irl": (35.53, 26.19, 19.94, 27.29, 76.76, 70.22, 63.59),
            "dpage": (38.70, 29.23, 22.66, 28.54, 90.10, 87.66, 85.41),
            "pointer_beam": (38.91, 29.26, 22.54, 28.88, 75.60, 68.72, 61.89),
            "multi_generator": (36.84, 27.46, 20.98, 29.28, 56.38, 47.76, 40.55),
        },
    ),
    ("multi_generator", "twitter"): (
        "Table 3 of Qian et al., on Twitter",
        {
            "seq2seq_beam": (32.69, 28.25, 24.99, 22.51, 82.79, 80.29, 77.98),
            "vae_svg_eq": (26.43, 23.04, 20.57, 18.34, 91.46, 90.51, 89.67),
            "gan": (23.10, 20.45, 18.47, 15.33, 94.35, 93.75, 93.22),
            "dp_gan": (33.07, 28.68, 25.49, 22.84, 82.52, 80.05, 77.63),
            "irl": (32.96, 28.60, 25.39, 22.72, 83.53, 81.22, 78.95),
            "dpage": (32.95, 28.82, 25.88, 22.59, 88.35, 86.45, 84.76),
            "pointer_beam": (33.86, 29.42, 26.15, 23.52, 82.57, 79.99, 77.48),
            "multi_generator": (34.23, 29.66, 26.38, 24.29, 65.83, 61.17, 57.45),
        },
    ),
}


class Published(NamedTuple):
    title: str
    figures: dict[str, dict[str, float]]  # By row, then by metric.


def published(paper: str, corpus: str) -> Published:
    """No figures if neither is named."""
    if not paper and not corpus:
        return Published("", {})
    if (paper, corpus) not in _TABLES:
        known = ", ".join(" on ".join(key) for key in _TABLES)
        raise InputError(f"There are no figures of {paper!r} on {corpus!r}. Choose from {known}.")
    title, rows = _TABLES[paper, corpus]
    return Published(
        title, {k: dict(zip(_METRICS[paper], v, strict=True)) for k, v in rows.items()}
    )
