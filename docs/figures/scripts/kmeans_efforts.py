"""Draw kmeans_efforts.png in the folder above, from the benchmarks' recorded results.

From the repository's root: python -m docs.figures.scripts.kmeans_efforts
"""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks import results

EFFORTS = ("quick", "default", "best")
ROWS = {  # one for each effort
    "Image patches: 200,000 × 192, k = 256": ("RQa real", "RF1c real", "best-patches"),
    "Token embeddings: 250,000 × 384, k = 1,024": ("RQb real", "RF2 real", "best-tokens"),
}


def fits_of(quick, default, best):
    """Return the seconds and the inertia of each effort and peer."""
    found = {}
    for effort, race in {"quick": quick, "default": default}.items():
        for name, inertia in race["objectives"].items():
            found[effort if name == "julei" else name] = race["seconds"][name], inertia
    if best:
        seconds, excess = (reading["value"] for reading in best["readings"])
        found["best"] = seconds, found["default"][1] * (1 + excess / 100)
    return found


def draw(recorded):
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (title, rows) in zip(figure.subplots(1, 2), ROWS.items(), strict=True):
        found = fits_of(*map(recorded.get, rows))
        lowest = min(value for _, value in found.values())
        points = {name: (seconds, 100 * (value / lowest - 1)) for name, (seconds, value) in found.items()}
        axes.plot(
            *zip(*(points[name] for name in points if name in EFFORTS), strict=True), "o-", color="#2a6fb0"
        )
        axes.plot(
            *zip(*(points[name] for name in points if name not in EFFORTS), strict=True), "s", color="0.45"
        )
        for name, point in points.items():
            text, color = (f"julei, {name}", "#2a6fb0") if name in EFFORTS else (name, "0.3")
            offset = (-25, -13) if name == "best" else (5, 5)
            axes.annotate(text, point, xytext=offset, textcoords="offset points", color=color, fontsize=9)
        axes.set(xscale="log", title=title, xlabel="Seconds", ylabel="Inertia above the lowest")
        axes.set_xlim(right=3 * axes.get_xlim()[1])
        axes.margins(y=0.1)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}%")
        axes.grid(color="0.9")
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(Path(__file__).parents[1] / "kmeans_efforts.png", dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    draw(results.load())
