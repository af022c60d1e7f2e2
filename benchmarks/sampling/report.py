"""The sampler benchmark's tables and its chart."""

from statistics import geometric_mean

from matplotlib.figure import Figure
from sampling.in_process import LIBRARIES

from pzsl.bench.chart import grouped_bars


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def summary(name, ratios):
    low, high = min(ratios), max(ratios)
    return f"{name}: {geometric_mean(ratios):.2f}x in the geometric mean, {low:.1f}x to {high:.1f}x"


def in_process(kind, rows):
    """One line for each case, with its thread counts side by side."""
    lines = {}
    for row in rows:
        rates = [f"{row[name] / 1e6:.1f}" for name in ("pzsl", *LIBRARIES)]
        lines.setdefault(_case(row), []).extend([*rates, f"**{row['ratio']:.1f}x**"])
    header = ["graph", "seeds", "fan-outs"]
    for threads in "1 thread", "2 threads":
        header += [f"pzsl, {threads}", *LIBRARIES, "ratio"]
    body = table(header, [[*case, *cells] for case, cells in lines.items()])
    return f"{body}\n\n{summary(kind, [row['ratio'] for row in rows])}\n"


def distributed(rows):
    latency = [row["latency"][1] / row["latency"][0] for row in rows]
    throughput = [row["throughput"][0] / row["throughput"][1] for row in rows]
    lines = [
        [
            *_case(row),
            *(f"{1000 * seconds:.2f}" for seconds in row["latency"]),
            f"**{sooner:.1f}x**",
            *(f"{rate / 1e6:.1f}" for rate in row["throughput"]),
            f"**{faster:.1f}x**",
        ]
        for row, sooner, faster in zip(rows, latency, throughput, strict=True)
    ]
    header = ["graph", "seeds", "fan-outs", "pzsl, ms", "DistDGL", "ratio"]
    body = table([*header, "pzsl, M edges/s", "DistDGL", "ratio"], lines)
    return f"{body}\n\n{summary('latency', latency)}\n{summary('throughput', throughput)}\n"


def closure(rates, seconds, memory):
    lines = [[name, *(f"{rate / 1e6:.1f}" for rate in pair)] for name, pair in rates.items()]
    body = table(["closure", "cold, M edges/s", "warm"], lines)
    return f"{body}\n\ninference: {seconds:.0f} s, {memory / 1e9:.2f} GB of private memory\n"


def chart(rows, file):
    graphs = list(dict.fromkeys(row["graph"] for row in rows))
    figure = Figure((11, 5), layout="constrained")
    for axes, graph in zip(figure.subplots(1, len(graphs), sharey=True), graphs, strict=True):
        own = [row for row in rows if (row["graph"], row["threads"]) == (graph, 1)]
        series = {name: [row[name] / 1e6 for row in own] for name in ("pzsl", *LIBRARIES)}
        cases = ["{1} seeds, {2}".format(*_case(row)) for row in own]
        grouped_bars(axes, cases, series, "million edges a second, one thread")
        axes.set_title(graph)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(file, dpi=90)


def _case(row):
    return row["graph"], f"{row['size']:,}", str(row["fanouts"])
